"""What is taken out of the readings before the network sees them.

Each series' level, a response that replicates share, and slow drift all look like edges if they
are left in. The last two are broken lines in time, fitted by least squares. All three are
fitted to what a rough response to the inputs leaves.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import spsolve

from pgnet.data.container import Data
from pgnet.gp.model.response import shared_knots, to_inputs
from pgnet.jit import Floats, Ints

ROWS_TO_A_PIECE = 10  # of drift, at least


class _Line(NamedTuple):
    node: int
    series: int | None  # None for all
    knots: Floats
    heights: Floats


def series_means(data: Data) -> Floats:
    """(series, P), with NaN where a series has no reading of a node."""
    return pd.DataFrame(data.values).groupby(data.series).mean().to_numpy()


class Baseline:
    """The baseline of a table, with up to `pieces` straight pieces of drift in each series.

    Attributes:
        rest: The readings less the baseline, times `stretch`.
        stretch: (P,) makes up for the variance that the lines took with them.
        weight: The share of readings that the lines leave free. Where all series have the same
            times and cells, that times the log-likelihood of `rest` is exactly that of the
            contrasts between series.
    """

    def __init__(self, data: Data, levels: bool, shared: bool, pieces: int) -> None:
        self._lines: list[_Line] = []
        self._levels = np.zeros((len(data.series_names), len(data.nodes)))
        self.rest, self.stretch, self.weight = data, np.ones(len(data.nodes)), 1.0
        if not (levels or shared or pieces):
            return
        response, used = to_inputs(data), np.zeros(len(data.nodes))
        values = data.values - response
        if levels:
            means = series_means(replace(data, values=values.copy()))
            self._levels = np.where(np.isnan(means), np.nanmean(values, axis=0), means)
        values -= self._levels[data.series]
        for node, (column, seen) in enumerate(zip(values.T, data.seen.T, strict=True)):
            rows = np.flatnonzero(seen)
            parts: list[tuple[int | None, Ints, Floats]] = []
            if shared:
                parts.append((None, rows, shared_knots(data.times[rows], len(data.series_names))))
            each = np.split(rows, np.flatnonzero(np.diff(data.series[rows])) + 1)
            for own in each if pieces else ():
                shares = np.linspace(0, 1, min(pieces, -(-len(own) // ROWS_TO_A_PIECE)) + 1)
                knots = np.unique(np.quantile(data.times[own], shares, method="nearest"))
                parts.append((int(data.series[own[0]]), own, knots))
            for series, own, knots in parts:
                heights = _fit_line(data.times[own], column[own], knots)
                column[own] -= np.interp(data.times[own], knots, heights)
                self._lines.append(_Line(node, series, knots, heights))
                used[node] += len(knots)
        counts = data.seen.sum(axis=0)
        used = np.minimum(used, counts - 1)
        self.stretch, self.weight = np.sqrt(counts / (counts - used)), 1 - used.sum() / counts.sum()
        self.rest = replace(data, values=(values + response) * self.stretch)

    def at(self, series: Ints, times: Floats) -> Floats:
        """(rows, P). Beyond its ends, a line keeps its last value."""
        values = self._levels[series]
        for node, own, knots, heights in self._lines:
            rows = slice(None) if own is None else series == own
            values[rows, node] += np.interp(times[rows], knots, heights)
        return values


def _fit_line(times: Floats, values: Floats, knots: Floats) -> Floats:
    """The heights at `knots`, which are among the `times`."""
    place = np.interp(times, knots, np.arange(len(knots)))
    left, rows = place.astype(int), np.arange(len(times))
    right = np.minimum(left + 1, len(knots) - 1)
    weights = np.concatenate([1 - (place - left), place - left])
    basis = sparse.csc_array((weights, (np.tile(rows, 2), np.concatenate([left, right]))))
    centre = values.mean()
    return centre + np.atleast_1d(spsolve((basis.T @ basis).tocsc(), basis.T @ (values - centre)))
