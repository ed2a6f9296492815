"""Whether chains agree."""

import numpy as np
from arviz_stats.base import array_stats

from pgnet.jit import Floats

R_HAT = 1.05


def worst_r_hat(draws: Floats) -> float:
    """Over the last axis of (chain, draw, n). What never varies has no R-hat, and is no alarm."""
    varying = draws[..., np.ptp(draws, axis=(0, 1)) > 0]
    return float(array_stats.rhat(varying, 0, 1).max()) if varying.size else 1.0
