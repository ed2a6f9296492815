"""Steps in level, as where runs, batches or sessions were joined into one series."""

from dataclasses import replace

import numpy as np

from pgnet.arrays import Floats
from pgnet.data.container import Data
from pgnet.gp.choose import evidence
from pgnet.gp.choose.stand_in import StandIn
from pgnet.gp.choose.thresholds import ROWS_BESIDE_A_STEP
from pgnet.gp.model.terms import Terms

_BLOCK = 6  # rows
_TRIED = 3  # places that the quick scan ranks highest, whose evidence is then computed


def likeliest_step(stand_in: StandIn) -> tuple[float, Terms]:
    """The evidence for one more step at an unknown place, and the terms with the likeliest."""
    data, law, terms = stand_in.data, stand_in.law, stand_in.model.terms
    starts, lengths = np.flatnonzero(data.opens), np.bincount(data.series)
    before = np.arange(len(data.times)) - starts[data.series]
    after = lengths[data.series] - before
    allowed = (np.minimum(before, after) >= ROWS_BESIDE_A_STEP) & stand_in.usable.any(axis=1)
    allowed[1:] &= np.diff(data.times) > 0
    if not allowed.any():
        return -np.inf, terms

    # A step's score is the sum of the pulls from its row on. Its information is that of the jump
    # itself, and that of the difference between two long stretches.
    pulls = law.pull() / stand_in.spread
    pulls -= (np.add.reduceat(pulls, starts) / lengths[:, None])[data.series]
    sums = pulls[::-1].cumsum(axis=0)[::-1]
    lasting = (law.whiten(np.ones(pulls.shape)) ** 2).mean(axis=0)
    information = law.deviations**-2 + np.outer(before * after / (before + after), lasting)
    scores = stand_in.correlation.remove(sums * stand_in.spread / np.sqrt(information))
    rows = np.flatnonzero(allowed)[np.argsort(-(scores[allowed] ** 2).sum(axis=1))[:_TRIED]]

    chance = np.sqrt(_long_run_variance(stand_in))
    found = [evidence.of_regression(stand_in.scores(_rise(data, row, 0)) / chance) for row in rows]
    row, gain = rows[np.argmax(found)], max(found) - np.log(allowed.sum())
    if evidence.favours(gain):  # a network's own responses are gradual, and must stay
        gradual = _rise(data, row, ROWS_BESIDE_A_STEP)
        if evidence.of_regression(stand_in.scores(_rise(data, row, 0), gradual)) < 0:
            gain = -np.inf
    steps = np.vstack([terms.steps, [data.series[row], data.times[row]]])
    return gain, replace(terms, steps=steps[np.lexsort(steps.T[::-1])])


def _rise(data: Data, row: int, reach: int) -> Floats:
    """(N, 1) a rise from 0 to 1 in one series, over the gap before `row` and `reach` a side."""
    place = np.arange(len(data.times)) - row + reach + 1
    return ((data.series == data.series[row]) * np.clip(place / (2 * reach + 1), 0, 1))[:, None]


def _long_run_variance(stand_in: StandIn) -> float:
    """How many times more a long sum of errors varies than one of independent errors, at least 1.

    Where an error that all nodes share hides each node's memory, their differences keep it.
    """
    errors = stand_in.correlation.remove(stand_in.own_errors[stand_in.usable.any(axis=1)])
    sums = np.add.reduceat(errors, np.arange(0, len(errors), _BLOCK))
    return max(float((sums**2).sum() / (errors**2).sum()), 1.0)
