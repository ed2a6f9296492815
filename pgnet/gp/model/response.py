"""A response that replicate series share moves all nodes at once, as edges do.

The part of it that inputs explain must stay in the readings.
"""

import numpy as np
from scipy import sparse

from pgnet.data.container import Data
from pgnet.gp.model.inputs import acting
from pgnet.gp.model.parameters import gaps_between_readings
from pgnet.jit import Floats, Ints

_PACES = np.array([2.0, 0.5, 0.125])  # of the responses that are tried, for a median gap
_RIDGE = 0.01  # so that something is left of a node with few readings


def shared_knots(times: Floats, series: int) -> Floats:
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
    knots = shared_knots(data.times, len(data.series_names))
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


def to_inputs(data: Data) -> Floats:
    """(N, P) each node's regression on the inputs, as nodes of a few paces would follow them."""
    count, fitted = len(data.input_names), np.zeros(data.values.shape)
    if not count:
        return fitted
    paces = _PACES if 2 * len(_PACES) * count < len(data.times) else _PACES[1:2]
    gaps = np.where(np.diff(data.series) == 0, np.diff(data.times), np.inf)
    kept = np.exp(-np.outer(gaps, paces) / np.median(gaps_between_readings(data)))
    paths = acting(data)[:, :, None] * np.ones(len(paces))
    for row, share in enumerate(kept, 1):
        paths[row] += share * (paths[row - 1] - paths[row])
    basis = paths.reshape(len(paths), -1)
    basis /= np.maximum(abs(basis).max(axis=0), 1e-300)
    for at, (column, seen) in enumerate(zip(data.values.T, data.seen.T, strict=True)):
        centred = basis[seen] - basis[seen].mean(axis=0)
        gram = centred.T @ centred + _RIDGE * np.eye(basis.shape[1])
        fitted[:, at] = basis @ np.linalg.solve(gram, centred.T @ column[seen])
    return fitted
