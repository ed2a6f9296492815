"""The one rule by which terms are chosen: the likeliest model wins, by prior times evidence.

A term's *evidence* is its log Bayes factor: the log marginal likelihood with it, less that without.
Where a term has an unknown size or place, the factor is averaged over those, so that looking in
many places is paid for.
"""

import numpy as np
from scipy import special

from pgnet.arrays import Floats

LOG_PRIOR_ODDS = np.log(0.05)  # of any one term, against none
_MOST_NODES = 25  # whose evidence adds up in full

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


def node_weight(nodes: int) -> float:
    """How much each of so many `nodes` counts. Hundreds would make the stand-in's flaws certain."""
    return min(_MOST_NODES / nodes, 1.0)


def of_regression(scores: Floats) -> float:
    """The evidence for a term from its `scores` (P, columns), standard normal if it is absent."""
    squares, columns = (scores**2).sum(axis=1), scores.shape[1]
    each = 0.5 * (squares * _SIZES / (1 + _SIZES) - columns * np.log1p(_SIZES))
    mixed = np.logaddexp(np.log(_SHARES) + each, np.log1p(-_SHARES))
    return averaged(node_weight(len(scores)) * mixed.sum(axis=-1))
