"""The hidden paths at any times, given the readings.

With a = Sigma^-1 (y - mean) from the filter's gradient, a path's mean is the covariance of path and
readings times a, which one pass each way sums. A draw is a free draw of paths and readings, plus
that mean for the difference between the true readings and those (Matheron's rule).
"""

import numpy as np
from scipy import linalg

from pgnet.gp.fitted import Fitted, Values
from pgnet.gp.kalman.layout import plan
from pgnet.gp.likelihood import for_all_series
from pgnet.gp.states import draw_paths, state_space
from pgnet.jit import Floats, Ints


def smooth(
    fitted: Fitted, series: Ints, times: Floats, draws: int, noise: bool, seed: int | None
) -> tuple[Floats, Floats]:
    """The mean and the standard deviation (rows, P) of the paths, or with `noise` of readings.

    Both are over about `draws` draws of the parameters and the paths.
    """
    settings, rng = fitted.settings, np.random.default_rng(seed)
    data, baseline = fitted.likelihood.data, settings.baseline
    every = np.column_stack([np.append(data.series, series), np.append(data.times, times)])
    grid, place = np.unique(every, axis=0, return_inverse=True)
    read, wanted = np.split(place, [len(data.times)])
    members, clock = grid[:, 0].astype(np.int64), grid[:, 1].astype(float)
    layout = plan(clock, members, np.ones((len(grid), len(data.nodes)), bool), settings.order)

    sets = list(fitted.each(-(-draws // fitted.shape[0])))
    repeats, means = -(-draws // len(sets)), []
    variance = np.zeros((len(wanted), len(data.nodes)))
    for values in sets:
        paths = np.array([draw_paths(values, settings.order, layout, rng) for _ in range(repeats)])
        errors = values["noise"] * rng.standard_normal((repeats, *data.values.shape))
        errors += values.get("row_noise", 0.0) * rng.standard_normal((repeats, len(read), 1))
        tables = [data.values, *np.where(data.seen, paths[:, read] + errors, np.nan)]
        pulls = np.zeros((len(grid), len(data.nodes), len(tables)))
        given = for_all_series(values)
        np.add.at(pulls, read, np.stack([fitted.likelihood.pull(given, t) for t in tables], -1))
        found = values["mean"] + _spread(values, settings.order, members, clock, pulls)[:, wanted]
        means.append(found[0])
        variance += ((paths[:, wanted] - found[1:]) ** 2).mean(axis=0)
        variance += noise * values["noise"] ** 2
    spread = np.sqrt(variance / len(sets) + np.var(means, axis=0))
    mean = baseline.at(series, times) + np.mean(means, axis=0) / baseline.stretch
    return mean, spread


def _spread(values: Values, order: int, members: Ints, clock: Floats, pulls: Floats) -> Floats:
    """(tables, rows, P): the paths' covariance times `pulls` (rows, P, tables)."""
    (drift, rest), scale = state_space(values, order), values["scale"][:, None]
    joined = np.diff(members) == 0
    gaps, index = np.unique(np.diff(clock) * joined, return_inverse=True)
    steps, nodes, scaled = linalg.expm(gaps[:, None, None] * drift), len(scale), scale * pulls
    out = np.empty_like(pulls)
    state = np.zeros((len(drift), pulls.shape[2]))
    for row, push in enumerate(scaled):
        state = rest @ push + (steps[index[row - 1]] @ state if row and joined[row - 1] else 0.0)
        out[row] = state[:nodes]
    state[:] = 0.0
    for row in range(len(joined) - 1, -1, -1):
        state[:nodes] += scaled[row + 1]
        state = joined[row] * (steps[index[row]].T @ state)
        out[row] += rest.T @ state
    totals = np.add.reduceat(pulls, np.flatnonzero(np.append(True, ~joined)))
    levels = values.get("offset", np.zeros(nodes))[:, None] ** 2 * totals[members]
    return np.moveaxis(scale * out + levels, 2, 0)
