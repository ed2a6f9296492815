"""A Markov chain over graphs and parameters, on the exact likelihood.

One gradient covers every absent edge. With the Fisher information it gives a quadratic model, in
which a Gibbs sweep over a block of edges proposes several insertions and deletions at once. The
exact likelihood then accepts or rejects them. Hamiltonian steps move all that is not 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pgnet.gp.engines.kernel.cholesky import dot, factorise, solve, solve_lower, solve_upper
from pgnet.gp.model.kernel.coordinates import DECAY, RATE, Chart
from pgnet.gp.model.kernel.density import Surface, height
from pgnet.gp.model.kernel.graph_prior import (
    FLIP,
    REPLAY,
    Spikes,
    draw_slab,
    log_prior,
    log_slab,
    sweep,
)
from pgnet.jit import Floats, Ints, entry, kernel, runtime

# The columns of the statistics. The last two compare true and modelled curvature along proposals.
STATISTICS = ("loglik", "lp", "acceptance_rate", "n_steps", "jumps", "jumps_taken", "bent", "model")
LOGLIK, LP, ACCEPTANCE, STEPS, JUMPS, TAKEN, BENT, MODELLED = range(8)

_DURATION = 2.2  # of a Hamiltonian path on average, in standard deviations
_MOST_STEPS = 30
_FEWEST_BLOCKS, _MOST_BLOCKS = 4, 40  # for each Hamiltonian path
_SLAB_PRECISION = 15.0
_NODE_RIDGE = 10.0  # keeps a jump's shear from following the bent ridges of the nodes' parameters


class Walk(NamedTuple):
    """The target and the tuning."""

    surface: Any  # the fields of a Surface
    spikes: Any  # the fields of a Spikes
    precision: Floats  # of the normal prior on the coordinates after the strengths
    curvature: Floats  # of the log-likelihood in all coordinates, roughly
    step: float
    block: int
    eager: bool  # whether to take any clear rise, which helps to find the bulk but is not valid


class _Rest(NamedTuple):
    """The coordinates outside a block that are free to move."""

    moving: Ints
    factor: Floats  # L, of their curvature
    ties: Floats  # (block, moving) L^-1 times the curvature between the two


class _Point(NamedTuple):
    theta: Floats
    loglik: float
    slope: Floats
    lp: float


@kernel
def _weigh(walk: Walk, theta: Floats, loglik: float, slope: Floats, slab: Floats) -> _Point:
    spikes = Spikes(*walk.spikes)
    lp, rest = loglik + log_prior(theta, spikes, slab), theta[len(spikes.odds) : -1]
    for at in range(len(rest)):
        lp -= 0.5 * rest[at] * dot(walk.precision[at], rest, len(rest))
    return _Point(theta, loglik, slope, lp)


@kernel
def _visit(walk: Walk, theta: Floats, slab: Floats) -> _Point:
    loglik, slope = height(walk.surface, theta)
    return _weigh(walk, theta, loglik, slope, slab)


@kernel
def _chance(walk: Walk, rise: float, correction: float) -> float:
    if walk.eager and rise > 3.0:
        return 1.0
    return math.exp(min(rise + correction, 0.0)) if math.isfinite(rise + correction) else 0.0


@kernel
def _kick(walk: Walk, push: Floats, point: _Point, slab: Floats, moving: Ints, size: float) -> None:
    edges = len(point.theta) - 1 - len(walk.precision)
    rest = point.theta[edges:-1]
    for place, at in enumerate(moving):
        if at < edges:
            prior = log_slab(point.theta[at], slab)[1]
        else:
            prior = -dot(walk.precision[at - edges], rest, len(rest))
        push[place] += size * (point.slope[at] + prior)


@kernel
def _mass(walk: Walk, theta: Floats, ridge: float) -> tuple[Ints, Floats]:
    """All coordinates but the strengths that are 0, and the Cholesky factor of their curvature.

    `ridge` is added for those that are no strengths. Both are empty if there is no such factor.
    """
    edges, size = len(theta) - 1 - len(walk.precision), 0
    moving = np.empty(len(theta), np.int64)
    for at in range(len(theta) - 1):
        if at >= edges or theta[at] != 0.0:
            moving[size], size = at, size + 1
    mass = np.empty((size, size))
    for place in range(size):
        for earlier in range(place + 1):
            one, other = moving[place], moving[earlier]
            prior = walk.precision[one - edges, other - edges] if other >= edges else 0.0
            mass[place, earlier] = walk.curvature[one, other] + prior
        mass[place, place] += _SLAB_PRECISION if moving[place] < edges else ridge
    return moving[: size if factorise(mass, size) else 0], mass


@kernel
def _slopes(walk: Walk, point: _Point, slab: Floats, block: Ints, rest: _Rest) -> Floats:
    """The slope in the block's strengths, where the rest gives way to them."""
    slopes, pull, size = point.slope.copy(), np.zeros(len(rest.moving)), len(rest.moving)
    _kick(walk, pull, point, slab, rest.moving, 1.0)
    solve_lower(rest.factor, pull, size)
    for place in range(len(block)):
        slopes[block[place]] -= dot(rest.ties[place], pull, size)
    return slopes


@kernel
def _give_way(walk: Walk, theta: Floats, block: Ints, curvature: Floats) -> _Rest:
    """The rest, which is the same before and after a jump. Fills in the block's `curvature`."""
    outside = theta.copy()
    for edge in block:
        outside[edge] = 0.0
    moving, factor = _mass(walk, outside, _NODE_RIDGE)
    size, ties = len(moving), np.empty((len(block), len(moving)))
    for place in range(len(block)):
        for other in range(size):
            ties[place, other] = walk.curvature[block[place], moving[other]]
        solve_lower(factor, ties[place], size)
        for earlier in range(place + 1):
            one, two = block[place], block[earlier]
            left = walk.curvature[one, two] - dot(ties[place], ties[earlier], size)
            curvature[one, two] = curvature[two, one] = left
    return _Rest(moving, factor, ties)


@kernel
def _jump(
    walk: Walk, point: _Point, slab: Floats, block: Ints, odds: Floats, row: Floats, rng: Any
) -> _Point:
    """Insert and delete edges of one block. The rest shifts to make up for them, by a shear."""
    theta, curvature = point.theta.copy(), np.empty((len(odds), len(odds)))
    rest, model = _give_way(walk, theta, block, curvature), (curvature, Spikes(*walk.spikes), slab)
    before = _slopes(walk, point, slab, block, rest)
    foretold, shift, changed = before.copy(), np.zeros(len(rest.moving)), False
    forth = sweep(theta, foretold, block, model, runtime(FLIP), odds, rng)
    for place in range(len(block)):
        change = theta[block[place]] - point.theta[block[place]]
        changed |= change != 0.0
        for other in range(len(shift) if change else 0):
            shift[other] -= change * rest.ties[place, other]
    if not changed:
        return point
    solve_upper(rest.factor, shift, len(shift))
    for other in range(len(shift)):
        theta[rest.moving[other]] += shift[other]

    trial, backwards = _visit(walk, theta, slab), np.empty_like(block)
    for place in range(len(block)):
        backwards[-1 - place] = block[place]
    after = _slopes(walk, trial, slab, block, rest)
    back = sweep(theta.copy(), after.copy(), backwards, model, runtime(REPLAY), point.theta, rng)
    chance = _chance(walk, trial.lp - point.lp, back - forth)
    row[JUMPS], row[TAKEN] = row[JUMPS] + 1, row[TAKEN] + chance
    if not rng.random() < chance:
        return point
    for edge in block:
        row[BENT] += (theta[edge] - point.theta[edge]) * (before[edge] - after[edge])
        row[MODELLED] += (theta[edge] - point.theta[edge]) * (before[edge] - foretold[edge])
    return trial


@kernel
def _glide(walk: Walk, point: _Point, slab: Floats, row: Floats, rng: Any) -> _Point:
    """Hamiltonian Monte Carlo on the current graph, with the curvature as its mass."""
    moving, mass = _mass(walk, point.theta, 0.0)
    size = len(moving)
    if not size:
        row[ACCEPTANCE] = 1.0
        return point

    white, push = np.empty(size), np.empty(size)
    for place in range(size):
        white[place] = rng.standard_normal()
        push[place] = dot(mass[place], white, place + 1)
    step, trial = walk.step * (0.6 + 0.8 * rng.random()), point
    for _ in range(min(math.ceil(_DURATION * (0.5 + rng.random()) / step), _MOST_STEPS)):
        _kick(walk, push, trial, slab, moving, 0.5 * step)
        speed, theta = push.copy(), trial.theta.copy()
        solve(mass, speed, size)
        for place in range(size):
            theta[moving[place]] += step * speed[place]
        trial, row[STEPS] = _visit(walk, theta, slab), row[STEPS] + 1
        if not trial.lp > point.lp - 1e3:  # unstable, or hopeless
            return point
        _kick(walk, push, trial, slab, moving, 0.5 * step)
    speed = push.copy()
    solve(mass, speed, size)
    kinetic = 0.5 * (dot(push, speed, size) - dot(white, white, size))
    row[ACCEPTANCE] = _chance(walk, trial.lp - point.lp, -kinetic)
    return trial if rng.random() < row[ACCEPTANCE] else point


@kernel
def _swap(walk: Walk, point: _Point, slab: Floats, rng: Any) -> _Point:
    """Exchange the average log rate and log decay, to cross between their two peaks."""
    chart, theta = Chart(*Surface(*walk.surface).chart), point.theta.copy()
    rates, decays, fixed = chart.slots[RATE], chart.slots[DECAY], len(theta) - 1
    if chart.order == 1 or rates[0] == decays[0] or rates[0] == fixed or decays[0] == fixed:
        return point
    gap = 0.0
    for node in range(len(rates)):
        ratio = math.log(chart.centre[DECAY, node] / chart.centre[RATE, node])
        gap += (theta[decays[node]] - theta[rates[node]] + ratio) / len(rates)
    for node in range(len(rates)):
        theta[rates[node]] = point.theta[rates[node]] + gap
        theta[decays[node]] = point.theta[decays[node]] - gap
    trial = _visit(walk, theta, slab)
    return trial if rng.random() < _chance(walk, trial.lp - point.lp, 0.0) else point


@entry
def advance(
    fields: Any, theta: Floats, free: Ints, iterations: int, rng: Any
) -> tuple[Floats, Floats, Floats]:
    """Draws of theta, their statistics, and each edge's mean log odds under the quadratic model.

    `free` lists the edges that may come and go. It is shuffled in place.
    """
    walk = Walk(*fields)
    spikes = Spikes(*walk.spikes)
    draws, rows = np.empty((iterations, len(theta))), np.zeros((iterations, len(STATISTICS)))
    point, odds = _visit(walk, theta, spikes.slabs[0]), np.zeros(len(spikes.odds))
    per_pass = -(-len(free) // walk.block)
    blocks = min(max(per_pass, _FEWEST_BLOCKS), _MOST_BLOCKS) if per_pass else 0
    for iteration, row in enumerate(rows):
        slab = draw_slab(point.theta, spikes, rng)
        point = _weigh(walk, point.theta, point.loglik, point.slope, slab)
        for number in range(blocks):
            first = number % per_pass * walk.block
            for place in range(0 if first else len(free)):
                other = int(rng.random() * (place + 1))
                free[place], free[other] = free[other], free[place]
            point = _jump(walk, point, slab, free[first : first + walk.block], odds, row, rng)
        point = _glide(walk, point, slab, row, rng)
        if rng.random() < 0.5:
            point = _swap(walk, point, slab, rng)
        row[LOGLIK], row[LP] = point.loglik, point.lp
        for at in range(len(theta)):
            draws[iteration, at] = point.theta[at]
    for edge in range(len(odds)):
        odds[edge] /= iterations * blocks / per_pass if per_pass else 1.0
    return draws, rows, odds
