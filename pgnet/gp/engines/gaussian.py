"""Laplace's method for the links of a sparse network.

The likelihood of the links, with the other parameters integrated out, is replaced by a Gaussian.
A first Gaussian, at the MAP estimate, only picks the likely links: a fit with every pair coupled
overfits, and makes false edges look certain. The next is taken at a fit of those links alone. The
links stand first in z, in units of the space's width.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.quadratic import QuadraticChain
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.optimise import Optimum, factorise, hessian, refine
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.progress import Progress

_FIRST_DRAWS = 100
_REGROWTHS = 2  # rounds of fitting the likely links and picking them anew
_BEYOND_DOUBT = 25.0  # a log-likelihood ratio
_LIKELY_WIDTH = 0.4  # the prior standard deviation of a likely edge's strength
# Added to the other parameters' precision, for each row. Where the data barely determine them
# (noise against strength, rate against decay) they lie on a bent ridge. A Gaussian would follow it
# in a straight line, all the way to a network without edges.
_ANCHOR_A_ROW = 0.03


class Gaussian(NamedTuple):
    """The posterior around z, without any prior on the strengths."""

    z: Floats
    precision: Floats  # (edges, edges) with the other coordinates integrated out
    slope: Floats  # (edges,) the same, of minus the log-likelihood
    drag: Floats  # (others, edges) how the others' means fall as the strengths rise
    spread: Floats  # (others, others) the Cholesky factor of their precision

    def in_links(self, space: ParameterSpace) -> tuple[Floats, Floats]:
        """The log-likelihood's curvature in the links, and its slope where all of them are 0."""
        slope = self.precision @ self.z[: space.links] - self.slope
        return self.precision / space.width**2, slope / space.width


def approximate(objective: Objective, mode: Optimum, progress: Progress) -> Gaussian:
    """The Gaussian at a fit of the likely links, found from the MAP estimate."""
    flat, space = objective.with_link_precision(0.0), objective.space
    curvature = mode.hessian - np.diag(objective.precision - flat.precision)
    progress.stage("Edge probabilities", None)
    likely = _likely_links(flat, mode.z, curvature)

    sparse = flat.with_link_precision((space.width / _LIKELY_WIDTH) ** 2)
    if space.model.hidden or space.model.normalised:
        likely = _or_regrown(likely, sparse, mode, progress)
    z = _fit_edges(sparse, likely, mode.z, mode.hessian, 300)[0]
    curvature = expected_curvature(flat, z, progress)
    gaussian = _expand(flat, z, curvature)
    precision, slope = gaussian.precision, gaussian.slope

    # The information grows with a strength, so in a short table the Gaussian overstates the case
    # against 0. Where that could matter, widen it until it agrees with a fit without that edge.
    curvature += np.diag(sparse.precision - flat.precision)
    block = precision[np.ix_(likely, likely)] + np.diag(sparse.precision[likely])
    claims = 0.5 * z[likely] ** 2 / np.linalg.inv(block).diagonal()
    widening, value = np.ones(len(slope)), sparse(z)[0]
    for edge, claim in zip(likely, claims, strict=True):
        if 1 < claim < _BEYOND_DOUBT:
            loss = _fit_edges(sparse, likely[likely != edge], z, curvature, 8)[1] - value
            widening[edge] = np.sqrt(np.clip(loss / claim, 0.1, 1.0))
    # Each fitted number uses up a reading, as in a regression. An edge does so at both its ends.
    readings = flat.weight * flat.likelihood.data.seen.sum()
    left = max(1 - (len(z) - len(slope) + 2 * len(likely)) / readings, 0.1)
    precision *= left * np.outer(widening, widening)
    return gaussian._replace(precision=precision, slope=left * widening * slope)


def _likely_links(flat: Objective, z: Floats, curvature: Floats) -> Ints:
    """The links that are more likely than not, under the Gaussian at z."""
    quadratic = _expand(flat, z, curvature).in_links(flat.space)
    chain = QuadraticChain(*quadratic, flat.space.model.graph_prior, np.random.default_rng(0))
    return np.flatnonzero(chain.settle(_FIRST_DRAWS).probabilities > 0.5)


def _or_regrown(likely: Ints, sparse: Objective, mode: Optimum, progress: Progress) -> Ints:
    """The `likely` links, or links grown from the required ones, whichever have the better BIC.

    With every pair coupled, many weak edges can do the work of a slow hidden driver, or of the
    rows' levels. With none, those can do the edges' work. Either start may end on the lower peak.
    """
    flat, model = sparse.with_link_precision(0.0), sparse.space.model
    grown = np.flatnonzero(model.link_beliefs == 1)
    for _ in range(_REGROWTHS):
        z = _fit_edges(sparse, grown, mode.z, mode.hessian, 300)[0]
        grown = _likely_links(flat, z, expected_curvature(flat, z, progress))

    def cost(links: Ints) -> float:
        misfit = _fit_edges(sparse, links, mode.z, mode.hessian, 300)[1]
        return misfit + 0.5 * len(links) * np.log(len(model.data.times))

    return min(likely, grown, key=cost)


def _fit_edges(
    objective: Objective, edges: Ints, start: Floats, curvature: Floats, iterations: int
) -> tuple[Floats, float]:
    """The minimum and its value, with all strengths but those of `edges` at 0."""
    free = np.append(edges, np.arange(objective.space.links, len(start)))
    z = np.zeros(len(start))

    def restricted(part: Floats) -> tuple[float, Floats]:
        z[free] = part
        value, gradient = objective(z)
        return value, gradient[free]

    part = start[free]
    for _ in range(30):  # the other edges may have kept the system stable
        if np.isfinite(restricted(part)[0]):
            break
        part[: len(edges)] *= 0.5
    factor = factorise(curvature[np.ix_(free, free)])[0]
    z[free], value = refine(restricted, part, factor, iterations, 1e-11)
    return z, value


def expected_curvature(objective: Objective, z: Floats, progress: Progress) -> Floats:
    """The Fisher information at z, plus the priors' precision.

    Away from a peak the observed curvature need not be positive. The information is how the mean
    gradient at z moves with the parameters that make the data. Drawing those data from the same
    random numbers keeps the error small in directions that the data barely determine.
    """
    normal = _balanced_noise(*objective.likelihood.data.values.shape)
    white, copies = objective.likelihood.copies(normal), len(normal)

    def gradient_at_z(truth: Floats) -> tuple[float, Floats]:
        drawn = white.simulate(for_all_series(objective.values(truth)), white.data.values)
        return objective.with_likelihood(white.with_readings(drawn), objective.weight / copies)(z)

    prior = objective.precision.copy()
    for name in objective.own_priors:
        prior[objective.space.slices[name]] = 1.0
    return np.diag(prior) - hessian(gradient_at_z, z, progress.stage("Edge probabilities", len(z)))


def _balanced_noise(rows: int, nodes: int) -> Floats:
    """Draws (copies, rows, nodes) whose sample correlations at short lags are exactly 0.

    Orthogonal columns do that at lag 0. Copies with the signs of a Hadamard matrix along time
    cancel the next lags. So fewer copies serve than with independent draws.
    """
    count = -(-max(4 * nodes, 100) // rows)
    period = 4 if nodes <= 20 else 2  # large tables trade a little accuracy for time
    normal = np.random.default_rng(0).standard_normal((count * rows, nodes))
    normal = np.linalg.qr(normal).Q.reshape(count, rows, nodes) * np.sqrt(count * rows)
    signs = linalg.hadamard(period)[:, np.arange(rows) % period]
    return np.concatenate(signs[:, None, :, None] * normal)


def _expand(flat: Objective, z: Floats, curvature: Floats) -> Gaussian:
    """The Gaussian at z, for an objective without a prior on the links and its `curvature`."""
    count, gradient = flat.space.links, flat(z)[1]
    anchor = _ANCHOR_A_ROW * len(flat.likelihood.data.times) * np.eye(len(z) - count)
    factor = factorise(curvature[count:, count:] + anchor)[0]
    cross = linalg.solve_triangular(factor, curvature[count:, :count], lower=True)
    slope = gradient[:count] - linalg.solve_triangular(factor, gradient[count:], lower=True) @ cross
    values, axes = linalg.eigh(curvature[:count, :count] - cross.T @ cross, driver="evd")
    precision = (axes * (np.abs(values) + 1e-12 * np.abs(values).max())) @ axes.T
    drag = linalg.solve_triangular(factor, cross, "T", lower=True)
    return Gaussian(z, precision, slope, drag, factorise(curvature[count:, count:])[0])
