"""Chains over graphs on a Gaussian stand-in for the likelihood, for tables too large for more."""

import itertools

import numpy as np
from scipy import linalg

from pgnet.gp.engines.draws import AIM, Draws, Request, run_chains
from pgnet.gp.engines.gaussian import Gaussian, approximate
from pgnet.gp.engines.mode import find_mode
from pgnet.gp.engines.quadratic import QuadraticChain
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
    space, mode = objective.space, find_mode(objective, workers.progress)
    gaussian = approximate(objective, mode, workers.progress)
    chains = [_Chain(space, gaussian, rng) for rng in request.generators()]
    found = run_chains(space, chains, Schedule(request.draws, aim=AIM), workers)[0]
    for theta in itertools.chain(*found.theta):
        factor = _WEAKENING
        while theta[: len(model.pairs)].any() and not space.is_stable(theta, _MARGIN):
            theta[: len(model.pairs)] *= factor
            factor **= 1.5  # so even a wild draw ends in a few dozen steps
    return found._replace(problem=found.problem or mode.problem)


class _Chain(QuadraticChain):
    """Gibbs sweeps over the links. The other parameters are drawn given those."""

    def __init__(self, space: ParameterSpace, gaussian: Gaussian, rng: np.random.Generator) -> None:
        super().__init__(*gaussian.in_links(space), space.model.graph_prior, rng)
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
