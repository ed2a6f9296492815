"""Whether series have levels of their own, and whether they share a course in time."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from pgnet.gp.choose.quick_fit import quick_fit
from pgnet.gp.choose.thresholds import RESPONSE_Z, SHORT_SERIES
from pgnet.gp.model.baseline import shared_knots
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.statement import Model


def shares_a_response(model: Model) -> bool:
    """Whether the one-step errors of different series agree.

    Without edges those errors are independent in time, so the sum of their products, over all
    pairs of rows near one time, has a known variance.
    """
    data, centred = model.data, model.offsets or "offsets" in model.undecided
    objective, z, _ = quick_fit(replace(model, offsets=centred, long=True))
    errors = objective.likelihood.innovations(for_all_series(objective.values(z)))[0]
    errors /= np.sqrt((errors**2).sum(axis=0) / data.seen.sum(axis=0))
    knots = shared_knots(data.times, len(data.series_names))
    bins = np.searchsorted(knots, data.times, side="right") - 1
    member = sparse.csr_array((np.ones(len(bins)), (bins, np.arange(len(bins)))))
    products = ((member @ errors) ** 2).sum() - (errors**2).sum()
    counts = member @ data.seen.astype(float)
    pairs = (counts * (counts - 1)).sum()
    # Nodes that are correlated count for fewer.
    overlap = (np.corrcoef(errors.T) ** 2).sum() / len(data.nodes)
    return bool(pairs and products > RESPONSE_Z * np.sqrt(2 * overlap * pairs))


def needs_offsets(model: Model) -> bool:
    """Needless offsets cost only a little power, so they stay unless the data rule them out."""
    without = quick_fit(model)
    if without.memories < SHORT_SERIES:
        return True
    between = pd.DataFrame(model.adjusted.values).groupby(model.data.series).mean().std(ddof=0)
    return quick_fit(model, offset=0.7 * between.to_numpy()).log_density > without.log_density
