"""Laplace's method for the links of a sparse network.

The likelihood of the links, with the other parameters integrated out, is replaced by a Gaussian.
A first Gaussian, at the MAP estimate, only picks the likely links: a fit with every pair coupled
overfits, and makes false edges look certain. The next is taken at a fit of those links alone. The
links stand first in z, in units of the space's width.
"""

from typing import NamedTuple

import numpy as np
from joblib import delayed
from scipy import linalg

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.curvature import Curvature, expected_curvature, is_costly, measured_curvature
from pgnet.gp.engines.quadratic import QuadraticChain
from pgnet.gp.model.kernel.graph_prior import GraphPrior
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.optimise import Optimum, factorise, refine, threads_for
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.progress import Progress

_FIRST_DRAWS = 100
FEW_REFITS = 6  # where gradients are costly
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


class Method(NamedTuple):
    """How a Gaussian is found."""

    prior: GraphPrior
    curvature: Curvature = expected_curvature
    most_refits: float = np.inf  # of the likely links, each left out in turn


def approximate(objective: Objective, mode: Optimum, progress: Progress) -> Gaussian:
    """The Gaussian at a fit of the likely links, found from the MAP estimate."""
    flat, model = objective.with_link_precision(0.0), objective.space.model
    method = Method(model.graph_prior)
    if is_costly(objective):
        method = Method(model.graph_prior, measured_curvature, FEW_REFITS)
    curvature = mode.hessian - np.diag(objective.precision - flat.precision)
    progress.stage("Edge probabilities", None)
    likely = likely_links(flat, mode.z, curvature, method.prior)
    if model.hidden or model.normalised:
        likely = _or_regrown(likely, flat, mode, method, progress)
    return around(flat, likely, mode.z, mode.hessian, method, progress)


def around(
    flat: Objective,
    likely: Ints,
    start: Floats,
    curvature: Floats,
    method: Method,
    progress: Progress,
) -> Gaussian:
    """The Gaussian at a fit of the `likely` links, for an objective without a prior on links.

    The fit begins at `start`, where the objective has about that `curvature`.
    """
    sparse = _with_likely_width(flat)
    z = _fit_edges(sparse, likely, start, curvature, 300)[0]
    curvature = method.curvature(flat, z, progress)
    gaussian = _expand(flat, z, curvature)
    precision, slope = gaussian.precision, gaussian.slope

    # The information grows with a strength, so in a short table the Gaussian overstates the case
    # against 0. Where that could matter, widen it until it agrees with a fit without that edge.
    curvature += np.diag(sparse.precision - flat.precision)
    block = precision[np.ix_(likely, likely)] + np.diag(sparse.precision[likely])
    claims = 0.5 * z[likely] ** 2 / np.linalg.inv(block).diagonal()
    in_doubt = (claims > 1) & (claims < _BEYOND_DOUBT)
    doubtful, claims, value = likely[in_doubt], claims[in_doubt], sparse(z)[0]

    def share_of_claim(at: int) -> float:
        loss = _fit_edges(sparse, likely[likely != doubtful[at]], z, curvature, 8)[1] - value
        return float(np.clip(loss / claims[at], 0.1, 1.0))

    ranks = np.linspace(0, len(claims) - 1, int(min(len(claims), method.most_refits)))
    asked, widening = np.argsort(claims)[ranks.round().astype(int)], np.ones(len(slope))
    if len(asked):
        shares = np.array(list(threads_for(sparse, z)(map(delayed(share_of_claim), asked))))
        # The others' shares fall with the square of the strength, as those that were asked do.
        squares = z[doubtful] ** 2
        widening[doubtful] = np.exp(0.5 * squares * np.log(shares).sum() / squares[asked].sum())
        widening[doubtful[asked]] = np.sqrt(shares)
    # Each fitted number uses up a reading, as in a regression. An edge does so at both its ends.
    readings = flat.weight * flat.likelihood.data.seen.sum()
    left = max(1 - (len(z) - len(slope) + 2 * len(likely)) / readings, 0.1)
    precision *= left * np.outer(widening, widening)
    return gaussian._replace(precision=precision, slope=left * widening * slope)


def likely_links(flat: Objective, z: Floats, curvature: Floats, prior: GraphPrior) -> Ints:
    """The links that are more likely than not, under the Gaussian at z."""
    quadratic = _expand(flat, z, curvature).in_links(flat.space)
    chain = QuadraticChain(*quadratic, prior, np.random.default_rng(0))
    return np.flatnonzero(chain.settle(_FIRST_DRAWS).probabilities > 0.5)


def _with_likely_width(flat: Objective) -> Objective:
    return flat.with_link_precision((flat.space.width / _LIKELY_WIDTH) ** 2)


def _or_regrown(
    likely: Ints, flat: Objective, mode: Optimum, method: Method, progress: Progress
) -> Ints:
    """The `likely` links, or links grown from the required ones, whichever have the better BIC.

    With every pair coupled, many weak edges can do the work of a slow hidden driver, or of the
    rows' levels. With none, those can do the edges' work. Either start may end on the lower peak.
    """
    sparse, model = _with_likely_width(flat), flat.space.model
    grown = np.flatnonzero(model.link_beliefs == 1)
    for _ in range(_REGROWTHS):
        z = _fit_edges(sparse, grown, mode.z, mode.hessian, 300)[0]
        grown = likely_links(flat, z, method.curvature(flat, z, progress), method.prior)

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
