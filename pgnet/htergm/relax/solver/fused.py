"""Fusion norm 1: proximal steps, each found by a semismooth Newton method on its dual.

A step minimises the objective plus |b - centre|^2 / (2 reach). Its dual has one variable for each
sample, here written as a margin, and b is an exact proximal map of these: so zeros and fused runs
are exact at every stage. The Newton system has one unknown for each run that is not zero.
"""

from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.htergm.relax.solver import problem as lasso
from pgnet.htergm.relax.solver.problem import Penalty, Problem, add, dot
from pgnet.htergm.relax.solver.skyline import newton_step
from pgnet.jit import entry, hot, kernel

_STEPS, _NEWTON_STEPS, _HALVINGS = 300, 30, 30
_FIRST_REACH, _LAST_REACH = 0.3, 1e11
_NEWCOMERS = 15  # columns that may join in one step, besides as many as are in use


class _Step(NamedTuple):
    """One proximal step, on the W columns of a working set."""

    columns: Floats  # (W, N)
    centre: Floats  # (W, T)
    limits: Floats  # (W, 3) as `limits` gives them
    reach: float
    fusion: float


@entry
def solve(problem: Problem, penalty: Penalty, b: Floats, tolerance: float) -> float:
    """Move b (T, P) to the minimum, and return the lower bound that certifies it."""
    low, high, cost = lasso.limits(problem, penalty)
    margin, reach, bound = lasso.margins(problem, b), _FIRST_REACH, -np.inf
    for _ in range(_STEPS):
        gain = lasso.gains(problem, penalty, lasso.pull(problem, margin), penalty.fusion)
        bound = max(bound, lasso.lower_bound(problem, margin, gain))
        if lasso.relative_gap(lasso.objective(problem, penalty, b), bound) <= tolerance:
            break
        chosen = _working_set(b, gain)
        size = len(chosen)
        columns, centre = np.empty((size, len(margin))), np.empty((size, len(b)))
        step = _Step(columns, centre, np.empty((size, 3)), reach, penalty.fusion)
        for at, j in enumerate(chosen):
            step.limits[at, 0], step.limits[at, 1], step.limits[at, 2] = low[j], high[j], cost[j]
            for d in range(len(margin)):
                columns[at, d] = problem.design[d, j]
            for t in range(len(b)):
                centre[at, t] = b[t, j]
        moved, count = _take(problem, step, margin)
        if count < _NEWTON_STEPS:
            for at, j in enumerate(chosen):
                for t in range(len(b)):
                    b[t, j] = moved[at, t]
        reach = min(reach * (6.0 if count < 4 else 2.0 if count < 10 else 0.3), _LAST_REACH)
    return bound


@kernel
def _working_set(b: Floats, gain: Floats) -> Ints:
    """The columns in use, and those of the others that have most to gain."""
    worth = gain.copy()
    for t in range(len(b)):
        for j in range(len(worth)):
            worth[j] = np.inf if b[t, j] else worth[j]
    chosen, count, used = np.empty(len(worth), np.int64), 0, 0
    while count < min(len(worth), _NEWCOMERS + 2 * used):
        best = 0
        for j in range(len(worth)):
            best = j if worth[j] > worth[best] else best
        if worth[best] <= 0:
            break
        used += worth[best] == np.inf
        chosen[count], worth[best] = best, 0.0
        count += 1
    return chosen[:count]


@kernel
def _take(problem: Problem, step: _Step, margin: Floats) -> tuple[Floats, int]:
    """The step's end (W, T), and the Newton steps that it took. It updates `margin`."""
    size = len(margin)
    b, doubt, error = np.empty_like(step.centre), np.empty(size), np.empty(size)
    trial, curvature, direction = margin.copy(), np.empty(size), np.zeros(size)
    value, slope = np.inf, 0.0
    for count in range(_NEWTON_STEPS):
        length, before = 1.0, value
        for _ in range(_HALVINGS):
            for d in range(size):
                trial[d] = margin[d] + length * direction[d]
            value, distance = _dual(problem, step, trial, b, doubt, error)
            if value <= before + 1e-4 * length * slope + 1e-13 * abs(value):
                break
            length *= 0.4
        misfit = 0.0
        for d in range(size):
            margin[d], curvature[d] = trial[d], problem.weight[d] * doubt[d] * (1 - doubt[d])
            # The curvature may be far larger where the margin is going than where it is.
            misfit += (curvature[d] if abs(error[d]) < 1 else problem.weight[d] / 4) * error[d] ** 2
        if count and misfit <= 0.2 * distance / step.reach + 1e-26:
            return b, count

        runs, ridge = _free_runs(problem.starts, step, b)
        right = np.empty(len(runs))
        for d in range(size):
            direction[d], error[d] = error[d], curvature[d] * error[d]
        for r in range(len(runs)):
            right[r] = dot(error[runs[r, 1] : runs[r, 2]], step.columns[runs[r, 0], runs[r, 1] :])
        x = newton_step(step.columns, runs, curvature, ridge, right)
        for r in range(len(runs)):
            add(direction[runs[r, 1] : runs[r, 2]], -x[r], step.columns[runs[r, 0], runs[r, 1] :])
        slope = -dot(error, direction)
    return b, _NEWTON_STEPS


@kernel
def _dual(
    problem: Problem, step: _Step, margin: Floats, b: Floats, doubt: Floats, error: Floats
) -> tuple[float, float]:
    """Minus the dual objective, and |b - centre|^2.

    Fills in b, the probability of each wrong response, and b's margins less the given ones.
    """
    starts, epochs = problem.starts, b.shape[1]
    force, aim, work = np.empty(len(margin)), np.empty(epochs), np.empty((5, 2 * epochs))
    value = distance = 0.0
    for d in range(len(margin)):
        loss, doubt[d] = lasso.logistic(margin[d])
        force[d], error[d] = problem.weight[d] * doubt[d], -margin[d]
        value -= problem.weight[d] * loss
    for j in range(len(b)):
        low, high, cost = step.limits[j, 0], step.limits[j, 1], step.limits[j, 2]
        column, path = step.columns[j], b[j]
        for t in range(epochs):
            span = slice(starts[t], starts[t + 1])
            aim[t] = step.centre[j, t] + step.reach * dot(force[span], column[span])
        _denoise(aim, step.reach * step.fusion, path, work)
        for t in range(epochs):
            shrunk = max(abs(path[t]) - step.reach * cost, 0.0)
            path[t] = min(max(shrunk if path[t] > 0 else 0.0 - shrunk, low), high)
            distance += (path[t] - step.centre[j, t]) ** 2
            value -= cost * abs(path[t]) + step.fusion * abs(path[t] - path[max(t - 1, 0)])
            if path[t]:
                add(error[starts[t] : starts[t + 1]], path[t], column[starts[t] :])
    return value + dot(force, error) - distance / (2 * step.reach), distance


@hot
def _denoise(aim: Floats, weight: float, path: Floats, work: Floats) -> None:
    """Minimise |path - aim|^2 / 2 + weight sum |path[t] - path[t-1]|, by dynamic programming.

    The slope of the best cost so far is piecewise linear in the last value. A queue holds its
    knots, with the change in the line at each. Where it is -weight and +weight bounds that value.
    """
    knots, tilts, lifts, lows, highs = work[0], work[1], work[2], work[3], work[4]
    last = len(aim) - 1
    left, right = last + 1, last
    for t in range(last + 1):
        outer, goal = weight if t else 0.0, weight if t < last else 0.0
        tilt, lift = 1.0, -aim[t] - outer
        while left <= right and tilt * knots[left] + lift < -goal:
            tilt, lift, left = tilt + tilts[left], lift + lifts[left], left + 1
        lows[t] = (-goal - lift) / tilt
        if t == last:
            break
        top_tilt, top_lift = 1.0, outer - aim[t]
        while left <= right and top_tilt * knots[right] + top_lift > goal:
            top_tilt, top_lift, right = top_tilt - tilts[right], top_lift - lifts[right], right - 1
        highs[t] = (goal - top_lift) / top_tilt
        left, right = left - 1, right + 1
        knots[left], tilts[left], lifts[left] = lows[t], tilt, lift + goal
        knots[right], tilts[right], lifts[right] = highs[t], -top_tilt, goal - top_lift
    path[last] = lows[last]
    for t in range(last - 1, -1, -1):
        path[t] = min(max(path[t + 1], lows[t]), highs[t])


@kernel
def _free_runs(starts: Ints, step: _Step, b: Floats) -> tuple[Ints, Floats]:
    """The runs of b that can move, as `newton_step` takes them, and the step's hold on each."""
    size, epochs = b.shape
    runs, ridge = np.empty((b.size, 3), np.int64), np.empty(b.size)
    opened, count = np.zeros(size, np.int64), 0
    for t in range(epochs):
        for j in range(size):
            if t + 1 == epochs or not step.fusion or b[j, t + 1] != b[j, t]:
                low, high, cost = step.limits[j, 0], step.limits[j, 1], step.limits[j, 2]
                if low < b[j, t] < high and (b[j, t] or not cost):
                    runs[count, 0], runs[count, 1] = j, starts[opened[j]]
                    runs[count, 2], ridge[count] = starts[t + 1], (t + 1 - opened[j]) / step.reach
                    count += 1
                opened[j] = t + 1
    return runs[:count], ridge[:count]
