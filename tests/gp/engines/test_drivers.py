"""Hidden drivers above the filters: coordinates, averages, engines, PyMC and paths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference
from scipy import stats

import pgnet
from pgnet.gp.choose.decide import decide
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.prior_draws import draw_prior
from pgnet.gp.predict.smoother import smooth

LOADINGS = np.array([1.0, -0.8, 0.9, 0.7, -1.0, 0.8])
EDGES = {("0", "1"), ("2", "3")}


def driven_table(decay, rows=300):
    """Six nodes with two edges and one driver, at gaps of 0.5."""
    rng, times, coupling = np.random.default_rng(0), 0.5 * np.arange(rows), np.zeros((6, 6))
    coupling[[0, 1, 2, 3], [1, 0, 3, 2]] = 0.55
    driver = reference.simulate(rng, times, np.zeros((1, 1)), order=1, decay=decay, noise=0.0)
    readings = reference.simulate(rng, times, coupling) + driver / driver.std() * LOADINGS
    return pd.DataFrame(readings).assign(time=times)


def with_drivers(table, hidden=1, order=2, start=None, **options):
    network = pgnet.GPNetwork(table, order, **options)
    changes = {"hidden": hidden, "driver_start": start, "undecided": frozenset()}
    network._model = replace(network._model, **changes)
    return network


@pytest.mark.parametrize("order", [1, 2])
def test_engines_start_where_the_model_says(order):
    start = np.random.default_rng(0).normal(size=(8, 2))
    space = ParameterSpace(with_drivers(driven_table(0.1, 30), 2, order, start)._model)
    assert space.blocks["driver_rate"].size == (2 if order > 1 else 0)
    for z in space.starts():
        values = space.values(space.theta(space.split(z)))
        np.testing.assert_allclose(values["drivers"], start[:6] * space.spread[:, None])
        np.testing.assert_allclose(values["driver_decay"], np.exp(start[6]) / 0.5)
        if order > 1:
            np.testing.assert_allclose(values["driver_rate"], np.exp(start[7]) / 0.5)


def test_prior_draws_have_the_stated_widths():
    space = ParameterSpace(with_drivers(driven_table(0.1, 30), 2)._model)
    parts = space.split(draw_prior(space, 200, np.random.default_rng(0)))
    widths = [parts[name].std() for name in ("drivers", "driver_decay", "driver_rate")]
    np.testing.assert_allclose(widths, [0.6, 2.0, 1.5], rtol=0.12)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_average_survives_other_signs_and_orders(order):
    space = ParameterSpace(with_drivers(driven_table(0.1, 30), 2, order)._model)
    theta = np.tile(space.theta(space.split(space.starts()[0])), (2, 2, 1))
    one, parts = Fitted.at(space, theta[:1, :1]).average, space.split(theta)
    parts["drivers"][0] *= -1
    parts["drivers"][:, 1] = parts["drivers"][:, 1].reshape(2, 6, 2)[..., ::-1].reshape(2, 12)
    for name in ("driver_decay", "driver_rate"):
        parts[name][:, 1] = parts[name][:, 1, ::-1]
    if order == 2:
        decay, rate = parts["driver_decay"][1], parts["driver_rate"][1]
        decay[:], rate[:] = rate + 1.5, decay - 1.5  # the priors' centres are 1.5 apart
    average = Fitted.at(space, theta).average
    for name in ("drivers", "driver_decay", "driver_rate"):
        np.testing.assert_allclose(average[name], one[name])
    loglik = space.model.likelihood.value_at
    assert loglik(average) == pytest.approx(loglik(space.values(theta[1, 1])))


@pytest.mark.parametrize("decay", [0.1, 50.0], ids=["slow", "white"])
@pytest.mark.parametrize("engine", ["fit", "search", "sample"])
def test_a_driver_is_told_from_edges(engine, decay):
    options = {"sample": {"draws": 100, "chains": 2, "workers": 1}, "search": {"workers": 1}}
    result = getattr(with_drivers(driven_table(decay)), engine)(**options.get(engine, {}))
    chances, found = result._pairs["probability"], result._fitted.average
    assert set(chances.index[chances > 0.5]) == EDGES
    loadings = found["drivers"][:, 0] * np.sign(found["drivers"][0, 0])
    np.testing.assert_allclose(loadings, LOADINGS, atol=0.35)
    assert (found["driver_decay"][0] < 1) == (decay < 1)
    assert result.problem is None


def test_a_fit_does_not_leave_a_slow_driver_to_many_weak_edges():
    """On this table, the links that the dense fit finds likely include 15 false ones."""
    rng, times, coupling = np.random.default_rng(29), 0.7 * np.arange(300), np.zeros((8, 8))
    ends = np.array(np.triu_indices(8, 1))[:, rng.choice(28, 8, replace=False)]
    coupling[*ends] = coupling[*ends[::-1]] = 0.3 * rng.choice([-1, 1], 8)
    readings = reference.simulate(rng, times, coupling, rate=1.5, noise=0.3)
    loadings = rng.uniform(0.5, 1, 8) * rng.choice([-1, 1], 8) * readings.std(axis=0)
    driver = reference.simulate(rng, times, np.zeros((1, 1)), decay=0.1, rate=1.5, noise=0.0)
    table = pd.DataFrame(readings + driver / driver.std() * loadings).assign(time=times)
    chances = with_drivers(table).fit()._pairs["probability"]
    assert set(chances.index[chances > 0.5]) == set(map(tuple, ends.T.astype(str)))


def test_the_pymc_model_has_the_same_density_and_start():
    network = with_drivers(driven_table(0.1, 20), 2, edges=[])
    built, objective = network.to_pymc(), Objective(decide(network._model))
    space, point = objective.space, built.initial_point()
    np.testing.assert_allclose(point["drivers_z"], space.split(space.starts()[0])["drivers"])
    z = 0.3 * np.random.default_rng(0).normal(size=space.size)
    point = {f"{name}_z": part for name, part in space.split(z).items() if part.size}
    named = built.replace_rvs_by_values([built["drivers"], built["driver_decay"]])
    logp, *found = built.compile_fn([built.logp(), *named], mode="FAST_COMPILE")(point)
    assert logp == pytest.approx(objective.loglik(z) + stats.norm.logpdf(z).sum())
    for name, value in zip(("drivers", "driver_decay"), found, strict=True):
        np.testing.assert_allclose(value, objective.values(z)[name])


@pytest.mark.parametrize("order", [1, 3])
def test_paths_include_the_drivers(order):
    table, wanted = driven_table(0.1, 6), np.array([-1.0, 1.0, 1.2, 4.0])
    table.loc[2, [0, 3]] = np.nan
    space = ParameterSpace(with_drivers(table, 2, order)._model)
    fitted = Fitted.at(space, space.theta(space.split(space.starts()[0]))[None, None])
    found, spread = smooth(fitted, np.zeros(4, int), wanted, 400, True, 0)

    own, readings = fitted.typical, space.model.data.values.ravel()
    mean, joint = reference.joint(np.append(table["time"], wanted), order=order, **own)
    seen, new = np.flatnonzero(~np.isnan(readings)), np.arange(36, 60)
    gain = np.linalg.solve(joint[np.ix_(seen, seen)], joint[np.ix_(seen, new)]).T
    np.testing.assert_allclose(found.ravel(), mean[new] + gain @ (readings[seen] - mean[seen]))
    variance = (joint[np.ix_(new, new)] - gain @ joint[np.ix_(seen, new)]).diagonal()
    np.testing.assert_allclose(spread.ravel(), np.sqrt(variance), rtol=0.15)
