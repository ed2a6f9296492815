"""The hidden paths at any times, given the readings.

With a = Sigma^-1 (y - mean) from the filter's gradient, a path's mean is the covariance of path and
readings times a, which one pass each way sums. A draw is a free draw of paths and readings, plus
that mean for the difference between the true readings and those (Matheron's rule).
A path includes what hidden drivers add to its node.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.likelihood import Likelihood, for_all_series
from pgnet.gp.model.parameters import Values
from pgnet.gp.model.states import draw_paths, lone_nodes, steps

type Times = tuple[Data, Ints, Ints]  # a table of all times; its rows that are read, and wanted

_START = ("start_mean", "start_cov")


def smooth(
    fitted: Fitted, series: Ints, times: Floats, draws: int, noise: bool, seed: int | None
) -> tuple[Floats, Floats]:
    """The mean and the standard deviation (rows, P) of the paths, or with `noise` of readings.

    Both are on the warped scale, and over about `draws` draws of the parameters and the paths. A
    learned start says nothing of the time before a series' first row, so the process is taken as
    stationary there.
    """
    data = fitted.likelihood.data
    sets = list(fitted.each(-(-draws // fitted.shape[0])))
    firsts = data.times[data.opens]
    early = (times < firsts[series]) & any(name in sets[0] for name in _START)
    if early.any() and data.input_names:
        raise InputError("With begin='anywhere' there is no path before a series' first row.")
    stationary = [{name: v for name, v in own.items() if name not in _START} for own in sets]
    mean, spread = found = np.empty((2, len(times), len(data.nodes)))
    for rows, own in ((~early, sets), (early, stationary)):
        if rows.any():
            grid = _grid(data, series[rows], times[rows])
            found[:, rows] = _moments(fitted.likelihood, own, grid, draws, noise, seed)
    return fitted.model.restore(series, times, mean, spread)


def _moments(
    likelihood: Likelihood, sets: list[Values], at: Times, draws: int, noise: bool, seed: int | None
) -> tuple[Floats, Floats]:
    """The posterior mean and standard deviation at the wanted times."""
    table, read, wanted = at
    data, grid, rng = likelihood.data, likelihood.for_table(table), np.random.default_rng(seed)
    repeats, means = -(-draws // len(sets)), []
    variance = np.zeros((len(wanted), len(data.nodes)))
    for values in sets:
        white = [table.values, *rng.standard_normal((repeats, *table.values.shape))]
        drawn = np.array([draw_paths(values, grid.order, grid.layout, one) for one in white])
        expected, paths = drawn[0], drawn[1:]
        errors = values["noise"] * rng.standard_normal((repeats, *data.values.shape))
        errors += values.get("row_noise", 0.0) * rng.standard_normal((repeats, len(read), 1))
        tables = [data.values, *np.where(data.seen, paths[:, read] + errors, np.nan)]
        pulls = np.zeros((*table.values.shape, len(tables)))
        given = for_all_series(values)
        np.add.at(pulls, read, np.stack([likelihood.pull(given, t) for t in tables], -1))
        found = (expected + _spread(values, grid, pulls))[:, wanted]
        means.append(found[0])
        variance += ((paths[:, wanted] - found[1:]) ** 2).mean(axis=0)
        variance += noise * values["noise"] ** 2
    return np.mean(means, axis=0), np.sqrt(variance / len(sets) + np.var(means, axis=0))


def _grid(data: Data, series: Ints, times: Floats) -> Times:
    """A table of zeros at the data's times and `times`, and the rows of each of the two in it."""
    every = np.column_stack([np.append(data.series, series), np.append(data.times, times)])
    grid, place = np.unique(every, axis=0, return_inverse=True)
    read, wanted = np.split(place, [len(data.times)])
    members = grid[:, 0].astype(np.int64)
    inputs = np.full((len(grid), len(data.input_names)), np.nan)
    inputs[read] = data.inputs
    table = replace(
        data,
        times=grid[:, 1].astype(float),
        values=np.zeros((len(grid), len(data.nodes))),
        series=members,
        inputs=pd.DataFrame(inputs).groupby(members).ffill().fillna(0.0).to_numpy(float),
        rows=pd.RangeIndex(len(grid)),
    )
    return table, read, wanted


def _spread(values: Values, grid: Likelihood, pulls: Floats) -> Floats:
    """(tables, rows, P) the paths' prior covariance matrix times `pulls` (rows, P, tables)."""
    found = _through_system(values, grid, grid.drive.gain, ~np.isnan(grid.drive.held), pulls)
    if "drivers" in values:
        lone = lone_nodes(values["driver_decay"], values["driver_rate"], grid.order)
        loadings, gain = values["drivers"], np.ones((len(pulls), len(lone["decay"])))
        found += loadings @ _through_system(lone, grid, gain, gain == 0, loadings.T @ pulls)
    if "offset" in values:
        totals = np.add.reduceat(pulls, np.flatnonzero(grid.data.opens))
        found += values["offset"][:, None] ** 2 * totals[grid.data.series]
    return np.moveaxis(found, 2, 0)


def _through_system(
    values: Values, grid: Likelihood, gain: Floats, out: Flags, pulls: Floats
) -> Floats:
    """The covariance matrix of scale * x, times `pulls`: both (rows, P, tables).

    Over the gap before each row, inhibitors leave the share `gain` (rows, P) of a node's effects,
    and the nodes `out` (rows, P) are knocked out.
    """
    (rows, nodes, count), scale, opens = pulls.shape, values["scale"][:, None], grid.data.opens
    gaps, step = np.where(opens, np.inf, np.diff(grid.data.times, prepend=0.0)), dict[int, Floats]()
    for regime in np.unique(np.hstack([gain, out]), axis=0):
        own = np.flatnonzero((np.hstack([gain, out]) == regime).all(axis=1))
        distinct, index = np.unique(gaps[own], return_inverse=True)
        table = steps(values, grid.order, distinct, gain[own[0]], out[own[0]])
        step |= {row: table[at] for row, at in zip(own.tolist(), index.tolist(), strict=True)}

    states = np.zeros((rows, grid.order * nodes, count))
    states[:, :nodes] = scale * pulls
    for row in range(rows - 1, 0, -1):
        states[row - 1] += step[row][0].T @ states[row]
    for row in range(rows):
        states[row] = step[row][0] @ states[row - 1] + step[row][1] @ states[row]
    return scale * states[:, :nodes]
