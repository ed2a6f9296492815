"""`GPNetwork.sample` over graphs."""

import warnings

import numpy as np
import pandas as pd
import pytest
import reference
import reference_graphs

import pgnet
from pgnet.gp.engines import choice as plan
from pgnet.gp.engines import mixing
from pgnet.gp.engines import sampling as run
from pgnet.gp.model.kernel.graph_prior import gibbs
from pgnet.gp.model.prior_draws import spikes_for


def drawn(coupling, rows, seed=0, **truth):
    times = 0.7 * np.arange(rows)
    values = reference.simulate(np.random.default_rng(seed), times, coupling, **truth)
    return pd.DataFrame(values).assign(time=times)


def in_column_order(result):
    return result.edges().sort_values(["source", "target"])["probability"].to_numpy()


@pytest.mark.parametrize(("seed", "believed"), [(0, {}), (2, {1: 0.7})])
def test_against_the_marginal_likelihood_of_every_graph(chain, seed, believed):
    frame = drawn(0.8 * chain[:3, :3], 30, seed, rate=reference_graphs.RATE, noise=0.4)
    exact = reference_graphs.probabilities(frame[[0, 1, 2]].to_numpy(), 0.7, 8000, believed)
    assert ((exact > 0.15) & (exact < 0.85)).any()
    model = pgnet.GPNetwork(frame, **reference_graphs.OPTIONS)
    result = model.sample(5000, prior=[(0, 2, p) for p in believed.values()])
    assert result.method == "exact"
    np.testing.assert_allclose(in_column_order(result), exact, atol=0.02)


def test_without_information_the_chain_returns_the_prior():
    """With a likelihood of weight 0, every move is still made, also between rate and decay."""
    objective = pgnet.GPNetwork(drawn(np.zeros((3, 3)), 6), order=2)._screened().objective(True)
    wish = plan.Plan("exact", 3000, 4, 0, 1, np.array([np.nan, 0.3, np.nan]))
    with pgnet.progress.Progress(False) as progress:
        theta = run.draw(objective.on(objective.likelihood, 0.0), wish, progress).theta
    rng, count = np.random.default_rng(0), 200_000
    size, share = rng.choice(np.geomspace(0.15, 0.45, 4), (count, 1)), rng.beta(0.5, 2, count)
    positive = rng.choice([0.03, 0.5, 0.97], (count, 1), p=[0.1, 0.7, 0.2])
    strengths = size * rng.normal(np.where(rng.random((count, 3)) < positive, 1, -1), 0.5)
    strengths *= rng.random((count, 3)) < np.column_stack([share, np.full(count, 0.3), share])
    padded = np.column_stack([strengths, np.zeros(count)])[:, [[3, 0, 1], [0, 3, 2], [1, 2, 3]]]
    strengths, found = strengths[np.linalg.eigvalsh(padded)[:, -1] < 1], theta.reshape(12_000, -1)
    np.testing.assert_allclose((found[:, :3] != 0).mean(0), (strengths != 0).mean(0), atol=0.025)
    np.testing.assert_allclose(abs(found[:, :3]).mean(0), abs(strengths).mean(0), atol=0.01)
    white = found[:, 3:-1] @ np.linalg.cholesky(objective.space.precision())
    np.testing.assert_allclose(white.mean(0), 0, atol=0.07)
    np.testing.assert_allclose(np.cov(white.T), np.eye(white.shape[1]), atol=0.1)


def test_gibbs_on_a_gaussian_against_a_grid():
    curvature, shift = np.array([[90.0, 50], [50, 70]]), np.array([20.0, 18])
    grid = np.linspace(-1.5, 1.5, 300)
    one, both = grid[:, None], np.stack(np.meshgrid(grid, grid), -1).reshape(-1, 2)
    masses = [0.7 * 0.4]
    for points, ends, prior in ((one, [0], 0.3 * 0.4), (one, [1], 0.7 * 0.6), (both, [0, 1], 0.18)):
        logs = points @ shift[ends] - 0.5 * (points @ curvature[np.ix_(ends, ends)] * points).sum(1)
        density = np.exp(logs + reference_graphs.log_slabs(points))
        masses.append(prior * density.sum() * (grid[1] - grid[0]) ** len(ends))
    exact = np.array([masses[1] + masses[3], masses[2] + masses[3]]) / sum(masses)
    fields = tuple(spikes_for(np.array([0.3, 0.6])))
    draws = gibbs(np.zeros(2), shift, curvature, fields, (40_000, 2), np.random.default_rng(0))[0]
    np.testing.assert_allclose((draws != 0).mean(axis=0), exact, atol=0.015)


def test_an_edge_in_every_draw_is_certain_and_no_alarm(table, chain):
    with warnings.catch_warnings(action="error"):
        result = pgnet.GPNetwork(table).sample(250)
    edges = result.edges()
    assert edges["probability"][:2].tolist() == [1, 1]
    assert edges["selected"].tolist() == [True] * 2 + [False] * 4
    assert np.isfinite(edges["log_odds"]).all()
    assert edges["log_odds"].is_unique
    assert edges["probability"].is_monotonic_decreasing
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
    exact, rough = (model.sample(500, method=method) for method in ("exact", "laplace"))
    assert "Laplace" in rough.summary()
    np.testing.assert_allclose(in_column_order(rough), in_column_order(exact), atol=0.15)
    columns = ["strength", "strength_se"]
    np.testing.assert_allclose(
        *(r._pairs.loc[("0", "1"), columns] for r in (rough, exact)), rtol=0.25
    )
    np.testing.assert_allclose(rough.parameters["mean"], exact.parameters["mean"], atol=0.05)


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
    lengths, problem = [], mixing.problem
    monkeypatch.setattr(mixing, "problem", lambda s: lengths.append(s.shape[1]) or problem(s))
    result = pgnet.GPNetwork(table[:30]).sample(10)
    assert result.converged
    assert lengths[0] == result.idata.posterior.sizes["draw"] == 10 < lengths[-1]
    monkeypatch.setattr(run, "most_iterations", lambda *_: 10)
    with pytest.warns(pgnet.FitWarning, match="not mixed"):
        assert not pgnet.GPNetwork(table[:30]).sample(10).converged


def test_on_a_larger_table_the_approximation_takes_over_from_stuck_chains(chain, monkeypatch):
    model = pgnet.GPNetwork(drawn(chain, 400))
    assert model.sample(100).method == "exact"
    answers = iter(["stuck", None])
    monkeypatch.setattr(run, "most_iterations", lambda *_: 10)
    monkeypatch.setattr(mixing, "problem", lambda _: next(answers))
    assert model.sample(100).method == "laplace"


def test_chains_that_are_stuck_apart_are_caught():
    stuck = np.random.default_rng(0).normal(0.3, 0.05, (4, 2000, 1))
    assert mixing.problem(stuck) is None
    assert "R-hat" in mixing.problem(stuck + 0.05 * np.arange(4)[:, None, None])
    stuck[0] = 0
    assert "not mixed" in mixing.problem(stuck)


@pytest.mark.parametrize(("nodes", "rows", "method"), [(15, 300, "exact"), (15, 900, "laplace")])
def test_the_size_chooses_the_method(nodes, rows, method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, nodes))).assign(time=rng.random(rows))
    settings = pgnet.GPNetwork(frame, order=4)._screened()
    wish = plan.Plan("auto", 100, 4, 0, 1, np.full(len(settings.pairs), np.nan))
    assert plan.methods(wish, settings.objective(True)) == [method]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ({}, {"draws": 0}, "`draws`"),
        ({}, {"chains": 1}, "`chains`"),
        ({}, {"method": "best"}, "method must be"),
        ({"edges": [("a", "b")]}, {"required": [("a", "b")]}, "fixes the graph"),
    ],
)
def test_refusals(table, model, options, message):
    with pytest.raises(pgnet.InputError, match=message):
        pgnet.GPNetwork(table, **model).sample(**options)
