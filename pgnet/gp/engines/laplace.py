"""Chains over graphs on a Gaussian stand-in for the likelihood, for tables too large for more."""

import itertools

import numpy as np
from scipy import linalg, special

from pgnet.gp.engines.curvature import is_costly
from pgnet.gp.engines.draws import AIM, Draws, Request, run_chains
from pgnet.gp.engines.gaussian import Gaussian, approximate
from pgnet.gp.engines.mode import find_mode
from pgnet.gp.engines.quadratic import QuadraticChain
from pgnet.gp.model.kernel.graph_prior import GraphPrior
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.statement import Model
from pgnet.mcmc.loop import Block, Schedule
from pgnet.parallel import Workers

_MARGIN = 1.01  # a draw must stay stable with its coupling this much stronger
_WEAKENING = 0.98


def sample(model: Model, request: Request, workers: Workers) -> Draws:
    """Draws under the Laplace approximation, with unstable ones weakened until they settle."""
    objective = Objective(model)
    space = objective.space
    if not is_costly(objective):
        mode = find_mode(objective, workers.progress)
        gaussian = approximate(objective, mode, workers.progress)
        found = _draws(space, gaussian, model.graph_prior, request, workers)
        return found._replace(problem=found.problem or mode.problem)

    from pgnet.gp.engines.screen import screen  # importing it compiles a search

    screened = screen(model, workers.progress)
    request = request.within_memory(space.size)
    found = _draws(screened.space, screened.gaussian, screened.prior, request, workers)
    theta = np.zeros((*found.theta.shape[:2], space.size + 1))
    theta[..., np.append(screened.links, np.arange(space.links, space.size + 1))] = found.theta
    odds, errors = np.zeros((2, space.links))
    odds[: len(model.pairs)] = screened.log_odds(found.probability)
    probability = special.expit(odds)
    odds[screened.links], probability[screened.links] = found.log_odds, found.probability
    errors[screened.links] = found.errors
    edges = probability[: len(model.pairs)]
    return Draws(space, theta, probability, odds, 0 * edges, found.problem, errors)


def _draws(
    space: ParameterSpace, gaussian: Gaussian, prior: GraphPrior, request: Request, workers: Workers
) -> Draws:
    chains = [_Chain(space, gaussian, prior, rng) for rng in request.generators()]
    found = run_chains(space, chains, Schedule(request.draws, aim=AIM), workers)[0]
    count = len(space.model.pairs)
    for theta in itertools.chain(*found.theta):
        factor = _WEAKENING
        while theta[:count].any() and not space.is_stable(theta, _MARGIN):
            theta[:count] *= factor
            factor **= 1.5  # so even a wild draw ends in a few dozen steps
    return found


class _Chain(QuadraticChain):
    """Gibbs sweeps over the links. The other parameters are drawn given those."""

    def __init__(
        self, space: ParameterSpace, gaussian: Gaussian, prior: GraphPrior, rng: np.random.Generator
    ) -> None:
        super().__init__(*gaussian.in_links(space), prior, rng)
        self._space, self._gaussian = space, gaussian

    def advance(self, draws: int, thinning: int) -> Block:
        space, gaussian = self._space, self._gaussian
        probabilities, found = super().advance(draws, thinning)
        links = found["links"] / space.width
        white = self.rng.standard_normal((space.size - space.links, draws))
        others = linalg.solve_triangular(gaussian.spread, white, "T", lower=True).T
        others += gaussian.z[space.links :] - (links - gaussian.z[: space.links]) @ gaussian.drag.T
        theta = [space.theta(space.split(z)) for z in np.hstack([links, others])]
        return Block(probabilities, {"theta": np.array(theta)})
