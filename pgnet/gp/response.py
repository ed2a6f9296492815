"""Test for a response that replicate series share. It moves all nodes at once, as edges do."""

import numpy as np
from scipy import sparse

from pgnet.data.container import Data
from pgnet.jit import Floats, Ints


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
