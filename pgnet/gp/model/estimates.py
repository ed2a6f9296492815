"""The laws of a strength's normal estimate, with an edge behind it and without one."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.model.kernel.graph_prior import LOG_NEGATIVE, LOG_POSITIVE, SIZE, WIDTH


def log_with_edge(values: Floats, variances: Floats, slab: Floats) -> Floats:
    """The log density of estimates with these `variances`, of strengths from the `slab`."""
    spread = variances + slab[WIDTH] ** 2
    above = slab[LOG_POSITIVE] + log_without_edge(values - slab[SIZE], spread)
    return np.logaddexp(above, slab[LOG_NEGATIVE] + log_without_edge(values + slab[SIZE], spread))


def log_without_edge(values: Floats, variances: Floats) -> Floats:
    """The same where the strengths are 0. Both leave out one constant."""
    return -0.5 * (values**2 / variances + np.log(variances))
