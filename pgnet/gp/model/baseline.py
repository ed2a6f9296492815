"""The levels and trends that are taken out of the readings before the network sees them.

Each series' level, a response that replicates share, and slow drift all look like edges if they
are left in. The last two are piecewise-linear trends, fitted by least squares. All three are
fitted to what a rough response to the inputs leaves, so that this response stays in the readings.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import interpolate

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data.container import Data
from pgnet.gp.model.inputs import acting

ROWS_TO_A_PIECE = 10  # of drift, at least
NO_COURSE = -1
_DECAYS = np.array([2.0, 0.5, 0.125])  # of the responses to inputs that are tried, per median gap
_RIDGE = 0.01  # so that something is left of a node with few readings


class Trends(NamedTuple):
    """Which levels and trends a baseline has."""

    offsets: bool = False  # a level for each series
    centred: bool = False  # without `offsets`, one level for all series
    courses: Ints | None = None  # (series,) the course that each series follows, or NO_COURSE
    pieces: int = 0  # of drift in each series
    weights: Floats | None = None  # (N,) of the rows, in the least squares

    def fit(self, data: Data, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The `Baseline.levels` and `knots` of any columns (N, C), and what they leave (N, C)."""
        seen, left = ~np.isnan(values), values.copy()
        weights = np.ones(len(values)) if self.weights is None else self.weights
        levels = np.zeros((len(data.series_names), values.shape[1]))
        if self.offsets or self.centred:
            parts = np.array([np.nan_to_num(values), seen]) * weights[:, None]
            sums, totals = np.add.reduceat(parts, np.flatnonzero(data.opens), axis=1)
            levels += sums.sum(axis=0) / totals.sum(axis=0)
            np.divide(sums, totals, out=levels, where=(totals > 0) & self.offsets)
            left -= levels[data.series]
        knots = [np.zeros((0, 4))]
        for columns in _alike(seen) if self.pieces or self.courses is not None else ():
            for owner, rows, times in self._trends(data, np.flatnonzero(seen[:, columns[0]])):
                cells = np.ix_(rows, columns)
                heights, fitted = _least_squares(
                    data.times[rows], left[cells], times, weights[rows]
                )
                left[cells] -= fitted
                table = np.broadcast_arrays(columns[:, None], owner, times, heights.T)
                knots.append(np.stack(table, axis=-1).reshape(-1, 4))
        return levels, np.concatenate(knots), left

    def _trends(self, data: Data, rows: Ints) -> list[tuple[int, Ints, Floats]]:
        """The owner, the rows and the knots of each trend of a node that was read in `rows`."""
        trends = []
        if self.courses is not None:
            for course in np.setdiff1d(self.courses[data.series[rows]], NO_COURSE).tolist():
                members = self.courses == course
                own = rows[members[data.series[rows]]]
                trends.append((-1 - course, own, shared_knots(data.times[own], members.sum())))
        for own in np.split(rows, np.flatnonzero(np.diff(data.series[rows])) + 1):
            if self.pieces:
                shares = np.linspace(0, 1, min(self.pieces, -(-len(own) // ROWS_TO_A_PIECE)) + 1)
                knots = np.unique(np.quantile(data.times[own], shares, method="nearest"))
                trends.append((int(data.series[own[0]]), own, knots))
        return trends


@dataclass(frozen=True, eq=False)
class Baseline:
    """The fitted levels and trends of a table.

    Attributes:
        levels: (series, P) each series' level.
        knots: (n, 4) the node, the owner, the time and the height of each knot of each trend in
            turn. The owner is a series, or -1, -2, ... for the first, second, ... shared course.
        stretch: (P,) the factor that makes up for the variance which the trends took with them.
        weight: The share of readings that the trends leave free. Where all series have the same
            times and cells, `weight` times the log-likelihood of the adjusted table is exactly
            the log-likelihood of the contrasts between series.
        courses: (series,) the course that each series follows. None means the first.
    """

    levels: Floats
    knots: Floats
    stretch: Floats
    weight: float
    courses: Ints | None = None

    @classmethod
    def fit(cls, data: Data, trends: Trends, spent: int = 0) -> Self:
        """The `trends` of a table, in which other terms have `spent` so many readings of a node."""
        needed = trends.offsets or trends.centred or trends.pieces or trends.courses is not None
        levels, knots, _ = trends.fit(
            data, data.values - (response_to_inputs(data) if needed else 0)
        )
        counts = data.seen.sum(axis=0)
        used = spent + np.bincount(knots[:, 0].astype(int), minlength=len(counts))
        used = np.minimum(used, counts - 1)
        stretch, weight = np.sqrt(counts / (counts - used)), 1 - used.sum() / counts.sum()
        return cls(levels, knots, stretch, weight, trends.courses)

    def at(self, series: Ints, times: Floats) -> Floats:
        """(rows, P) the baseline. Beyond its ends, a trend keeps its last value."""
        values = self.levels[series]
        course = 0 * series if self.courses is None else self.courses[series]
        breaks = np.flatnonzero(np.diff(self.knots[:, :2], axis=0).any(axis=1)) + 1
        for trend in np.split(self.knots, breaks) if len(self.knots) else ():
            node, owner = trend[0, :2].astype(int)
            rows = course == -1 - owner if owner < 0 else series == owner
            values[rows, node] += np.interp(times[rows], trend[:, 2], trend[:, 3])
        return values

    def removed_from(self, data: Data) -> Data:
        """The readings less the baseline, times `stretch`."""
        return replace(data, values=(data.values - self.at(data.series, data.times)) * self.stretch)


def shared_knots(times: Floats, series: int) -> Floats:
    """The knots of a shared response: every time if series share theirs, else every few rows."""
    distinct = np.unique(times)
    if len(times) >= 1.75 * len(distinct):
        return distinct
    return np.unique(np.append(np.sort(times)[:: max(series, 4)], times.max()))


def input_responses(data: Data) -> Floats:
    """(N, columns) each input as nodes of a few decays would follow it, scaled to reach 1."""
    count = len(data.input_names)
    if not count:
        return np.zeros((len(data.times), 0))
    decays = _DECAYS if 2 * len(_DECAYS) * count < len(data.times) else _DECAYS[1:2]
    gaps = np.where(np.diff(data.series) == 0, np.diff(data.times), np.inf)
    paths = acting(data)[:, :, None] * np.ones(len(decays))
    for row, kept in enumerate(np.exp(-np.outer(gaps, decays) / np.median(data.gaps)), 1):
        paths[row] += kept * (paths[row - 1] - paths[row])
    basis = paths.reshape(len(paths), -1)
    return basis / np.maximum(abs(basis).max(axis=0), 1e-300)


def response_to_inputs(data: Data) -> Floats:
    """(N, P) each node's regression on the `input_responses`."""
    basis, fitted = input_responses(data), np.zeros(data.values.shape)
    for columns in _alike(data.seen) if basis.size else ():
        seen = data.seen[:, columns[0]]
        centred = basis[seen] - basis[seen].mean(axis=0)
        gram = centred.T @ centred + _RIDGE * np.eye(basis.shape[1])
        fitted[:, columns] = basis @ np.linalg.solve(
            gram, centred.T @ data.values[seen][:, columns]
        )
    return fitted


def _alike(seen: Flags) -> list[Ints]:
    """The columns in groups that have readings in the same rows, and so share one least squares."""
    groups: dict[bytes, list[int]] = {}
    for at, column in enumerate(seen.T):
        groups.setdefault(column.tobytes(), []).append(at)
    return [np.array(columns) for columns in groups.values()]


def _least_squares(
    times: Floats, values: Floats, knots: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Each column's best piecewise-linear trend: its heights at the `knots`, and at the `times`."""
    centre, order = np.average(values, 0, weights)[None], np.argsort(times)
    if len(knots) == 1:
        return centre, centre
    ends, root = np.pad(knots, 1, "edge"), np.sqrt(weights[order])
    line = interpolate.make_lsq_spline(times[order], values[order] - centre, ends, 1, root)
    return centre + line.c, centre + line(times)
