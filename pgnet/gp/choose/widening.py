"""By how much the evidence on edges is noisier than the model claims, from the misfit that is left.

Enough data make any misfit certain, and it then shows as small edges of probability 1. Raising the
likelihood to the power 1 / widening is the same as letting each absent edge be narrowly spread
around 0. Three measures each give a widening, and the largest holds.
"""

import numpy as np
from scipy import special

from pgnet.gp.choose import evidence
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.sketch import Sketch
from pgnet.gp.model import priors
from pgnet.gp.model.kernel.graph_prior import LOG_NEGATIVE, LOG_POSITIVE, LOG_WEIGHT, SIZE, WIDTH
from pgnet.jit import Floats

_WIDENINGS = np.append(1.0, 2 ** (np.arange(2, 41) / 4))  # that are tried: 1, and 1.4 to 1,024
_SHARES = np.array([0.02, 0.08, 0.2, 0.35, 0.5])[:, None, None]  # of pairs that are edges
_SHORTEST_BLOCK = 10  # rows
_LAGS = 2


def _likeliest(logliks: Floats, log_prior_odds: float = evidence.LOG_PRIOR_ODDS) -> float:
    """The posterior median, from the log-likelihoods of 1 and of the first few other widenings."""
    prior = log_prior_odds + special.log_softmax(-0.5 * np.log(_WIDENINGS[1 : len(logliks)]))
    posterior = special.softmax(np.append(0.0, prior) + logliks)
    return float(_WIDENINGS[np.argmax(posterior.cumsum() >= 0.5)])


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
    return _likeliest(-0.5 * dof * (np.log(_WIDENINGS) + ratio / _WIDENINGS))


def from_absent_edges(sketch: Sketch) -> float:
    """The variance of the absent edges' estimates, over that in theory (Efron's empirical null).

    Each pair's estimate is normal around 0, or around a strength from the prior on edges.
    """
    fit, count = sketch.fit, len(sketch.model.pairs)
    changes, variances = sketch.neighbours.changes[:count], sketch.neighbours.variances[:count]
    signs = np.sign(np.where(fit.graph[:count], fit.x[:count], fit.gradient[:count]))
    estimates = signs * np.sqrt(2 * abs(changes) * variances)
    slabs = priors.edge_slabs(sketch.model.directed)
    strongest = np.sort(abs(estimates))[-(len(sketch.model.data.nodes) // 2) :].mean()
    widest = limits.WIDEST_LEAK * max(strongest, np.hypot(slabs[:, SIZE], slabs[:, WIDTH]).min())
    tried = _WIDENINGS[widest**2 / np.median(variances) >= _WIDENINGS]
    if len(tried) <= 1:
        return 1.0
    variances = tried[:, None] * variances

    absent, by_slab = np.log1p(-_SHARES) + _log_normal(estimates, variances), []
    for slab in slabs:
        spread = variances + slab[WIDTH] ** 2
        above = slab[LOG_POSITIVE] + _log_normal(estimates - slab[SIZE], spread)
        below = slab[LOG_NEGATIVE] + _log_normal(estimates + slab[SIZE], spread)
        each = np.logaddexp(absent, np.log(_SHARES) + np.logaddexp(above, below))
        by_slab.append(slab[LOG_WEIGHT] + each.sum(axis=-1))
    return _likeliest(special.logsumexp(by_slab, axis=(0, 1)), limits.LEAK_LOG_ODDS)


def _log_normal(values: Floats, variances: Floats) -> Floats:
    return -0.5 * (values**2 / variances + np.log(variances))
