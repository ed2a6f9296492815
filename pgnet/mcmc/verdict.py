"""What "converged" means, for every sampler: small Monte Carlo errors, and chains that agree."""

from collections.abc import Mapping

import numpy as np
from arviz_stats.base import array_stats

from pgnet.arrays import Floats

type Arrays = Mapping[str, np.ndarray]

# Two runs with this Monte Carlo error differ by more than 0.1 about once in 50 times.
PROBABILITY_ERROR = 0.03
R_HAT = 1.05
# For the statistics in which samplers count failed moves: the most that is allowed, and the moves.
_FAILURES = {"diverging": (0.01, "paths diverged"), "undone": (0.8, "sweeps ended unstable")}
_CAREFUL_ERRORS = 2000  # ArviZ takes one quantity at a time, so only the least settled go to it


def monte_carlo_errors(block_means: np.ndarray) -> Floats:
    """The standard error of each probability, from its means (chain, block, ...) over blocks.

    The probabilities that vary most between blocks get ArviZ's `mcse`, which allows for
    autocorrelation and for chains that differ. For the others the blocks count as independent.
    """
    means = block_means.reshape(*block_means.shape[:2], -1)
    errors = means.std(axis=(0, 1)).astype(float) / np.sqrt(means.shape[0] * means.shape[1] - 1)
    unsettled = np.argsort(-errors)[:_CAREFUL_ERRORS]
    unsettled = unsettled[errors[unsettled] > 0.01 * PROBABILITY_ERROR]
    if len(unsettled):
        errors[unsettled] = array_stats.mcse(means[..., unsettled].astype(float), 0, 1)
    return errors.reshape(block_means.shape[2:])


def worst_r_hat(draws: np.ndarray) -> float:
    """The largest R-hat in draws (chain, draw, ...), and infinity if any draw is not finite.

    A quantity that never varies has no R-hat, and raises no alarm.
    """
    if not np.isfinite(draws).all():
        return np.inf
    flat = draws.reshape(*draws.shape[:2], -1)
    varying = flat[..., (flat != flat[0, 0]).any(axis=(0, 1))].astype(float)
    if not varying.size:
        return 1.0
    with np.errstate(all="ignore"):  # chains that are each stuck give infinity
        return float(np.nanmax(array_stats.rhat(varying, 0, 1), initial=1.0))


def problem(errors: Floats, watched: Arrays, statistics: Arrays | None = None) -> str | None:
    """Why a sample cannot be relied on, or None if it has converged.

    Args:
        errors: The Monte Carlo error of each probability that the result reports.
        watched: Draws (chain, draw, ...) on which the chains must agree, by their names in prose.
        statistics: The sampler's own (chain, draw), which may count its failed moves.
    """
    if not (error := errors.max(initial=0.0)) <= PROBABILITY_ERROR:
        return f"the chains have not mixed, and a probability is uncertain by {error:.2f}"
    for name, draws in watched.items():
        if (r_hat := worst_r_hat(draws)) > R_HAT:
            return f"the chains disagree on {name}, with R-hat {r_hat:.2f}"
    for name, (limit, moves) in _FAILURES.items():
        if (share := np.mean((statistics or {}).get(name, 0.0))) > limit:
            return f"{share:.0%} of the sampler's {moves}"
    return None
