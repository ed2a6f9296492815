"""The sampler against enumeration, and against its own prior."""

import threading

import arviz as az
import numpy as np
import pandas as pd
import pytest
import reference_rewiring as reference
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import pgnet
from pgnet.htergm.gibbs import chain, plan, run, starts
from pgnet.htergm.gibbs.kernel.moments import normalise


def case(transitivity, missing=0.0, absent=False):
    rng = np.random.default_rng(3)
    half = np.triu(rng.uniform(0.4, 0.9, (4, 4)) * rng.choice([-1, 1], (4, 4)), 1)
    fixed = {
        "strength": half + half.T,
        "bias": rng.normal(0, 0.3, 4),
        "density": 0.3,
        "stability": 0.9,
    }
    fixed["transitivity"], counts = transitivity, [5, 1, 0, 7, 4]
    spins = 2.0 * pgnet.simulate_rewiring(4, 5, counts, **fixed).table.iloc[:, 1:].to_numpy() - 1
    spins[rng.random(spins.shape) < missing] = np.nan
    if absent:
        spins[:5, 0] = spins[-4:, 3] = np.nan
    return np.split(spins, np.cumsum(counts)[:-1]), fixed


def by_pair(result, column):
    table = result.edges().pivot_table(column, "epoch", ["source", "target"], fill_value=0.0)
    return table.to_numpy()


@pytest.mark.parametrize(
    ("transitivity", "missing", "absent", "method"),
    [
        (0, 0, False, "exact"),
        (1.5, 0.2, False, "exact"),
        (-1, 0.1, True, "exact"),
        (1, 0, False, "pseudo"),
    ],
)
def test_probabilities_against_enumeration(transitivity, missing, absent, method):
    spins, fixed = case(transitivity, missing, absent)
    result = pgnet.HTERGM(reference.table_of(spins), range(6), **fixed).sample(
        700, init="empty", method=method
    )
    on, appears, _ = reference.posterior(spins, **fixed, exact=method == "exact")
    assert (result.method, result.converged) == (method, True)
    np.testing.assert_allclose(by_pair(result, "probability"), on, atol=0.015)
    np.testing.assert_allclose(by_pair(result, "appears"), appears, atol=0.015)
    if not absent:
        vanishes = appears[1:] - np.diff(on, axis=0)
        np.testing.assert_allclose(by_pair(result, "vanishes")[1:], vanishes, atol=0.015)


@pytest.mark.parametrize("method", ["exact", "pseudo"])
def test_learned_parameters_against_importance_sampling(method):
    """Draws from the prior, weighed by their evidence, with every graph summed out."""
    rng = np.random.default_rng(0)
    table = pgnet.simulate_rewiring(3, 3, 3, 0.9, density=-1).table
    spins = np.split(2.0 * table.iloc[:, 1:].to_numpy() - 1, 3)
    rows, weights = [], []
    for _ in range(6000):
        drawn, hidden = reference.from_prior(rng, 3, 3)
        drawn["bias"] = np.full(3, 0.2)
        on, _, evidence = reference.posterior(spins, **drawn, exact=method == "exact")
        rows.append(
            [drawn["density"], hidden["typical_strength"], hidden["share_positive"], *on.ravel()]
        )
        weights.append(evidence)
    wanted = special.softmax(weights) @ rows
    result = pgnet.HTERGM(table, bias=0.2).sample(500, init="random", method=method)
    means = [
        result.idata.posterior[n].mean() for n in ("density", "typical_strength", "share_positive")
    ]
    np.testing.assert_allclose(
        [*means, *by_pair(result, "probability").ravel()], wanted, atol=0.045
    )


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
@pytest.mark.parametrize(
    ("strength", "bias"), [("each", "varying"), ("shared", "shared"), ("each", "each")]
)
def test_simulation_based_calibration(strength, bias, monkeypatch):
    monkeypatch.setattr(plan.Budget, "most_sweeps", lambda *_: 0)
    ranks = pd.DataFrame(reference.ranks(seed, 4, 4, 6, strength, bias, 20) for seed in range(70))
    assert len(ranks.columns) >= 7
    assert min(stats.kstest(ranks[name], "uniform").pvalue for name in ranks) > 0.001
    assert 0.85 < (abs(ranks - 0.5) < 0.45).mean(axis=None) < 0.95


@given(st.integers(0, 10**6), st.integers(2, 9), st.floats(0, 1))
def test_elimination_against_enumeration(seed, size, share):
    rng = np.random.default_rng(seed)
    half = np.triu(rng.normal(0, 2, (size, size)) * (rng.random((size, size)) < share), 1)
    coupling, bias, states = half + half.T, rng.normal(size=size), reference.states_of(size)
    logp = reference.emission(coupling, bias)
    total, products, means = normalise(coupling[None], bias[None], 2**size, True)
    assert total[0] == pytest.approx(half.sum() + bias.sum() - logp[-1])
    np.testing.assert_allclose(means[0], np.exp(logp) @ states, atol=1e-12)
    np.testing.assert_allclose(
        products[0] + np.eye(size), states.T * np.exp(logp) @ states, atol=1e-12
    )


@pytest.fixture(scope="module")
def sampled(rewiring):
    return pgnet.HTERGM(rewiring.table).sample(300)


def test_everything_learned(sampled, rewiring):
    table = sampled.edges().merge(
        rewiring.edges(), "left", ["source", "target", "epoch"], suffixes=("", "_true")
    )
    chosen = table[table["selected"]]
    assert (sampled.method, sampled.converged) == ("exact", True)
    assert chosen["weight_true"].notna().sum() > 0.9 * len(rewiring.edges())
    assert (1 - chosen["probability"]).mean() <= 0.1
    assert (abs(chosen["strength"] - chosen["weight_true"]) / chosen["strength_se"]).mean() < 1.2
    assert (table["probability"] == 1).any()  # and it raised no alarm
    np.testing.assert_allclose(
        sampled.changes().sort_index()["edges"], sampled.probability.sum(["source", "target"]) / 2
    )
    assert (
        az.summary(sampled.idata, var_names=["density", "bias"])["r_hat"].astype(float).max() < 1.05
    )
    drawn = sampled.idata.posterior["edge"].sel(pair="x0 - x2").mean(("chain", "draw"))
    np.testing.assert_allclose(drawn, sampled.probability.sel(source="x0", target="x2"), atol=0.05)


@pytest.mark.parametrize("init", ["edges", "empty", "random"])
def test_every_start_gives_the_same_answer(sampled, rewiring, init):
    result = pgnet.HTERGM(rewiring.table).sample(300, 2, init)
    assert 0 < abs(result.probability - sampled.probability).max() < 0.08


def test_given_graphs_to_start_from(sampled, rewiring):
    for given_graphs in (rewiring.graphs, rewiring.edges()):
        assert (starts.first_graphs(given_graphs, sampled._panel, None) == rewiring.graphs).all()
    assert (
        starts.first_graphs(sampled, sampled._panel, None).sum()
        == 2 * sampled.edges()["selected"].sum()
    )


def test_the_seed_decides_whatever_the_workers(sampled, rewiring):
    again = pgnet.HTERGM(rewiring.table).sample(300, workers=1)
    pd.testing.assert_frame_equal(again.edges(), sampled.edges(), check_exact=True)


@pytest.mark.parametrize("drift", [0, 1])
def test_data_without_edges(drift):
    bias = np.linspace(-drift, drift, 8)[:, None] + np.linspace(-0.5, 0.5, 6)
    result = pgnet.HTERGM(pgnet.simulate_rewiring(6, 8, 40, 0.0, bias).table).sample(200)
    assert not result.edges()["selected"].any()
    assert ("bias_step" in result.idata.posterior) == drift


def test_nodes_that_keep_their_value_for_long():
    flips = np.random.default_rng(0).random((600, 6)) < 0.06
    model = pgnet.HTERGM(pd.DataFrame(flips.cumsum(axis=0) % 2).assign(time=range(600)), 4)
    for result in (model.sample(100), model.relax()):
        assert not result.edges()["selected"].any()
        assert "autocorrelated, so the 600 rows count as about" in repr(result)


def test_dense_graphs_fall_back_and_say_so(sampled, rewiring, monkeypatch):
    monkeypatch.setattr(plan, "EXACT_WORK", 1)
    monkeypatch.setattr(run, "_MOST_CELLS", 4 * 300 * 8 * 5)
    result = pgnet.HTERGM(rewiring.table).sample(300)
    assert result.method == "pseudo"
    assert "pseudo-likelihood" in repr(result)
    assert abs(result.probability - sampled.probability).mean() < 0.03
    assert result.idata.posterior.sizes["pair"] == 5


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
def test_chains_run_on_until_they_converge_or_their_budget_ends(rewiring, monkeypatch):
    monkeypatch.setattr(plan, "_MOST_THINNING", 1)
    model = pgnet.HTERGM(rewiring.table)
    settled = model.sample(10, init="empty")
    assert (settled.converged, settled.idata.posterior.sizes["draw"]) == (True, 10)
    assert settled.sweeps > 150
    monkeypatch.setattr(plan, "_CHAIN_SWEEPS", (0, 150))
    stopped = model.sample(10, init="empty")
    assert (stopped.converged, stopped.sweeps) == (False, 150)


def test_an_interrupt_ends_the_other_chains(rewiring, monkeypatch):
    sweep, waiting, resume, ended = chain.sweep.run, *(threading.Event() for _ in range(3))
    warm_up, first, sweeps = chain.Chain.warm_up, threading.Lock(), []

    def slow(*arguments):
        sweeps.append(sweep(*arguments))
        waiting.set()
        resume.wait(60)

    def interrupted(self):
        if first.acquire(blocking=False):
            waiting.wait(60)
            raise KeyboardInterrupt
        try:
            warm_up(self)
        finally:
            ended.set()

    monkeypatch.setattr(chain.sweep, "run", slow)
    monkeypatch.setattr(chain.Chain, "warm_up", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pgnet.HTERGM(rewiring.table).sample(init="empty", chains=2, workers=2)
    resume.set()
    assert ended.wait(60)
    assert len(sweeps) == 1


def test_more_nodes_than_bits_in_a_word(monkeypatch):
    monkeypatch.setattr(plan.Budget, "most_sweeps", lambda *_: 0)
    truth = pgnet.simulate_rewiring(70, 2, 150, 0.6, transitivity=1.0)
    with pytest.warns(pgnet.FitWarning, match="not converged"):
        result = pgnet.HTERGM(truth.table).sample(10, init="empty", chains=2)
    assert ((result.probability > 0.5) != truth.graphs).sum() < 0.1 * truth.graphs.sum()


@pytest.mark.parametrize(
    ("model", "call", "message"),
    [
        ({}, {"method": "fast"}, "'auto', 'exact' or 'pseudo'"),
        ({}, {"init": "full"}, "`init` must be"),
        ({}, {"init": np.eye(3)}, r"shape \(8, 6, 6\)"),
        ({}, {"init": pd.DataFrame({"source": ["x0"], "target": "y", "epoch": 0})}, "no node"),
        ({"strength": "varying"}, {}, "serve only"),
    ],
)
def test_bad_settings(rewiring, model, call, message):
    with pytest.raises(pgnet.InputError, match=message):
        pgnet.HTERGM(rewiring.table, **model).sample(**call)


def test_too_large_to_sample():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 400))).assign(
        time=range(60)
    )
    with pytest.raises(pgnet.InputError, match="use the relaxation"):
        pgnet.HTERGM(table).sample()
