"""By how much the evidence on edges is noisier than the model claims, from the misfit that is left.

Enough data make any misfit certain, and it then shows as small edges of probability 1. Raising the
likelihood to the power 1 / widening is the same as letting each absent edge be narrowly spread
around 0. Two measures here and one in `absent_edges` each give a widening, and the largest holds.
"""

import numpy as np
from scipy import special

from pgnet.arrays import Floats
from pgnet.gp.choose import evidence
from pgnet.gp.choose.sketch import Sketch

TRIED = np.append(1.0, 2 ** (np.arange(2, 41) / 4))  # widenings: 1, and 1.4 to 1,024
_SHORTEST_BLOCK = 10  # rows
_LAGS = 2


def log_prior(count: int, log_prior_odds: float) -> Floats:
    """(count,) the log prior odds of each of the first few widenings, against none."""
    weights = -0.5 * np.log(TRIED[1:count])
    return np.append(0.0, log_prior_odds + weights - np.logaddexp.reduce(weights))


def likeliest(logliks: Floats, log_prior_odds: float = evidence.LOG_PRIOR_ODDS) -> float:
    """The posterior median, from the log-likelihoods of 1 and of the first few other widenings."""
    posterior = special.softmax(log_prior(len(logliks), log_prior_odds) + logliks)
    return float(TRIED[np.argmax(posterior.cumsum() >= 0.5)])


def from_blocks(sketch: Sketch) -> float:
    """The variance of the edges' scores over blocks of rows, over that in theory (a sandwich).

    An edge's score is about the sum of the products of its two nodes' one-step errors. It varies
    more if errors have a memory, are large in the same rows, or come from different networks.
    """
    errors, seen, _ = sketch.errors
    blocks = max(int(len(errors) / max(np.sqrt(len(errors)), _SHORTEST_BLOCK)), 1)
    pairs = np.triu_indices(errors.shape[1], 1)
    scores = np.array([(block.T @ block)[pairs] for block in np.array_split(errors, blocks)])
    ratio = (scores**2).sum() / max((1.0 * seen.T @ seen)[pairs].sum(), 1)
    return _from_mean_square(ratio, scores.size)


def from_lags(sketch: Sketch) -> float:
    """The mean square of the errors' lagged correlations, over that in theory (a portmanteau).

    No parameter can take these up. How far the table strays in such directions is the best guess
    of how far it strays in those of the edges, as with the dispersion of a quasi-likelihood.
    """
    errors, seen, series = sketch.errors
    squares, counts, pairs = 0.0, 0.0, 0
    for lag in range(1, _LAGS + 1):
        later = np.flatnonzero(series[lag:] == series[:-lag]) + lag
        squares += ((errors[later].T @ errors[later - lag]) ** 2).sum()
        counts += float(seen[later].sum(axis=1) @ seen[later - lag].sum(axis=1))
        pairs += errors.shape[1] ** 2 * bool(len(later))
    return _from_mean_square(squares / max(counts, 1), pairs)


def _from_mean_square(ratio: float, count: int) -> float:
    """The widening, from the mean square of `count` sums of products that should be standard."""
    dof = count / 2  # halved, as products of errors have heavy tails
    return likeliest(-0.5 * dof * (np.log(TRIED) + ratio / TRIED))
