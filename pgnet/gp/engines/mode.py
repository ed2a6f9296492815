"""The posterior mode or the maximum of the likelihood, with all candidate links present."""

from functools import partial

import numpy as np
from joblib import delayed
from scipy import special

from pgnet.arrays import Floats
from pgnet.errors import InputError
from pgnet.gp.engines.curvature import is_costly, measured_curvature, spectral_curvature
from pgnet.gp.engines.draws import Draws, both_ways, log_odds
from pgnet.gp.engines.gaussian import approximate
from pgnet.gp.engines.quadratic import QuadraticChain
from pgnet.gp.model.objective import NO_DENSITY, Objective
from pgnet.gp.model.optimise import Optimum, Tick, descend, factorise, finish, refine, threads_for
from pgnet.gp.model.statement import Model
from pgnet.progress import Progress

ITERATIONS = 2000  # of each run of the optimiser
_DRAWS = 400  # of graphs, for the probabilities
_STEPS_TO_A_ROUND, _ROUGH = 15, 0.5  # of scoring, which ends once a round gains under that
_STEP = 1e-7  # for differences, in standard errors


def estimate(model: Model, prior: bool, iterations: int, progress: Progress) -> Draws:
    """The peak, with or without the `prior`, and probabilities from Laplace's method."""
    objective = Objective(model)
    space, optimum = objective.space, find_mode(objective, progress, iterations)
    odds, graphs = np.full(space.links, np.inf), np.ones((1, space.links), bool)
    if (model.link_beliefs != 1).any():
        quadratic = approximate(objective, optimum, progress).in_links(space)
        chain = QuadraticChain(*quadratic, model.graph_prior, np.random.default_rng(0))
        probability, found = chain.settle(_DRAWS)
        odds = log_odds(probability, chain.evidence, _DRAWS)  # infinite for a required link
        graphs = found["links"] != 0
    if not prior:
        objective, factor = Objective(model, prior=False), factorise(optimum.hessian)[0]
        z = refine(objective, optimum.z, factor, iterations, 1e-7, progress.stage("Fitting", None))
        optimum = _finished(objective, z[0], iterations, progress)
    theta = objective.theta(optimum.z)
    moves = [(objective.theta(optimum.z + _STEP * axis) - theta) / _STEP for axis in optimum.axes]
    links = special.expit(odds), odds, both_ways(space, graphs)
    axes = np.reshape(moves, (-1, len(theta)))
    return Draws(space, theta[None, None], *links, optimum.problem, axes=axes)


def rough_mode(objective: Objective, progress: Progress, iterations: int = ITERATIONS) -> Floats:
    """z at the highest of the peaks that the space's starts lead to."""
    starts = objective.space.starts()
    if not np.isfinite(objective(starts[0])[0]):
        raise InputError(NO_DENSITY)
    tick = progress.stage("Fitting", None)
    climb = partial(_score, progress) if is_costly(objective) else descend
    runs = (delayed(climb)(objective, start, iterations, 1e-7, tick) for start in starts)
    return min(threads_for(objective, starts[0])(runs), key=lambda end: end[1])[0]


def find_mode(objective: Objective, progress: Progress, iterations: int = ITERATIONS) -> Optimum:
    """The polished mode, with its Hessian."""
    return _finished(objective, rough_mode(objective, progress, iterations), iterations, progress)


def _finished(objective: Objective, z: Floats, iterations: int, progress: Progress) -> Optimum:
    """`finish`, with the information in place of a Hessian that would be costly."""
    information = partial(measured_curvature, objective, progress=progress)
    return finish(objective, z, iterations, progress, information if is_costly(objective) else None)


def _score(
    progress: Progress, objective: Objective, z: Floats, iterations: int, _: float, tick: Tick
) -> tuple[Floats, float]:
    """Fisher's scoring: as `descend`, in coordinates where the information is the identity."""
    value = np.inf
    for _ in range(max(iterations // _STEPS_TO_A_ROUND, 1)):
        factor, before = factorise(spectral_curvature(objective, z, progress))[0], value
        z, value = refine(objective, z, factor, min(iterations, _STEPS_TO_A_ROUND), 1e-4, tick)
        if before - value < _ROUGH:
            break
    return z, value
