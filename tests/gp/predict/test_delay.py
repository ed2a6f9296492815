"""Paths and predictions with a delay, a learned start and offsets, against the joint Gaussian."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import reference
import reference_inputs
from scipy import linalg, stats

import pgnet
from pgnet.gp.model.inputs import Target
from pgnet.gp.model.likelihood import Likelihood
from pgnet.gp.model.states import is_stable
from pgnet.gp.predict import interventions
from pgnet.gp.predict.smoother import smooth

TIMES = np.array([0, 0.5, 1.2, 2, 3, 3.4])
STATIONARY = {
    "coupling": np.array([[0, 0.3, -0.4], [0.9, 0, 0], [0.2, -0.7, 0]]),
    "decay": np.array([1.0, 1.4, 0.9]),
    "rate": np.array([1.2, 0.8, 2.0]),
    "mean": np.array([1.0, -2.0, 0.5]),
    "scale": np.array([1.0, 2.0, 0.6]),
    "noise": np.array([0.3, 0.4, 0.2]),
    "delay": np.array([0.4]),
}
STARTED = STATIONARY | {"start_mean": np.array([2.0, -1.0, 0.5]), "start_cov": np.diag([2, 1, 0.5])}
DRIVEN = STARTED | {"effects": np.array([[1.5, 0, 0], [0, 0, 0], [-0.5, 0, 0]])}
AT_REST = STATIONARY | {"effects": DRIVEN["effects"]}
INPUTS = {"dose": [1, 1, 0.5, 0, 0, 0], "ko": [0, 0, 1, 1, 0, 0], "drug": [0, 0.6, 0.6, 0, 0.6, 0]}
TARGETS = (Target("ko", "b", "knockout"), Target("drug", "a", "inhibitor"))


def fitted(values, order=2, series=1, draws=1):
    """What `smooth` and `predict` read of a result, with the same parameters in each draw."""
    inputs, targets = (INPUTS, TARGETS) if "effects" in values else ({}, ())
    one = pd.DataFrame({"time": TIMES, **inputs})
    table = pd.concat([one.assign(run=run) for run in range(series)], ignore_index=True)
    table[list("abc")] = np.random.default_rng(0).normal(2, 1, (len(table), 3))
    table.loc[1, "c"] = np.nan
    data = pgnet.read(table, series="run", inputs=list(inputs))
    model = pgnet.GPNetwork(data, directed=True)._model
    return SimpleNamespace(
        model=replace(model, targets=targets),
        likelihood=Likelihood(data, order, True, targets),
        shape=(1, draws),
        each=lambda _: (dict(values) for _ in range(draws)),
    )


def joint(times, values, order, level):
    """The readings' law under `INPUTS`, with the knock-out at `level`."""
    inputs = pd.DataFrame(INPUTS).to_numpy()[np.searchsorted(TIMES, times, "right") - 1]
    gain = 1 - np.outer(inputs[:, 2], [1, 0, 0])
    held = np.where(np.outer(inputs[:, 1], [0, 1, 0]), level, np.nan)
    return reference_inputs.joint(times, inputs, gain, held, order=order, **values)


def check_paths(found, law, readings, new):
    """`law` is of all cells: the `new` ones, and those of `readings`."""
    mean, covariance = law
    seen = np.flatnonzero(~new)[~np.isnan(readings.ravel())]
    gain = linalg.solve(covariance[np.ix_(seen, seen)], covariance[np.ix_(seen, new)]).T
    expected = mean[new] + gain @ (readings[~np.isnan(readings)] - mean[seen])
    left = covariance[np.ix_(new, new)] - gain @ covariance[np.ix_(seen, new)]
    np.testing.assert_allclose(found[0].ravel(), expected, atol=1e-7)
    np.testing.assert_allclose(found[1].ravel(), np.sqrt(left.diagonal()), rtol=0.08)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_paths_under_inputs(order):
    result, wanted = fitted(DRIVEN, order), np.array([0.2, 1.5, 3.1, 5])
    times = np.sort(np.append(TIMES, wanted))
    found = smooth(result, np.zeros(4, int), wanted, 1500, True, 0)
    law = joint(times, DRIVEN, order, result.likelihood.held[1])
    check_paths(found, law, result.likelihood.data.values, np.isin(times, wanted).repeat(3))
    with pytest.raises(pgnet.InputError, match="no path before"):
        smooth(result, np.zeros(1, int), np.array([-1.0]), 1, True, 0)


@pytest.mark.parametrize("order", [1, 2])
def test_paths_before_a_learned_start_are_stationary(order):
    result, wanted = fitted(STARTED, order), np.array([0.2, -1.0, 4.0, -0.1])
    found = np.array(smooth(result, np.zeros(4, int), wanted, 1500, True, 0))
    for rows, values in ((wanted < 0, STATIONARY), (wanted > 0, STARTED)):
        law = reference.joint(np.append(TIMES, wanted[rows]), order=order, **values)
        check_paths(found[:, rows], law, result.likelihood.data.values, np.arange(24) >= 18)


def test_prediction_is_the_mean_of_the_joint_gaussian_from_rest():
    result = fitted(DRIVEN)
    found = interventions.predict(result, TIMES, INPUTS, (), 0.9)["median"]
    np.testing.assert_allclose(found, joint(TIMES, AT_REST, 2, result.likelihood.held[1])[0])


@pytest.mark.parametrize(
    ("draws", "limits", "moves", "varies"),
    [
        (1, {}, True, False),
        (1500, {}, True, True),
        (2, {"_WORK_TO_DRAW": 0}, True, False),
        (2, {"_WORK_TO_DRAW": 0, "_WORK_FOR_MEAN": 0}, False, False),
    ],
    ids=["one draw", "many draws", "large table", "huge table"],
)
def test_a_usual_series_has_the_average_offset(monkeypatch, draws, limits, moves, varies):
    for name, limit in limits.items():
        monkeypatch.setattr(interventions, name, limit)
    values = AT_REST | {"offset": np.array([10.0, 0.5, 8.0])}
    result = fitted(values, series=3, draws=draws)
    level = result.likelihood.held[1]
    mean, covariance = joint(TIMES, values, 2, level)
    shift, variance = np.zeros(3), np.zeros(3)
    for readings in result.likelihood.data.values.reshape(3, -1):
        seen = ~np.isnan(readings)
        cross = np.tile(np.diag(values["offset"] ** 2), len(TIMES))[:, seen]
        gain = linalg.solve(covariance[np.ix_(seen, seen)], cross.T).T
        shift += gain @ (readings - mean)[seen] / 3
        variance += (values["offset"] ** 2 - (gain @ cross.T).diagonal()) / 9

    found = interventions.predict(result, TIMES, INPUTS, (), 0.9)
    spread = np.tile(np.sqrt(variance), len(TIMES)) * varies
    assert (abs(found["median"] - mean - np.tile(shift, 6) * moves) < 0.12 * spread + 1e-8).all()
    if draws > 1:
        width = 2 * stats.norm.ppf(0.95) * spread
        np.testing.assert_allclose(found["upper"] - found["lower"], width, rtol=0.1)
    assert found.equals(interventions.predict(result, TIMES, INPUTS, (), 0.9))


def test_a_level_that_the_caller_gives_is_not_moved_by_offsets():
    result = fitted(DRIVEN | {"offset": np.full(3, 10.0)}, series=3, draws=5)
    found = interventions.predict(result, [0, 1], {}, {"a": 4.0, "b": -3.0}, 0.9)
    np.testing.assert_allclose(found[["lower", "upper"]][3:5], [[4, 4], [-3, -3]])


def test_stability_with_a_delay_and_inhibitors():
    """The eigenvalues (1 -+ 2i) / (1 +- 2i delay) cross the imaginary axis at a delay of 1/4."""
    loop = {"coupling": np.array([[0, -2.0], [2, 0]]), "decay": np.ones(2)}
    assert is_stable(loop)
    assert is_stable(loop | {"delay": np.array([0.24])})
    assert not is_stable(loop | {"delay": np.array([0.26])})
    assert is_stable(loop | {"delay": np.array([0.26])}, np.array([0.5, 1]))
    singular = {"coupling": 0.3 * (1 - np.eye(2)), "delay": np.array([1 / 0.3])}
    assert not is_stable(loop | singular)
