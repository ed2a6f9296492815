"""The cones of the interior-point method for fusion norm 2, and the parts of a Newton step in them.

Each entry of b has two slacks: h + b and h - b under a height h that costs `sparsity`, or else its
distances from two limits. Each change b[t+1] - b[t] lies in a second-order cone, under a height
that costs `fusion`. The heights and all multipliers are eliminated, which leaves a system in b.
"""

from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats
from pgnet.htergm.relax.solver.problem import Penalty, Problem, add, dot, limits
from pgnet.jit import entry, hot, summing


class Point(NamedTuple):
    """An interior point, or a step from one. The first axis of each is (primal, dual)."""

    sides: Floats  # (2, 2, T, P) the two slacks, and their multipliers
    changes: Floats  # (2, T - 1, P + 1) a height, then a change; `fusion`, then its multiplier


class Costs(NamedTuple):
    """What the heights cost, and the columns that have limits instead."""

    free: Floats  # (P,) 1 where the column has a height, else 0
    sparsity: Floats  # (P,)
    fusion: float


class Curvature(NamedTuple):
    """The cones' part of the Hessian: diag(stiffness) + D' (link I - axis axis') D."""

    stiffness: Floats  # (T, P)
    link: Floats  # (T - 1,)
    axis: Floats  # (T - 1, P)
    scaling: Floats  # (T - 1, P + 1) v of Nesterov and Todd: link (2 v v' - J) primal = dual


@entry
def start(
    problem: Problem, penalty: Penalty, b: Floats, barrier: float, heft: float
) -> tuple[Point, Costs]:
    """The centred point for the given `barrier` around b, which is moved inside its limits.

    A change's barrier is `heft` times that of a slack.
    """
    low, high, cost = limits(problem, penalty)
    epochs, size = b.shape
    point = Point(np.empty((2, 2, epochs, size)), np.empty((2, epochs - 1, size + 1)))
    free, inset = np.zeros(size), min(0.1, 2 / size)
    for j in range(size):
        free[j] = cost[j] > 0 and not problem.bounded
    for t in range(epochs):
        for j in range(size):
            if free[j]:
                height = barrier / cost[j] + np.sqrt((barrier / cost[j]) ** 2 + b[t, j] ** 2)
                below, above = height + b[t, j], height - b[t, j]
            else:
                b[t, j] = min(max(b[t, j], low[j] + inset), high[j] - inset)
                below, above = b[t, j] - low[j], high[j] - b[t, j]
            point.sides[0, 0, t, j], point.sides[1, 0, t, j] = below, barrier / below
            point.sides[0, 1, t, j], point.sides[1, 1, t, j] = above, barrier / above
    for t in range(epochs - 1):
        primal, dual = point.changes[0, t], point.changes[1, t]
        half = heft * barrier / penalty.fusion / 2
        for j in range(size):
            primal[j + 1] = b[t + 1, j] - b[t, j]
        primal[0] = half + np.sqrt(half**2 + dot(primal[1:], primal[1:]))
        for j in range(size + 1):
            dual[j] = (-1 if j else 1) * penalty.fusion * primal[j] / primal[0]
    return point, Costs(free, cost, penalty.fusion)


@hot
def _hyperbolic(one: Floats, other: Floats) -> float:
    return one[0] * other[0] - dot(one[1:], other[1:])


@entry
def curvature(point: Point, costs: Costs) -> Curvature:
    """The cones' part of the Newton system at `point`."""
    sides, (_, cones, width) = point.sides, point.changes.shape
    stiffness, link = np.empty((cones + 1, width - 1)), np.empty(cones)
    axis, scaling = np.empty((cones, width - 1)), np.empty((cones, width))
    for t in range(cones + 1):
        for j in range(width - 1):
            below = sides[1, 0, t, j] / sides[0, 0, t, j]
            above = sides[1, 1, t, j] / sides[0, 1, t, j]
            both = below + above
            stiffness[t, j] = 4 * below * above / both if costs.free[j] else both
    for t in range(cones):
        primal, dual = point.changes[0, t], point.changes[1, t]
        size, dual_size = np.sqrt(_hyperbolic(primal, primal)), np.sqrt(_hyperbolic(dual, dual))
        length = np.sqrt(2 + 2 * dot(primal, dual) / (size * dual_size))
        link[t], scaling[t, 0] = dual_size / size, (dual[0] / dual_size + primal[0] / size) / length
        stretch = np.sqrt(2 * link[t] / (2 * scaling[t, 0] ** 2 - 1))
        for j in range(width - 1):
            scaling[t, j + 1] = (dual[j + 1] / dual_size - primal[j + 1] / size) / length
            axis[t, j] = stretch * scaling[t, j + 1]
    return Curvature(stiffness, link, axis, scaling)


@hot
def _root(v: Floats, sign: float, factor: float, x: Floats, out: Floats) -> None:
    """factor (2 v v' - J)^(sign / 2) x."""
    along = sign * dot(v[1:], x[1:])
    first, more = v[0] * x[0] + along, sign * (x[0] + along / (1 + v[0]))
    for j in range(1, len(x)):
        out[j] = factor * (x[j] + more * v[j])
    out[0] = factor * first


@entry
def aim(point: Point, bend: Curvature, barrier: float, heft: float, step: Point) -> None:
    """Turn the predicting `step` into the next one's aims for the multipliers, after Mehrotra."""
    primal, aims = point.sides[0].ravel(), step.sides[1].ravel()
    moves = step.sides[0].ravel()
    for at in range(len(aims)):
        aims[at] = (barrier - moves[at] * aims[at]) / primal[at]
    work = np.empty((3, point.changes.shape[2]))
    middle, one, other = work[0], work[1], work[2]
    for t in range(len(bend.link)):
        v, root = bend.scaling[t], np.sqrt(bend.link[t])
        _root(v, 1.0, root, point.changes[0, t], middle)
        _root(v, 1.0, root, step.changes[0, t], one)
        _root(v, -1.0, 1 / root, step.changes[1, t], other)
        # Solve middle o x = barrier e - one o other, in the cone's Jordan algebra.
        first = heft * barrier - dot(one, other)
        for j in range(1, len(one)):
            one[j] = -one[0] * other[j] - other[0] * one[j]
        one[0] = first
        one[0] = _hyperbolic(middle, one) / _hyperbolic(middle, middle)
        for j in range(1, len(one)):
            one[j] = (one[j] - one[0] * middle[j]) / middle[0]
        _root(v, 1.0, root, one, step.changes[1, t])


@entry
def right_side(point: Point, costs: Costs, bend: Curvature, step: Point, force: Floats) -> Floats:
    """(T, P) the Newton system's right side, for the loss's pull and the aims in `step`."""
    sides, right = point.sides, np.empty_like(force)
    for t in range(len(right)):
        for j in range(right.shape[1]):
            below = sides[1, 0, t, j] * sides[0, 1, t, j]
            above = sides[1, 1, t, j] * sides[0, 0, t, j]
            one, other = step.sides[1, 0, t, j], step.sides[1, 1, t, j]
            lean = (below - above) / (below + above) * (one + other - costs.sparsity[j])
            right[t, j] = force[t, j] + one - other - (lean if costs.free[j] else costs.sparsity[j])
    for t in range(len(bend.link)):
        v, aims = bend.scaling[t], step.changes[1, t]
        lean = 2 * v[0] * (aims[0] - costs.fusion) / (2 * v[0] ** 2 - 1)
        for sign, row in ((1.0, t + 1), (-1.0, t)):
            add(right[row], sign, aims[1:])
            add(right[row], -sign * lean, v[1:])
    return right


@entry
def complete(point: Point, costs: Costs, bend: Curvature, move: Floats, step: Point) -> float:
    """Turn the aims in `step` into the step that goes with `move`. Returns its longest length."""
    sides, out = point.sides, step.sides
    for t in range(len(move)):
        for j in range(move.shape[1]):
            below = sides[1, 0, t, j] / sides[0, 0, t, j]
            above = sides[1, 1, t, j] / sides[0, 1, t, j]
            spare = out[1, 0, t, j] + out[1, 1, t, j] - costs.sparsity[j]
            share = 1 / (below + above)
            one = (spare + 2 * above * move[t, j]) * share if costs.free[j] else move[t, j]
            other = (spare - 2 * below * move[t, j]) * share if costs.free[j] else -move[t, j]
            out[0, 0, t, j], out[0, 1, t, j] = one, other
            out[1, 0, t, j] -= below * one + sides[1, 0, t, j]
            out[1, 1, t, j] -= above * other + sides[1, 1, t, j]
    longest = _room(sides.ravel(), out.ravel())
    for t in range(len(bend.link)):
        v, link = bend.scaling[t], bend.link[t]
        primal, dual = step.changes[0, t], step.changes[1, t]
        for j in range(move.shape[1]):
            primal[j + 1] = move[t + 1, j] - move[t, j]
        spare, along = (dual[0] - costs.fusion) / link, dot(v[1:], primal[1:])
        primal[0] = (spare - 2 * v[0] * along) / (2 * v[0] ** 2 - 1)
        along, dual[0] = 2 * (v[0] * spare - along) / (2 * v[0] ** 2 - 1), 0.0
        for j in range(1, len(v)):
            dual[j] -= link * (along * v[j] + primal[j]) + point.changes[1, t, j]
        for side in range(2):
            here, onward = point.changes[side, t], step.changes[side, t]
            inside, slope = _hyperbolic(here, here), _hyperbolic(here, onward)
            closing = np.sqrt(max(slope**2 - inside * _hyperbolic(onward, onward), 0.0)) - slope
            if closing * longest > inside:
                longest = inside / closing
    return longest


@hot
def _room(values: Floats, moves: Floats) -> float:
    """The longest multiple of the moves, up to 2, that keeps the values positive."""
    longest = 2.0
    for at in range(len(values)):
        if values[at] + longest * moves[at] < 0:
            longest = -values[at] / moves[at]
    return longest


@summing
def _products(here: Floats, onward: Floats, length: float) -> float:
    """The sum of primal times dual in here + length * onward, both (2, entries)."""
    total = 0.0
    for at in range(here.shape[1]):
        total += (here[0, at] + length * onward[0, at]) * (here[1, at] + length * onward[1, at])
    return total


@entry
def slack(point: Point, step: Point, length: float) -> float:
    """The sum of primal times dual over all cones, at point + length * step."""
    sides = _products(point.sides.reshape(2, -1), step.sides.reshape(2, -1), length)
    return sides + _products(point.changes.reshape(2, -1), step.changes.reshape(2, -1), length)


@entry
def advance(point: Point, step: Point, length: float) -> None:
    """Add length * step to the point, and clear the step for the next."""
    add(point.sides.ravel(), length, step.sides.ravel())
    add(point.changes.ravel(), length, step.changes.ravel())
    step.sides.ravel().fill(0.0)
    step.changes.ravel().fill(0.0)
