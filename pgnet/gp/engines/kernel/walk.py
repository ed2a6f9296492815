"""A Markov chain over graphs and parameters, on the exact likelihood.

One gradient covers every absent link. With the Fisher information it gives a quadratic model, in
which a Gibbs sweep over a block of links proposes several insertions and deletions at once, or an
arrow is turned round. The exact likelihood then accepts or rejects that *jump*. Hamiltonian steps
move all that is not 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.kernel.cholesky import dot, factorise, solve, solve_lower, solve_upper
from pgnet.gp.engines.kernel.gibbs import DRAW, ODDS, REPLAY, sweep
from pgnet.gp.model.kernel import graph_prior as g
from pgnet.gp.model.kernel.coordinates import DECAY, RATE, Coordinates
from pgnet.gp.model.kernel.density import Density, log_density
from pgnet.gp.model.kernel.graph_prior import GraphPrior
from pgnet.jit import entry, kernel, runtime

# The columns of the statistics. Two more compare true and modelled curvature along the jumps.
STATISTICS = ("loglik", "lp", "acceptance_rate", "n_steps", "jumps", "jumps_taken")
LOGLIK, LP, ACCEPTANCE, STEPS, JUMPS, TAKEN, BENT, MODELLED = range(8)

_DURATION = 2.2  # of a Hamiltonian path on average, in standard deviations
_MOST_STEPS = 30
_FEWEST_BLOCKS, _MOST_BLOCKS, _REVERSALS = 4, 40, 3  # for each Hamiltonian path
_NODE_RIDGE = 10.0  # keeps a jump's shear from following the bent ridges of the nodes' parameters


class Walk(NamedTuple):
    """The target and the tuning."""

    density: Any  # the fields of a Density
    prior: Any  # the fields of a GraphPrior
    choice: Floats  # among that prior's options; it is part of the state, and moves in place
    curvature: Floats  # of the log density in all coordinates, roughly, without the links' prior
    step: float
    block: int
    eager: bool  # whether to take any clear rise, which helps to find the bulk but is not valid


class _Rest(NamedTuple):
    """The coordinates outside a block that are free to move."""

    moving: Ints
    factor: Floats  # L, the Cholesky factor of their curvature
    ties: Floats  # (block, moving) L^-1 times the curvature between the two


class _Point(NamedTuple):
    theta: Floats
    loglik: float
    slope: Floats  # of the log density, without the links' prior
    lp: float  # the log density, with it


@kernel
def _visit(walk: Walk, theta: Floats) -> _Point:
    loglik, log_prior, slope = log_density(walk.density, theta)
    log_prior += g.log_prior(theta, GraphPrior(*walk.prior), walk.choice)
    return _Point(theta, loglik, slope, loglik + log_prior)


@kernel
def _acceptance(walk: Walk, rise: float, correction: float) -> float:
    if walk.eager and rise > 3.0:
        return 1.0
    return math.exp(min(rise + correction, 0.0)) if math.isfinite(rise + correction) else 0.0


@kernel
def _kick(walk: Walk, momentum: Floats, point: _Point, moving: Ints, size: float) -> None:
    """Add `size` times the log density's gradient in the `moving` coordinates."""
    prior = GraphPrior(*walk.prior)
    for place, at in enumerate(moving):
        momentum[place] += size * point.slope[at]
        if at < len(prior.odds):
            momentum[place] += size * g.log_slab(point.theta[at], walk.choice[g.kind(prior, at)])[1]


@kernel
def _mass(walk: Walk, theta: Floats, ridge: float) -> tuple[Ints, Floats]:
    """All coordinates but the links that are 0, and the Cholesky factor of their curvature.

    `ridge` is added for those that are no links. Both are empty if there is no such factor.
    """
    prior, moving, size = GraphPrior(*walk.prior), np.empty(len(theta), np.int64), 0
    for at in range(len(theta) - 1):
        if at >= len(prior.odds) or theta[at] != 0.0:
            moving[size], size = at, size + 1
    mass = np.empty((size, size))
    for place in range(size):
        for earlier in range(place + 1):
            mass[place, earlier] = walk.curvature[moving[place], moving[earlier]]
        if moving[place] < len(prior.odds):
            slab = walk.choice[g.kind(prior, moving[place])]
            mass[place, place] += 1.5 / (slab[g.SIZE] ** 2 + slab[g.WIDTH] ** 2)
        else:
            mass[place, place] += ridge
    return moving[: size if factorise(mass, size) else 0], mass


@kernel
def _slopes(walk: Walk, point: _Point, block: Ints, rest: _Rest) -> Floats:
    """The slope in the block's links, where the rest shifts to suit them."""
    slopes, pull, size = point.slope.copy(), np.zeros(len(rest.moving)), len(rest.moving)
    _kick(walk, pull, point, rest.moving, 1.0)
    solve_lower(rest.factor, pull, size)
    for place in range(len(block)):
        slopes[block[place]] -= dot(rest.ties[place], pull, size)
    return slopes


@kernel
def _eliminate(walk: Walk, theta: Floats, block: Ints, curvature: Floats) -> _Rest:
    """Fill in the block's `curvature`, with the rest integrated out.

    The rest is the same before and after a jump.
    """
    outside = theta.copy()
    for link in block:
        outside[link] = 0.0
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
    walk: Walk, point: _Point, block: Ints, forced: int, record: Floats, row: Floats, rng: Any
) -> _Point:
    """Insert and delete links of one block, or if `forced` switch all of them.

    The rest shifts to make up for them, by a shear. The statistics in `row` are added to.
    """
    theta, curvature = point.theta.copy(), np.empty((record.shape[1], record.shape[1]))
    rest = _eliminate(walk, theta, block, curvature)
    model = curvature, GraphPrior(*walk.prior), walk.choice, forced
    before = _slopes(walk, point, block, rest)
    foretold, shift, changed = before.copy(), np.zeros(len(rest.moving)), False
    forth = sweep(theta, foretold, block, model, runtime(DRAW), record, rng)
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

    trial, backwards, old = _visit(walk, theta), block[::-1].copy(), point.theta.reshape((1, -1))
    after = _slopes(walk, trial, block, rest)
    back = sweep(theta.copy(), after.copy(), backwards, model, runtime(REPLAY), old, rng)
    chance = _acceptance(walk, trial.lp - point.lp, back - forth)
    row[JUMPS], row[TAKEN] = row[JUMPS] + 1, row[TAKEN] + chance
    if not rng.random() < chance:
        return point
    for link in block:
        row[BENT] += (theta[link] - point.theta[link]) * (before[link] - after[link])
        row[MODELLED] += (theta[link] - point.theta[link]) * (before[link] - foretold[link])
    return trial


@kernel
def _reverse(walk: Walk, point: _Point, pairs: Ints, links: int, rng: Any) -> _Point:
    """Propose to turn one arrow round, among the `pairs` (n, 2) that have just one of their two."""
    block, count = np.empty(2, np.int64), 0
    for pair in pairs:
        forward = point.theta[pair[0]] != 0.0
        if forward != (point.theta[pair[1]] != 0.0):
            count += 1
            if rng.random() * count < 1:  # in the end each has been kept with the same chance
                block[0], block[1] = pair[1 - forward], pair[0 + forward]
    if not count:
        return point
    return _jump(walk, point, block, runtime(1), np.zeros((2, links)), np.zeros(MODELLED + 1), rng)


@kernel
def _hamiltonian(walk: Walk, point: _Point, row: Floats, rng: Any) -> _Point:
    """Hamiltonian Monte Carlo on the current graph, with the curvature as its mass."""
    moving, mass = _mass(walk, point.theta, 0.0)
    size = len(moving)
    if not size:
        row[ACCEPTANCE] = 1.0
        return point

    white, momentum = np.empty(size), np.empty(size)
    for place in range(size):
        white[place] = rng.standard_normal()
        momentum[place] = dot(mass[place], white, place + 1)
    step, trial = walk.step * (0.6 + 0.8 * rng.random()), point
    for _ in range(min(math.ceil(_DURATION * (0.5 + rng.random()) / step), _MOST_STEPS)):
        _kick(walk, momentum, trial, moving, 0.5 * step)
        speed, theta = momentum.copy(), trial.theta.copy()
        solve(mass, speed, size)
        for place in range(size):
            theta[moving[place]] += step * speed[place]
        trial, row[STEPS] = _visit(walk, theta), row[STEPS] + 1
        if not trial.lp > point.lp - 1e3:  # unstable, or hopeless
            return point
        _kick(walk, momentum, trial, moving, 0.5 * step)
    speed = momentum.copy()
    solve(mass, speed, size)
    kinetic = 0.5 * (dot(momentum, speed, size) - dot(white, white, size))
    row[ACCEPTANCE] = _acceptance(walk, trial.lp - point.lp, -kinetic)
    return trial if rng.random() < row[ACCEPTANCE] else point


@kernel
def _swap(walk: Walk, point: _Point, rng: Any) -> _Point:
    """Exchange the average log rate and log decay, to cross between their two peaks."""
    where, theta = Coordinates(*Density(*walk.density).coordinates), point.theta.copy()
    rates, decays, fixed = where.slots[RATE], where.slots[DECAY], len(theta) - 1
    if where.order == 1 or rates[0] == decays[0] or rates[0] == fixed or decays[0] == fixed:
        return point
    gap = 0.0
    for node in range(len(rates)):
        ratio = math.log(where.centre[DECAY, node] / where.centre[RATE, node])
        gap += (theta[decays[node]] - theta[rates[node]] + ratio) / len(rates)
    for node in range(len(rates)):
        theta[rates[node]] = point.theta[rates[node]] + gap
        theta[decays[node]] = point.theta[decays[node]] - gap
    trial = _visit(walk, theta)
    return trial if rng.random() < _acceptance(walk, trial.lp - point.lp, 0.0) else point


@entry
def advance(
    fields: Any, theta: Floats, free: Ints, reversible: Ints, steps: int, rng: Any
) -> tuple[Floats, Floats, Floats]:
    """Draws of theta, their statistics, and each link's mean log odds under the quadratic model.

    `free` lists the links that may come and go, and `reversible` (n, 2) the pairs of them that are
    each other's reverse. The first is shuffled in place.
    """
    walk = Walk(*fields)
    prior, point = GraphPrior(*walk.prior), _visit(walk, theta)
    draws, rows = np.empty((steps, len(theta))), np.zeros((steps, MODELLED + 1))
    record, per_pass = np.zeros((2, len(prior.odds))), -(-len(free) // walk.block)
    blocks = min(max(per_pass, _FEWEST_BLOCKS), _MOST_BLOCKS) if per_pass else 0
    for step, row in enumerate(rows):
        lp = point.lp - g.log_prior(point.theta, prior, walk.choice)
        g.update_choice(point.theta, prior, walk.choice, rng)
        lp += g.log_prior(point.theta, prior, walk.choice)
        point = _Point(point.theta, point.loglik, point.slope, lp)
        for number in range(blocks):
            first = number % per_pass * walk.block
            for place in range(0 if first else len(free)):
                other = int(rng.random() * (place + 1))
                free[place], free[other] = free[other], free[place]
            block = free[first : first + walk.block]
            point = _jump(walk, point, block, runtime(0), record, row, rng)
        for _ in range(_REVERSALS):
            point = _reverse(walk, point, reversible, len(prior.odds), rng)
        point = _hamiltonian(walk, point, row, rng)
        if rng.random() < 0.5:
            point = _swap(walk, point, rng)
        row[LOGLIK], row[LP] = point.loglik, point.lp
        for at in range(len(theta)):
            draws[step, at] = point.theta[at]
    return draws, rows, record[ODDS] / (steps * blocks / per_pass if per_pass else 1.0)
