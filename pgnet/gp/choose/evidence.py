"""The one rule by which terms are chosen: the likeliest model wins, by prior times evidence.

A term's *evidence* is its log Bayes factor: the log marginal likelihood with it, less that without.
Where a term has an unknown size or place, the factor is averaged over those, so that looking in
many places is paid for.
"""

import numpy as np
from scipy import special

from pgnet.jit import Floats

LOG_PRIOR_ODDS = np.log(0.05)  # of any one term, against none

# The prior on a regression term: the share of nodes that it moves, and the variance of its
# coefficients in units of their squared standard errors (Zellner's g).
_SHARES = np.array([0.1, 0.5, 0.99])[:, None, None]
_SIZES = np.array([3.0, 10.0, 30.0, 100.0, 1e3, 1e4])[:, None]


def favours(evidence: float, log_prior_odds: float = LOG_PRIOR_ODDS) -> bool:
    """Whether the model with a term is likelier than the model without it."""
    return bool(evidence + log_prior_odds > 0)


def averaged(evidence: Floats | list[float]) -> float:
    """The evidence for a term whose equally likely forms each have the given `evidence`."""
    return float(special.logsumexp(evidence) - np.log(np.size(evidence)))


def of_regression(scores: Floats) -> float:
    """The evidence for a term from its `scores` (P, columns), standard normal if it is absent."""
    squares, columns = (scores**2).sum(axis=1), scores.shape[1]
    each = 0.5 * (squares * _SIZES / (1 + _SIZES) - columns * np.log1p(_SIZES))
    return averaged(np.logaddexp(np.log(_SHARES) + each, np.log1p(-_SHARES)).sum(axis=-1))
