"""Approximate edge probabilities, by Laplace's method.

The likelihood of the edges' strengths, with the other parameters integrated out, is replaced by a
Gaussian, and `sparse_prior` turns that into odds. A first Gaussian, at the MAP estimate, only
picks the likely edges: a fit with every pair coupled overfits, and makes false edges look certain.
The second is taken at a fit of those edges alone.
"""

import numpy as np
from scipy import linalg

from pgnet.gp import sparse_prior
from pgnet.gp.kalman.jit import Floats
from pgnet.gp.likelihood import for_all_series
from pgnet.gp.objective import Objective
from pgnet.gp.optimise import Optimum, factorise, hessian, refine
from pgnet.progress import Progress

_LIKELY_WIDTH = 0.4  # the prior standard deviation of a likely edge's strength
# Added to the other parameters' precision, for each row. Where the data barely determine them
# (noise against strength, rate against decay) they lie on a bent ridge. A Gaussian would follow it
# in a straight line, all the way to a network without edges.
_ANCHOR_A_ROW = 0.03


def log_odds(objective: Objective, mode: Optimum, progress: Progress) -> Floats:
    """Posterior log odds (edges,) that each strength is not 0, starting from the MAP estimate."""
    space = objective.space
    count = len(space.pairs)  # the strengths stand first in z, in units of the space's width
    if not count:
        return np.zeros(0)
    flat = objective.with_edge_prior(0.0)
    curvature = mode.hessian - np.diag(objective.precision - flat.precision)
    progress.stage("Edge probabilities", None)
    likely = _odds(flat, mode.z, curvature) > 0

    sparse = objective.with_edge_prior((space.width / _LIKELY_WIDTH) ** 2)
    free = np.append(likely, np.ones(space.size - count, bool))
    z = np.zeros(space.size)

    def restricted(part: Floats) -> tuple[float, Floats]:
        z[free] = part
        value, gradient = sparse(z)
        return value, gradient[free]

    start = mode.z[free]
    while not np.isfinite(restricted(start)[0]):  # the other edges may have kept it stable
        start[: likely.sum()] *= 0.5
    factor = factorise(mode.hessian[np.ix_(free, free)])[0]
    z[free] = refine(restricted, start, factor, 300, 1e-11, lambda: None)[0]
    return _odds(flat, z, expected_curvature(flat, z, progress))


def expected_curvature(objective: Objective, z: Floats, progress: Progress) -> Floats:
    """The Fisher information at z, plus the priors' precision.

    Away from a peak the observed curvature need not be positive. The information is how the mean
    gradient at z moves with the parameters that make the data. Drawing those data from the same
    random numbers keeps the error small in directions that the data barely determine.
    """
    normal = _balanced_noise(*objective.likelihood.data.values.shape)
    white, copies = objective.likelihood.copies(normal), len(normal)

    def gradient_at_z(truth: Floats) -> tuple[float, Floats]:
        drawn = white.coloured(for_all_series(objective.values(truth)))
        return objective.on(drawn, objective.weight / copies)(z)

    prior = objective.precision.copy()
    for name in objective.own_priors:
        prior[objective.space.slices[name]] = 1.0
    return np.diag(prior) - hessian(gradient_at_z, z, progress.stage("Edge probabilities", len(z)))


def _balanced_noise(rows: int, nodes: int) -> Floats:
    """Draws (copies, rows, nodes) whose sample correlations at short lags are exactly 0.

    Orthogonal columns do that at lag 0. Copies with the signs of a Hadamard matrix along time
    cancel the next lags. Independent draws would need ten times the copies for the same accuracy.
    """
    count = -(-max(4 * nodes, 100) // rows)
    period = 4 if nodes <= 20 else 2  # large tables trade a little accuracy for time
    normal = np.random.default_rng(0).standard_normal((count * rows, nodes))
    normal = np.linalg.qr(normal).Q.reshape(count, rows, nodes) * np.sqrt(count * rows)
    signs = linalg.hadamard(period)[:, np.arange(rows) % period]
    return np.concatenate(signs[:, None, :, None] * normal)


def _odds(flat: Objective, z: Floats, curvature: Floats) -> Floats:
    """Log odds from the second-order expansion at z of an objective with no prior on edges."""
    count, width, gradient = len(flat.space.pairs), flat.space.width, flat(z)[1]
    anchor = _ANCHOR_A_ROW * len(flat.likelihood.data.times) * np.eye(len(z) - count)
    factor = factorise(curvature[count:, count:] + anchor)[0]
    cross = linalg.solve_triangular(factor, curvature[count:, :count], lower=True)
    slope = gradient[:count] - linalg.solve_triangular(factor, gradient[count:], lower=True) @ cross
    values, axes = linalg.eigh(curvature[:count, :count] - cross.T @ cross, driver="evd")
    precision = (axes * (np.abs(values) + 1e-12 * np.abs(values).max())) @ axes.T
    return sparse_prior.log_odds(precision / width**2, (precision @ z[:count] - slope) / width)
