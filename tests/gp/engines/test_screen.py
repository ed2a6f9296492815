"""The information from the spectrum, and the screen of pairs, against Hessians by differences."""

import departures
import numpy as np
import pandas as pd
import pytest
from experiments import arrows

import pgnet
from pgnet.gp.engines import curvature, screen
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.objective import Objective
from pgnet.progress import Progress


def network(kinds=(), missing=0.0, uneven=False, rows=200, **options):
    frame, _ = departures.table(3, kinds, rows=rows, uneven=uneven)
    frame.iloc[:, :8] = frame.iloc[:, :8].mask(
        np.random.default_rng(0).random((len(frame), 8)) < missing
    )
    return pgnet.GPNetwork(pgnet.read(frame, series="series"), **options)


def probabilities(result):
    return result.edges().set_index(["source", "target"])["probability"].sort_index()


@pytest.fixture
def costly(monkeypatch):
    """Call it to have every undirected model count as large."""
    return lambda: monkeypatch.setattr(curvature, "_MOST_WORK", 0.0)


def test_simulated_tables_mend_the_scale_of_the_spectrum():
    objective = Objective(network(missing=0.4, uneven=True, order=2)._model, prior=False)
    z, links, likelihood = (
        np.zeros(objective.space.size),
        objective.space.links,
        objective.likelihood,
    )
    whites = np.random.default_rng(1).standard_normal((1000, *likelihood.data.values.shape))
    tables = (likelihood.simulate(for_all_series(objective.values(z)), one) for one in whites)
    scores = [objective.with_likelihood(likelihood.with_readings(one), 1.0)(z)[1] for one in tables]
    exact = np.var(scores, axis=0)[:links]
    rough, measured = (
        method(objective, z, Progress(False)).diagonal()[:links]
        for method in (curvature.spectral_curvature, curvature.measured_curvature)
    )
    assert abs(np.log(rough / exact).mean()) > 0.15
    assert abs(np.log(measured / exact).mean()) < 0.08
    np.testing.assert_allclose(measured, exact, rtol=0.3)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"missing": 0.2, "uneven": True},
        {"kinds": ["unlike_people"], "rows": 300},
        {"kinds": ["shared_error"], "rows": 300},
    ],
)
def test_both_ways_give_the_same_probabilities_and_estimates(costly, design):
    model = network(**design)
    sampled, fitted = model.sample(100, method="laplace"), model.fit()
    costly()
    screened, scored = model.sample(100, method="laplace"), model.fit()
    for slow, fast in [(sampled, screened), (fitted, scored)]:
        gaps = (probabilities(slow) - probabilities(fast)).abs()
        assert (fast.converged, gaps.mean() < 0.04, gaps.max() < 0.25) == (True, True, True)
    np.testing.assert_allclose(scored.coupling, fitted.coupling, atol=0.01)
    errors = [
        one.edges().sort_values(["source", "target"])["strength_se"] for one in (scored, fitted)
    ]
    assert np.median(np.divide(*map(np.array, errors))) == pytest.approx(1, abs=0.2)


def test_pairs_that_are_screened_out_keep_a_probability(costly, monkeypatch):
    costly()
    known = {
        "required": [("x0", "x7")],
        "prior": pd.DataFrame([("x1", "x2", 0.3)], columns=["source", "target", "probability"]),
    }
    model = network(rows=400)
    together = probabilities(model.sample(100, method="laplace", **known))
    monkeypatch.setattr(screen, "_FURTHER_PAIRS", 3)
    monkeypatch.setattr(screen, "_FURTHER_TO_A_NODE", 0)
    result = model.sample(100, method="laplace", **known)
    never_drawn = (result.idata.posterior["strength"] == 0).all(["chain", "draw"])
    assert never_drawn.sum() > 10
    assert (probabilities(result) > 0).all()
    assert probabilities(result)["x0", "x7"] == 1
    np.testing.assert_allclose(probabilities(result), together, atol=0.08)


def test_a_screen_finds_the_targets_of_inputs(costly):
    costly()
    times, coupling = np.arange(200) / 2, [[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]]
    table = pgnet.Process(coupling, 1, noise=0.2).simulate(times, seed=0).readings
    table = table.assign(
        u=1.0 * (times >= 50), x3=table["x3"] + 3 - 3 * np.exp(50 - times.clip(50))
    )
    result = pgnet.GPNetwork(pgnet.read(table, inputs="u")).sample(100, method="laplace")
    assert arrows(result.edges()) == {("x1", "x2")}
    assert arrows(result.inputs(0.05), "input") == {("u", "x3")}


def test_too_many_nodes_are_refused_at_once():
    values = np.random.default_rng(0).normal(size=(20, 201))
    with pytest.raises(pgnet.InputError, match="at most 200 nodes, and this has 201"):
        pgnet.GPNetwork(pgnet.read(values, step=1)).sample()
