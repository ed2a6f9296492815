"""A response that replicate series share: test for it, and take it out.

Left in, it moves all nodes at once and looks like edges.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from pgnet.data.container import Data
from pgnet.gp.kalman.jit import Floats, Ints


def _knots(times: Floats, series: int) -> Floats:
    """Every time, if series share their times; otherwise one for every few rows."""
    distinct = np.unique(times)
    if len(times) >= 1.75 * len(distinct):
        return distinct
    return np.unique(np.append(np.sort(times)[:: max(series, 4)], times.max()))


def evidence(data: Data, innovations: Floats) -> float:
    """A z-score for agreement between the one-step errors (N, P) of different series.

    Under a model without edges those errors are independent in time, so the sum of their
    products, over all pairs of rows near one time, has a known variance.
    """
    knots = _knots(data.times, len(data.series_names))
    bins: Ints = np.searchsorted(knots, data.times, side="right") - 1
    member = sparse.csr_array((np.ones(len(bins)), (bins, np.arange(len(bins)))))
    seen = data.seen.astype(float)
    errors = innovations / np.sqrt((innovations**2).sum(axis=0) / seen.sum(axis=0))
    products = ((member @ errors) ** 2).sum() - (errors**2).sum()
    counts = member @ seen
    pairs = (counts * (counts - 1)).sum()
    # Nodes that are correlated count for fewer.
    overlap = (np.corrcoef(errors.T) ** 2).sum() / len(data.nodes)
    return float(products / np.sqrt(2 * overlap * pairs)) if pairs else 0.0


def remove(data: Data) -> tuple[Data, float]:
    """The table without each node's common course, and the weight to give its likelihood.

    The course is a broken line in time, fitted by least squares. The residuals are stretched and
    the likelihood weighted by the share of readings that the line leaves free. Where all series
    have the same times and cells, that is exactly the likelihood of the contrasts between series.
    """
    values, used = data.values.copy(), 0
    for column, seen in zip(values.T, data.seen.T, strict=True):
        times = data.times[seen]
        knots = _knots(times, len(data.series_names))
        place = np.interp(times, knots, np.arange(len(knots)))
        left, rows = place.astype(int), np.arange(len(times))
        right = np.minimum(left + 1, len(knots) - 1)
        weights = np.concatenate([1 - (place - left), place - left])
        basis = sparse.csc_array((weights, (np.tile(rows, 2), np.concatenate([left, right]))))
        centred = column[seen] - column[seen].mean()
        course = np.atleast_1d(spsolve((basis.T @ basis).tocsc(), basis.T @ centred))
        stretch = np.sqrt(len(times) / max(len(times) - len(knots), 1))
        column[seen] = (centred - basis @ course) * stretch
        used += len(knots)
    return replace(data, values=values), float(1 - used / data.seen.sum())
