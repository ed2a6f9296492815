"""Whether series have levels of their own."""

import pandas as pd

from pgnet.gp.choose.quick_fit import quick_fit
from pgnet.gp.choose.thresholds import SHORT_SERIES
from pgnet.gp.model.statement import Model


def needs_offsets(model: Model) -> bool:
    """Needless offsets cost only a little power, so they stay unless the data rule them out."""
    without = quick_fit(model)
    if without.memories < SHORT_SERIES:
        return True
    between = pd.DataFrame(model.adjusted.values).groupby(model.data.series).mean().std(ddof=0)
    return quick_fit(model, offset=0.7 * between.to_numpy()).log_density > without.log_density
