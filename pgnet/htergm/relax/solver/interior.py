"""Fusion norm 2: Mehrotra's primal-dual interior-point method, rounded to exact zeros and runs."""

import numpy as np
from scipy import special

from pgnet.arrays import Floats
from pgnet.htergm.relax.solver import cones
from pgnet.htergm.relax.solver import problem as lasso
from pgnet.htergm.relax.solver.problem import Penalty, Problem, add, dot
from pgnet.htergm.relax.solver.systems import factorise
from pgnet.jit import entry

_STEPS = 80
_BARRIER = 0.3  # at the start, for a whole epoch
_HEFT = 0.3  # a change's barrier, for each column: with less, steps jam against the cone's curve
_RIDGE = 1e-6  # damps the steps; without it Woodbury's identity loses all digits near the end


def solve(
    problem: Problem, penalty: Penalty, best: Floats, tolerance: float
) -> tuple[float, Floats, Floats]:
    """Move `best` (T, P) to the minimum.

    Returns the lower bound that certifies it, with the last margins and multipliers.
    """
    b, value, bound = best.copy(), lasso.objective(problem, penalty, best), -np.inf
    heft = max(_HEFT * b.shape[1], 1.0)
    point, costs = cones.start(problem, penalty, b, _BARRIER / b.shape[1], heft)
    step = cones.Point(np.zeros_like(point.sides), np.zeros_like(point.changes))
    degree, held = 2 * b.size + heft * (len(b) - 1), point.changes[1, :, 1:]
    for _ in range(_STEPS):
        margin = lasso.margins(problem, b)
        force, slack = lasso.pull(problem, margin), cones.slack(point, step, 0.0)
        if not slack > 1e-6 * tolerance:
            break
        if slack < 300 * tolerance * value:
            bound = max(bound, certify(problem, penalty, margin, force, held)[0])
            rounded = _rounded(problem, penalty, point, b)
            if (found := lasso.objective(problem, penalty, rounded)) < value:
                best[:], value = rounded, found
            if lasso.relative_gap(value, bound) <= tolerance:
                break

        bend, doubt = cones.curvature(point, costs), special.expit(margin)
        bend.stiffness[:] += _RIDGE
        system = factorise(problem, problem.weight * doubt * (1 - doubt), bend)
        move = system(cones.right_side(point, costs, bend, step, force))
        length = min(cones.complete(point, costs, bend, move, step), 1.0)
        centring = (cones.slack(point, step, length) / slack) ** 2
        cones.aim(point, bend, centring * slack / degree, heft, step)
        move = system(cones.right_side(point, costs, bend, step, force))
        length = min(0.98 * cones.complete(point, costs, bend, move, step), 1.0)
        cones.advance(point, step, length)
        b += length * move
    return bound, margin, held


def certify(
    problem: Problem, penalty: Penalty, margin: Floats, force: Floats, held: Floats
) -> tuple[float, Floats]:
    """The lower bound and the gains, from margins, their pull, and the changes' multipliers."""
    rest = force.copy()
    _take_up(rest, np.ascontiguousarray(held), penalty.fusion)
    gain = lasso.gains(problem, penalty, rest, 0.0)
    return lasso.lower_bound(problem, margin, gain), gain


@entry
def _take_up(force: Floats, held: Floats, fusion: float) -> None:
    for t in range(len(held)):
        share = fusion / max(np.sqrt(dot(held[t], held[t])), fusion)  # into the ball
        add(force[t], -share, held[t])
        add(force[t + 1], share, held[t])


@entry
def _rounded(problem: Problem, penalty: Penalty, point: cones.Point, b: Floats) -> Floats:
    """b on the face that the point nears: of a slack and its multiplier, the smaller is zero."""
    low, high, cost = lasso.limits(problem, penalty)
    out, opened = np.empty_like(b), 0
    for end in range(1, len(b) + 1):
        if end < len(b):
            change, held = point.changes[0, end - 1], point.changes[1, end - 1, 1:]
            if change[0] < 1 - np.sqrt(dot(held, held)) / penalty.fusion:
                continue
        for j in range(b.shape[1]):
            mean = below = above = 0.0
            for t in range(opened, end):
                mean += b[t, j] / (end - opened)
                below += point.sides[0, 0, t, j] - point.sides[1, 0, t, j]
                above += point.sides[0, 1, t, j] - point.sides[1, 1, t, j]
            if cost[j] and not problem.bounded:
                mean = 0.0 if max(below, above) < 0 else mean
            else:
                mean = low[j] if below < 0 else high[j] if above < 0 else mean
            for t in range(opened, end):
                out[t, j] = mean
        opened = end
    return out
