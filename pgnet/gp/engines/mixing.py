"""Whether chains have mixed, in the quantities that a result reports."""

import numpy as np
from arviz_stats.base import array_stats

from pgnet.jit import Floats
from pgnet.mcmc.verdict import R_HAT, worst_r_hat

# Two runs with this error differ by 0.1 once in 2,500 times.
PROBABILITY_ERROR = 0.02


def probability_errors(strengths: Floats) -> Floats:
    """(edges,) Monte Carlo errors, from draws (chain, draw, edges); 0 where all draws agree."""
    present = strengths != 0
    # Means of batches are a quick, rough guide. Only errors near the limit get the careful one.
    batches = np.concatenate([part.mean(axis=1) for part in np.array_split(present, 5, axis=1)])
    share, errors = present.mean(axis=(0, 1)), batches.std(axis=0) / np.sqrt(len(batches) - 1)
    for edge in np.flatnonzero(errors > 0.5 * PROBABILITY_ERROR):
        size = array_stats.ess(present[..., edge].astype(float), method="mean")
        errors[edge] = np.sqrt(share[edge] * (1 - share[edge]) / size)
    return errors


def problem(strengths: Floats) -> str | None:
    """Why the edges' probabilities and strengths cannot be relied on yet, if they cannot."""
    error = probability_errors(strengths).max(initial=0.0)
    if error > PROBABILITY_ERROR:
        return f"the chains have not mixed, and a probability is uncertain by {error:.2f}"
    r_hat = worst_r_hat(strengths[..., (strengths != 0).mean(axis=(0, 1)) > 0.9])
    return f"the chains disagree on a strength, with R-hat {r_hat:.2f}" if r_hat > R_HAT else None
