"""`GPNetwork.search`, against fits of the slow reference."""

import itertools
import math

import joblib
import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

import pgnet
from pgnet.gp.engines.search import run

FIXED = {"rate": 1.0, "decay": 1.0, "mean": 0.0, "scale": 1.0, "noise": 0.2}
TRUE = [("a", "b"), ("b", "c")]


def drawn(coupling, rows, seed=0, gap=0.7, **truth):
    times = gap * np.arange(rows)
    values = reference.simulate(np.random.default_rng(seed), times, np.asarray(coupling), **truth)
    return pd.DataFrame(values, columns=list("abcdefghijklmnop")[: len(coupling)]).assign(
        time=times
    )


def by_graph(result, column="score"):
    return dict(zip(map(tuple, result.ranking["edges"]), result.ranking[column], strict=True))


def matrix(edges, weights, nodes):
    coupling = np.zeros((nodes, nodes))
    for pair, weight in zip(edges, weights, strict=True):
        one, other = map("abcd".index, pair)
        coupling[one, other] = coupling[other, one] = weight
    return coupling


def test_every_score_is_the_reference_maximum(chain):
    frame = drawn(chain[:3, :3], 8)
    frame.loc[3, "b"] = np.nan
    values, times = frame[list("abc")].to_numpy(), frame["time"].to_numpy()
    model = pgnet.GPNetwork(frame, **FIXED | {"scale": "shared"})
    bic, plain = (by_graph(model.search("exhaustive", score)) for score in ("bic", "loglik"))
    assert len(bic) == 8
    for edges, score in bic.items():

        def cost(point, edges=edges):
            coupling = matrix(edges, point[1:], 3)
            if np.linalg.eigvalsh(coupling)[-1] > 0.999:
                return 1e3
            return -reference.loglik(
                times, values, coupling, order=2, **FIXED | {"scale": np.exp(point[0])}
            )

        peak = -optimize.minimize(cost, np.zeros(1 + len(edges))).fun
        assert plain[edges] == pytest.approx(peak, abs=1e-4)
        assert score == pytest.approx(peak - (len(edges) + 1) / 2 * math.log(8), abs=1e-4)


def test_extended_bic_charges_for_the_pairs(chain):
    model = pgnet.GPNetwork(drawn(chain, 50), **FIXED | {"mean": "each"})
    extended, bic = (by_graph(model.search("exhaustive", score)) for score in ("ebic", "bic"))
    for edges, score in extended.items():
        plain, graphs = len(edges) / 2 * math.log(50), math.comb(6, min(len(edges), 3))
        charge = (1 + 2 * 4 / 200) * (plain + math.log(graphs))
        assert score == pytest.approx(bic[edges] + plain - charge)


@pytest.mark.parametrize(
    "options", [{}, {"order": 1, "without": "widening"}, {"order": 3}, {"noise": "proportional"}]
)
def test_best_graph_and_its_fit(table, options):
    result = pgnet.GPNetwork(table, **options).search()
    assert result.best == TRUE
    assert result.converged
    assert result.ranking["score"].is_monotonic_decreasing
    refit = pgnet.GPNetwork(table, edges=TRUE, **options).fit("ml")
    assert result.loglik == pytest.approx(refit.loglik, abs=2e-3)
    np.testing.assert_allclose(result.coupling, refit.coupling, rtol=0.02)
    edges = result.edges()
    assert edges["selected"].tolist() == edges["in_best"].tolist() == [True] * 2 + [False] * 4


def test_a_peak_without_noise_is_reached(chain):
    frame = drawn(chain, 200, seed=3, order=1, noise=0.0)
    free, exact = (pgnet.GPNetwork(frame, 1, noise=noise).search() for noise in ("each", 0.0))
    assert free.converged
    assert free.parameters["noise"].min() < 1e-3
    assert free.best == exact.best
    assert free.loglik >= exact.loglik - 1e-4


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["ebic", "bic", "loglik"]))
def test_greedy_scores_are_those_of_the_exhaustive_search(seed, score):
    rng = np.random.default_rng(seed)
    coupling = np.triu(rng.uniform(-0.3, 0.3, (4, 4)) * (rng.random((4, 4)) < 0.6), 1)
    model = pgnet.GPNetwork.paper(drawn(coupling + coupling.T, 150, seed))
    whole, greedy = (model.search(strategy, score) for strategy in ("exhaustive", "greedy"))
    assert greedy.ranking["score"][0] == pytest.approx(whole.ranking["score"][0], abs=1e-3)
    scores, logliks = by_graph(whole), by_graph(whole, "loglik")
    for edges, found in by_graph(greedy).items():
        assert found == pytest.approx(scores[edges], abs=1e-3)
    for small, large in itertools.permutations(logliks, 2):
        assert not set(small) < set(large) or logliks[large] >= logliks[small] - 1e-9


def test_probabilities_weigh_each_graph_by_its_score(chain):
    model = pgnet.GPNetwork(drawn(0.6 * chain, 80), **FIXED)
    whole, greedy = model.search("exhaustive"), model.search()
    weights = special.softmax(whole.ranking["score"].to_numpy())
    found, rough = (
        r.edges().set_index(["source", "target"])["probability"] for r in (whole, greedy)
    )
    for pair, probability in found.items():
        assert probability == pytest.approx(weights @ [pair in e for e in whole.ranking["edges"]])
        assert rough[pair] == pytest.approx(probability, abs=0.1)
    assert found.between(0.05, 0.95).any()
    unpenalised = model.search("exhaustive", "loglik").edges().set_index(["source", "target"])
    np.testing.assert_allclose(unpenalised["probability"][found.index], found)


def test_sixteen_nodes_with_gaps():
    coupling = 0.35 * np.diag(np.resize([1, -1, 0], 15), 1)
    frame = drawn(coupling + coupling.T, 700, noise=np.linspace(0.1, 0.5, 16)).sample(
        frac=0.8, random_state=0
    )
    nodes = frame.columns[:16]
    frame[nodes] = frame[nodes].mask(np.random.default_rng(0).random((len(frame), 16)) < 0.1)
    true = [(nodes[one], nodes[other]) for one, other in np.argwhere(coupling)]
    found, given = (pgnet.GPNetwork(frame, edges=e).search(restarts=1) for e in (None, true))
    assert given.best == true
    assert set(true) <= set(found.best)
    assert len(found.best) <= len(true) + 1
    assert found.loglik >= given.loglik - 1e-3


def test_directed():
    frame = drawn([[0, 0, 0], [0.9, 0, 0], [0, -0.9, 0]], 1500, gap=0.4)
    result = pgnet.GPNetwork(frame, directed=True).search()
    assert result.best == TRUE
    scale = result.parameters["scale"]  # the data determine a weight in the readings' units
    assert result.coupling.loc["b", "a"] * scale["b"] / scale["a"] == pytest.approx(0.9, abs=0.15)


def test_series_that_differ_in_level_give_no_edges():
    rng = np.random.default_rng(0)
    people = [drawn(np.zeros((4, 4)), 15, seed).assign(who=seed) for seed in range(12, 24)]
    for person in people:
        person[list("abcd")] += 3 * rng.normal()
    result = pgnet.GPNetwork(pgnet.read(pd.concat(people), series="who")).search()
    assert (result.best, result.adjustments) == ([], ("offsets",))


def test_units_and_a_constant_column_change_nothing(table):
    plain = pgnet.GPNetwork(table).search().edges()
    changed = table.assign(a=table["a"] * 1e7, c=table["c"] * 1e-7, time=table["time"] * 86400)
    changed.insert(1, "flat", 1.0)
    with pytest.warns(pgnet.FitWarning, match="'flat' is constant"):
        other = pgnet.GPNetwork(changed).search(required=[("flat", "d")], starts=[TRUE]).edges()
    np.testing.assert_allclose(other["probability"], [*plain["probability"], 0, 0, 0, 0], atol=0.01)
    assert other[["source", "target"]][:2].equals(plain[["source", "target"]][:2])


@pytest.mark.parametrize("strategy", ["greedy", "exhaustive"])
def test_workers_change_nothing(table, strategy, monkeypatch):
    monkeypatch.setattr(run, "_PARALLEL_FROM", 0)
    model = pgnet.GPNetwork(table[:120])
    alone = model.search(strategy, seed=5, workers=1)
    for backend in ("threading", "loky"):
        with joblib.parallel_config(backend):
            together = model.search(strategy, seed=5, workers=3)
        pd.testing.assert_frame_equal(together.ranking, alone.ranking, check_exact=True)
        pd.testing.assert_frame_equal(together.edges(), alone.edges(), check_exact=True)


def test_the_papers_set():
    truth = matrix([("a", "b"), ("b", "c")], [1.6, -0.9], 3)
    fixed = {"rate": 3.0, "scale": 0.5, "noise": 0.3}
    model = pgnet.GPNetwork.paper(drawn(truth, 300, decay=3.0, **fixed), **fixed)
    inside = model.search("exhaustive", "loglik", definite=True)
    assert inside.ranking["converged"].all()
    assert 0.999 < np.linalg.eigvalsh(inside.coupling)[-1] < 1
    assert model.search("exhaustive", "loglik").loglik > inside.loglik + 1
    assert model.search("greedy", "loglik", definite=True).loglik == pytest.approx(
        inside.loglik, abs=1e-3
    )
    for edges, found in by_graph(inside).items():
        if edges:
            peak = optimize.minimize(
                lambda w, e=edges: -max(model.loglik(matrix(e, w, 3)), -1e6) / 300,
                np.full(len(edges), 0.1),
                method="SLSQP",
                constraints={
                    "type": "ineq",
                    "fun": lambda w, e=edges: 1 - np.linalg.eigvalsh(matrix(e, w, 3)),
                },
                tol=1e-12,
            )
            assert found == pytest.approx(-300 * peak.fun, abs=1e-3)


@pytest.mark.parametrize("strategy", ["greedy", "exhaustive"])
def test_required_and_forbidden(table, strategy):
    result = pgnet.GPNetwork(table).search(strategy, required=[("D", "a")], forbidden=[("b", "a")])
    assert result.best == [("a", "c"), ("a", "d"), ("b", "c")]  # a - c stands in for a - b - c
    assert all(("a", "d") in e and ("a", "b") not in e for e in result.ranking["edges"])
    assert strategy == "greedy" or len(result.ranking) == 16
    probability = result.edges().set_index(["source", "target"])["probability"]
    assert (probability["a", "d"], probability["a", "b"]) == (1, 0)


@pytest.mark.parametrize("edges", [[], TRUE])
@pytest.mark.parametrize("options", [{}, FIXED])
@pytest.mark.parametrize("strategy", ["greedy", "exhaustive"])
def test_nothing_left_to_choose(chain, edges, options, strategy):
    result = pgnet.GPNetwork(drawn(chain, 60), edges=edges, **options).search(
        strategy, required=edges
    )
    assert result.ranking["edges"].tolist() == [edges]
    assert result.converged


def test_a_belief_adds_its_log_odds(chain):
    model = pgnet.GPNetwork(drawn(chain, 100), **FIXED)
    plain = by_graph(model.search("exhaustive", "bic"))
    prior = {("d", "c"): 0.999, ("a", "nobody"): 0.9}
    with pytest.warns(pgnet.FitWarning, match="match no node.*'nobody'"):
        believed, greedy = (
            model.search(how, "bic", prior=prior) for how in ("exhaustive", "greedy")
        )
    for edges, score in by_graph(believed).items():
        assert score == pytest.approx(
            plain[edges] + (("c", "d") in edges) * math.log(999), abs=1e-4
        )
    assert greedy.best == believed.best == [*TRUE, ("c", "d")]
    assert believed.unmatched == ("nobody",)


def test_a_start_is_climbed_from(table, monkeypatch):
    from pgnet.gp.engines.search.fitter import Fitter

    seen, sketch = [], Fitter.sketch
    monkeypatch.setattr(Fitter, "sketch", lambda *a: seen.append(a[1].tolist()) or sketch(*a))
    result = pgnet.GPNetwork(table).search(starts=[[("d", "a"), ("c", "d")]], restarts=0)
    assert [False, False, True, False, False, True] in seen
    assert result.best == TRUE


@pytest.mark.parametrize(
    ("nodes", "model", "options", "message"),
    [
        (7, {}, {"strategy": "exhaustive"}, "32,768 graphs.*greedy"),
        (301, {}, {}, "at most 300 nodes"),
        (51, {"directed": True}, {}, "at most 50 nodes"),
        (51, {}, {"score": "loglik"}, "at most 1,225 pairs"),
        (3, {}, {"strategy": "best"}, "strategy must be"),
        (3, {}, {"score": "aic"}, "score must be"),
        (3, {}, {"restarts": -1}, "`restarts`"),
        (3, {}, {"workers": 0}, "`workers`"),
        (3, {}, {"definite": True}, "parameters fixed"),
        (3, {}, {"required": [(0, 1)], "forbidden": [(1, 0)]}, "both required and forbidden"),
        (3, {"edges": [(0, 1)]}, {"required": [(1, 2)]}, "not among"),
        (3, {}, {"required": ("ab", "cd")}, "pair"),
    ],
)
def test_refusals(nodes, model, options, message):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, nodes))).assign(time=range(20))
    with pytest.raises(pgnet.InputError, match=message):
        pgnet.GPNetwork(frame, **model).search(**options)
