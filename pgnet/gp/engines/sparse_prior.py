"""Which strengths are not zero, given a Gaussian likelihood: expectation propagation.

Under the prior each strength is exactly 0, or else normal around +size or -size with a standard
deviation of half that. The share of edges, their size and the share of positive ones are unknown,
and are summed out on a grid.
"""

import numpy as np
from scipy import linalg, special

from pgnet.jit import Floats

DENSITY = (0.5, 2.0)  # the share of edges has this Beta prior, with mean 0.2
SIZES = np.geomspace(0.15, 0.45, 4)
POSITIVE_SHARES, POSITIVE_WEIGHTS = np.array([0.03, 0.5, 0.97]), np.array([0.1, 0.7, 0.2])

# The axes of every array below are: share of edges, share of positive ones, size, sign, edge.
_SHARE_LOGITS = np.linspace(-9.0, 3.0, 17).reshape(-1, 1, 1, 1, 1)
_PRESENT, _ABSENT = special.log_expit(_SHARE_LOGITS), special.log_expit(-_SHARE_LOGITS)
_SIGNS = np.log([POSITIVE_SHARES, 1 - POSITIVE_SHARES]).T.reshape(3, 1, 2, 1)
_CENTRES = np.outer(SIZES, [1.0, -1.0])[:, :, None]
_LOG_PRIOR = (
    DENSITY[0] * _PRESENT + DENSITY[1] * _ABSENT + np.log(POSITIVE_WEIGHTS).reshape(3, 1, 1, 1)
)

_DAMPING = 0.5
_SWEEPS = 25


def log_odds(precision: Floats, shift: Floats) -> Floats:
    """Posterior log odds (edges,) for strengths with likelihood exp(shift w - w precision w/2)."""
    # Each edge's prior is stood in for by a Gaussian site, at first a vague one.
    site_precision, site_shift = np.full(len(shift), 25.0), np.zeros(len(shift))
    for _ in range(_SWEEPS):
        factor = linalg.cholesky(precision + np.diag(site_precision), lower=True)
        root = linalg.lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        variance = np.einsum("ij,ij->j", root, root)
        mean = (root @ (shift + site_shift)) @ root
        # What the data say about each strength, with the prior applied to all the others.
        own_precision = np.maximum(1 / variance - site_precision, 0.0)
        own_shift = mean / variance - site_shift
        odds, mean, variance = _independent(own_precision, own_shift)
        wanted = np.clip(1 / variance - own_precision, 1.0, 1e3 * own_precision + 1e3)
        site_shift += _DAMPING * (mean * (wanted + own_precision) - own_shift - site_shift)
        site_precision += _DAMPING * (wanted - site_precision)
    return odds


def _independent(precision: Floats, shift: Floats) -> tuple[Floats, Floats, Floats]:
    """The exact log odds, means and variances, where the likelihood has a diagonal precision."""
    prior_precision = (2 / _CENTRES) ** 2
    variance = 1 / (precision + prior_precision)
    mean = variance * (shift + prior_precision * _CENTRES)
    factor = mean**2 / variance - prior_precision * _CENTRES**2 + np.log(variance * prior_precision)
    signed = _SIGNS + 0.5 * factor
    edge = np.logaddexp(signed[..., :1, :], signed[..., 1:, :])
    either = np.logaddexp(_PRESENT + edge, _ABSENT)
    grid = special.log_softmax(_LOG_PRIOR + either.sum(axis=-1, keepdims=True), axis=None) - either
    with_edge = special.logsumexp(special.logsumexp(grid + _PRESENT, axis=0) + signed, axis=0)
    without = special.logsumexp(grid + _ABSENT, axis=(0, 1, 2, 3))

    weights = np.exp(with_edge)
    centre = (weights * mean).sum(axis=(0, 1))
    spread = (weights * (variance + (mean - centre) ** 2)).sum(axis=(0, 1))
    spread += np.exp(without) * centre**2
    return special.logsumexp(with_edge, axis=(0, 1)) - without, centre, np.maximum(spread, 1e-300)
