"""`GPNetwork.sample` over graphs."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference
import reference_graphs

import pgnet
from pgnet.gp.engines import choice, exact
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.prior_draws import draw_prior


def drawn(coupling, rows, seed=0, **truth):
    times = 0.7 * np.arange(rows)
    values = reference.simulate(np.random.default_rng(seed), times, coupling, **truth)
    return pd.DataFrame(values).assign(time=times)


def in_column_order(result):
    return result.edges().sort_values(["source", "target"])["probability"].to_numpy()


@pytest.mark.parametrize(("seed", "believed"), [(1, {}), (2, {1: 0.7})])
def test_against_the_marginal_likelihood_of_every_graph(chain, seed, believed):
    frame = drawn(0.8 * chain[:3, :3], 30, seed, rate=reference_graphs.RATE, noise=0.4)
    wanted = reference_graphs.probabilities(frame[[0, 1, 2]].to_numpy(), 0.7, 8000, believed)
    assert ((wanted > 0.15) & (wanted < 0.85)).any()
    model = pgnet.GPNetwork(frame, **reference_graphs.OPTIONS)
    result = model.sample(5000, prior=[(0, 2, p) for p in believed.values()])
    assert result.method == "exact"
    np.testing.assert_allclose(in_column_order(result), wanted, atol=0.02)


def without_information(model, steps):
    """Draws of theta under a likelihood of weight 0. Every move is still made."""
    objective = Objective(model)
    chain = exact.Chain(
        objective.with_likelihood(model.likelihood, 0.0), np.random.default_rng(0), 0
    )
    chain.warm_up()
    return objective, chain.advance(steps, 1).draws["theta"]


def test_without_information_the_chain_returns_the_prior():
    model = pgnet.GPNetwork(drawn(np.zeros((3, 3)), 6), order=2)._model
    objective, theta = without_information(
        replace(model, belief=np.array([np.nan, 0.3, np.nan])), 12_000
    )
    rng, count = np.random.default_rng(0), 200_000
    size, share = rng.choice(np.geomspace(0.15, 0.45, 5), (count, 1)), rng.beta(0.5, 4, count)
    positive = rng.choice([0.03, 0.5, 0.97], (count, 1), p=[0.1, 0.7, 0.2])
    width = rng.choice([0.5, 0.25], (count, 1))
    strengths = size * rng.normal(np.where(rng.random((count, 3)) < positive, 1, -1), width)
    strengths *= rng.random((count, 3)) < np.column_stack([share, np.full(count, 0.3), share])
    padded = np.column_stack([strengths, np.zeros(count)])[:, [[3, 0, 1], [0, 3, 2], [1, 2, 3]]]
    strengths, found = strengths[np.linalg.eigvalsh(padded)[:, -1] < 1], theta.reshape(12_000, -1)
    np.testing.assert_allclose((found[:, :3] != 0).mean(0), (strengths != 0).mean(0), atol=0.025)
    np.testing.assert_allclose(abs(found[:, :3]).mean(0), abs(strengths).mean(0), atol=0.01)
    white = found[:, 3:-1] @ np.linalg.cholesky(objective.theta_precision)
    np.testing.assert_allclose(white.mean(0), 0, atol=0.07)
    np.testing.assert_allclose(np.cov(white.T), np.eye(white.shape[1]), atol=0.1)


def test_without_information_a_directed_chain_returns_the_prior():
    """Arrows are turned round between pairs whose prior odds differ."""
    model = pgnet.GPNetwork(drawn(np.zeros((3, 3)), 6), directed=True)._model
    model = replace(model, belief=np.array([0.7, np.nan, 0.1, np.nan, np.nan, 0.4]))
    objective, found = without_information(model, 15_000)
    wanted = draw_prior(objective.space, 8000, np.random.default_rng(1))
    np.testing.assert_allclose((found != 0).mean(0), (wanted != 0).mean(0), atol=0.03)
    np.testing.assert_allclose(np.tanh(found**2).mean(0), np.tanh(wanted**2).mean(0), atol=0.03)


def test_exact_chains_turn_an_arrow_round():
    """Readings this far apart show the link beyond doubt, and hardly its direction."""
    frame = drawn(np.array([[0, 0], [6, 0]]), 150, seed=2, order=1, decay=5.0, noise=0.1)
    model = pgnet.GPNetwork(frame, 1, True, shocks=False, drift=0, delay=False)
    result = model.sample(2000, method="exact", prior=[(0, 1, 0.01), (1, 0, 0.01)])
    on = result.idata.posterior["weight"].to_numpy() != 0
    turned = (on[:, 1:] != on[:, :-1]).all(axis=-1).mean()
    assert on.any(axis=-1).mean() > 0.95
    assert on.all(axis=-1).mean() < 0.05 < turned
    assert result.converged


def test_an_edge_in_every_draw_is_certain_and_no_alarm(table, chain):
    with warnings.catch_warnings(action="error"):
        result = pgnet.GPNetwork(table).sample(250)
    edges = result.edges()
    assert edges["probability"][:2].tolist() == [1, 1]
    assert edges["selected"].tolist() == [True] * 2 + [False] * 4
    assert np.isfinite(edges["log_odds"]).all()
    assert edges["log_odds"].is_unique
    assert edges["probability"].round(12).is_monotonic_decreasing  # ties may differ by rounding
    for edge in edges[:2].itertuples():
        assert edge.weight_lower < edge.weight < edge.weight_upper
        assert edge.weight_lower * chain["abcd".index(edge.source), "abcd".index(edge.target)] > 0
    assert "exact likelihood" in repr(result)
    assert "too few" not in repr(result)


def test_seeds_workers_and_units(table):
    short = table[:50]
    first = pgnet.GPNetwork(short).sample(250, seed=1, workers=1)
    pd.testing.assert_frame_equal(pgnet.GPNetwork(short).sample(250, seed=1).edges(), first.edges())
    other = pgnet.GPNetwork(short.assign(a=1e7 * short["a"], time=3600 * short["time"])).sample(
        250, 2
    )
    assert 0 < abs(in_column_order(other) - in_column_order(first)).max() < 0.1


def test_the_approximation_agrees_with_the_exact_sampler(chain):
    model = pgnet.GPNetwork(drawn(0.45 * chain, 400))
    full, rough = (model.sample(2000, method=method) for method in ("exact", "laplace"))
    assert "Laplace" in rough.summary()
    np.testing.assert_allclose(in_column_order(rough), in_column_order(full), atol=0.06)
    columns = ["strength", "strength_se"]
    np.testing.assert_allclose(
        *(r._pairs.loc[("0", "1"), columns] for r in (rough, full)), rtol=0.25
    )
    np.testing.assert_allclose(rough.parameters["mean"], full.parameters["mean"], atol=0.05)


@pytest.mark.parametrize("method", ["exact", "laplace"])
def test_prior_knowledge(table, method):
    known = {"required": [("a", "d"), ("x", "a")], "forbidden": [("a", "b")]}
    with pytest.warns(pgnet.FitWarning, match="'x'"):
        result = pgnet.GPNetwork(table).sample(100, method=method, **known)
    probability = result.edges().set_index(["source", "target"])["probability"]
    assert (probability["a", "d"], probability["a", "b"]) == (1, 0)


def test_a_typical_experiment_is_called_too_small():
    parts = [drawn(np.zeros((10, 10)), 10, seed).assign(who=seed) for seed in range(3)]
    result = pgnet.GPNetwork(pgnet.read(pd.concat(parts), series="who")).sample(100)
    assert "too few to decide" in repr(result)
    assert not result.edges()["selected"].any()


def test_chains_run_on_until_they_mix_or_say_that_they_have_not(table, monkeypatch):
    result = pgnet.GPNetwork(table[:30]).sample(10)
    assert result.converged
    assert result.edges()["probability_se"].max() <= 0.02
    assert result.idata.posterior.sizes["draw"] == 10
    monkeypatch.setattr(exact, "_STEP_LIMITS", (10, 10))
    with pytest.warns(pgnet.FitWarning, match="not mixed"):
        assert not pgnet.GPNetwork(table[:30]).sample(10, chains=2).converged


def test_stuck_chains_are_reported_and_not_replaced(chain, monkeypatch):
    """One chain sits far below the others. Neither it nor the engine may be swapped for another."""
    warm_up, walk, first = exact.Chain.warm_up, exact.Chain._walk, []

    def stuck(self):
        warm_up(self)
        first.append(self)

    def without_edges(self, steps, eager):
        theta, rows, odds = walk(self, steps, eager)
        if first[:1] == [self]:
            theta[:, :6] = 0
        return theta, rows, odds

    monkeypatch.setattr(exact.Chain, "warm_up", stuck)
    monkeypatch.setattr(exact.Chain, "_walk", without_edges)
    monkeypatch.setattr(exact, "_STEP_LIMITS", (10, 10))
    with pytest.warns(pgnet.FitWarning, match="not mixed"):
        result = pgnet.GPNetwork(drawn(chain, 400)).sample(100, workers=1)
    assert (result.method, result.converged) == ("exact", False)


def test_the_approximation_ends_where_one_node_is_very_slow(table):
    result = pgnet.GPNetwork(table[[*"abc", "time"]], directed=True, decay=[0.001, 1, 1])
    with warnings.catch_warnings(action="ignore", category=pgnet.FitWarning):
        draws = result.sample(50, method="laplace")._fitted
    assert all(np.isfinite(draws.likelihood.value_at(values)) for values in draws.each())


@pytest.mark.parametrize(("nodes", "rows", "method"), [(15, 300, "exact"), (15, 900, "laplace")])
def test_the_size_chooses_the_method(nodes, rows, method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, nodes))).assign(time=rng.random(rows))
    assert choice.pick(pgnet.GPNetwork(frame, order=4)._model, "auto") == method


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({}, "paths"),
        ({"rate": "each", "order": 2}, "paths"),
        ({"order": 1}, "paths"),
        ({"rate": "shared"}, "exact"),
        ({"order": 3}, "exact"),
        ({"normalised": True}, "paths"),
        ({"mean": 0}, "exact"),
    ],
)
def test_a_directed_model_goes_to_an_engine_that_can_compute_it(table, options, method):
    assert choice.pick(pgnet.GPNetwork(table, directed=True, **options)._model, "auto") == method


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ({}, {"draws": 0}, "`draws`"),
        ({}, {"chains": 1}, "`chains`"),
        ({}, {"method": "best"}, "method must be"),
        ({}, {"method": "paths"}, "takes directed networks"),
        ({"directed": True, "noise": 0.1}, {"method": "paths"}, "for each node"),
        ({}, {"method": "nuts"}, "needs the `edges`"),
        ({"edges": [("a", "b")]}, {"method": "laplace"}, "is the Laplace"),
        ({"edges": [("a", "b")]}, {"cluster": "tcp://127.0.0.1:1"}, "Only chains over graphs"),
        ({"edges": [("a", "b")]}, {"required": [("a", "b")]}, "fixes the graph"),
    ],
)
def test_refusals(table, model, options, message):
    with pytest.raises(pgnet.InputError, match=message):
        pgnet.GPNetwork(table, **model).sample(**options)
