"""What is taken out of the readings before the network sees them.

Each series' level, a response that replicates share, and slow drift all look like edges if they
are left in. The last two are piecewise-linear trends, fitted by least squares. All three are
fitted to what a rough response to the inputs leaves, so that this response stays in the readings.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import interpolate

from pgnet.data.container import Data
from pgnet.gp.model.inputs import acting
from pgnet.jit import Floats, Ints

ROWS_TO_A_PIECE = 10  # of drift, at least
_ALL_SERIES = -1
_DECAYS = np.array([2.0, 0.5, 0.125])  # of the responses to inputs that are tried, per median gap
_RIDGE = 0.01  # so that something is left of a node with few readings


@dataclass(frozen=True, eq=False)
class Baseline:
    """The fitted baseline of a table.

    Attributes:
        levels: (series, P) each series' level.
        knots: (n, 4) the node, the series (-1 for all), the time and the height of each knot of
            each trend in turn.
        stretch: (P,) the factor that makes up for the variance which the trends took with them.
        weight: The share of readings that the trends leave free. Where all series have the same
            times and cells, `weight` times the log-likelihood of the adjusted table is exactly
            the log-likelihood of the contrasts between series.
    """

    levels: Floats
    knots: Floats
    stretch: Floats
    weight: float

    @classmethod
    def fit(cls, data: Data, offsets: bool, shared: bool, pieces: int) -> Self:
        """Levels if `offsets`, a trend for all series if `shared`, and drift in so many pieces."""
        levels, knots = np.zeros((len(data.series_names), len(data.nodes))), [np.zeros((0, 4))]
        values = data.values - (response_to_inputs(data) if offsets or shared or pieces else 0.0)
        if offsets:
            means = pd.DataFrame(values).groupby(data.series).mean().to_numpy()
            levels = np.where(np.isnan(means), np.nanmean(values, axis=0), means)
        values -= levels[data.series]
        for node, (column, seen) in enumerate(zip(values.T, data.seen.T, strict=True)):
            for series, rows, times in _trends(data, np.flatnonzero(seen), shared, pieces):
                heights = _least_squares(data.times[rows], column[rows], times)
                column[rows] -= np.interp(data.times[rows], times, heights)
                knots.append(np.column_stack(np.broadcast_arrays(node, series, times, heights)))
        table, counts = np.concatenate(knots), data.seen.sum(axis=0)
        used = np.minimum(np.bincount(table[:, 0].astype(int), minlength=len(counts)), counts - 1)
        return cls(levels, table, np.sqrt(counts / (counts - used)), 1 - used.sum() / counts.sum())

    def at(self, series: Ints, times: Floats) -> Floats:
        """(rows, P) the baseline. Beyond its ends, a trend keeps its last value."""
        values = self.levels[series]
        breaks = np.flatnonzero(np.diff(self.knots[:, :2], axis=0).any(axis=1)) + 1
        for trend in np.split(self.knots, breaks) if len(self.knots) else ():
            node, own = trend[0, :2].astype(int)
            rows = slice(None) if own == _ALL_SERIES else series == own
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


def response_to_inputs(data: Data) -> Floats:
    """(N, P) each node's regression on the inputs, as nodes of a few decays would follow them."""
    count, fitted = len(data.input_names), np.zeros(data.values.shape)
    if not count:
        return fitted
    decays = _DECAYS if 2 * len(_DECAYS) * count < len(data.times) else _DECAYS[1:2]
    gaps = np.where(np.diff(data.series) == 0, np.diff(data.times), np.inf)
    paths = acting(data)[:, :, None] * np.ones(len(decays))
    for row, kept in enumerate(np.exp(-np.outer(gaps, decays) / np.median(data.gaps)), 1):
        paths[row] += kept * (paths[row - 1] - paths[row])
    basis = paths.reshape(len(paths), -1)
    basis /= np.maximum(abs(basis).max(axis=0), 1e-300)
    for at, (column, seen) in enumerate(zip(data.values.T, data.seen.T, strict=True)):
        centred = basis[seen] - basis[seen].mean(axis=0)
        gram = centred.T @ centred + _RIDGE * np.eye(basis.shape[1])
        fitted[:, at] = basis @ np.linalg.solve(gram, centred.T @ column[seen])
    return fitted


def _trends(data: Data, rows: Ints, shared: bool, pieces: int) -> list[tuple[int, Ints, Floats]]:
    """The series, the rows and the knots of each trend of a node that was read in `rows`."""
    trends = []
    if shared:
        trends.append((_ALL_SERIES, rows, shared_knots(data.times[rows], len(data.series_names))))
    for own in np.split(rows, np.flatnonzero(np.diff(data.series[rows])) + 1) if pieces else ():
        shares = np.linspace(0, 1, min(pieces, -(-len(own) // ROWS_TO_A_PIECE)) + 1)
        knots = np.unique(np.quantile(data.times[own], shares, method="nearest"))
        trends.append((int(data.series[own[0]]), own, knots))
    return trends


def _least_squares(times: Floats, values: Floats, knots: Floats) -> Floats:
    """The heights of the best piecewise-linear trend at its `knots`, which are among `times`."""
    centre, order = values.mean(keepdims=True), np.argsort(times)
    if len(knots) == 1:
        return centre
    ends = np.pad(knots, 1, "edge")
    return centre + interpolate.make_lsq_spline(times[order], values[order] - centre, ends, 1).c
