"""Climb to a peak by quasi-Newton steps within bounds, from a given curvature.

A small fit takes a handful of evaluations of ten microseconds each, so the whole loop is compiled.

The likelihood often peaks at no noise or at an infinite rate. In logarithms such a peak is a
plateau, slow to reach and impossible to leave. So a coordinate with a `power` moves in x, where
theta = shift + log(exp(x) - 1) / power, and the plateau becomes an ordinary bound near x = 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.kernel.cholesky import dot, factorise, solve
from pgnet.gp.model.kernel.coordinates import Coordinates, assemble
from pgnet.gp.model.kernel.density import Density, log_density
from pgnet.jit import entry, kernel

POWER, SHIFT, LOW, HIGH = range(4)  # the rows of a warp (4, coordinates)
_LEAST_RIDGE = 1e-6
_LONGEST_STEP = 1.0


class _Problem(NamedTuple):
    density: Any  # the fields of a Density
    warp: Floats
    barrier: float


@kernel
def _add_barrier(gradient: Floats, theta: Floats, where: Coordinates, weight: float) -> float:
    """weight * log det(I - coupling), for fixed decays. Its gradient is added to `gradient`."""
    found = assemble(theta, where, np)
    omega, decay = found.coupling, found.decay
    nodes, total = len(decay), 0.0
    for row in range(nodes):
        for column in range(nodes):
            omega[row, column] = (row == column) - omega[row, column]
    if not factorise(omega, nodes):
        return -math.inf
    for row in range(nodes):
        inverse = np.zeros(nodes)
        inverse[row] = weight
        solve(omega, inverse, nodes)
        total += 2.0 * weight * math.log(omega[row, row])
        for column in range(nodes):
            root = math.sqrt(decay[row] * decay[column])
            gradient[where.edges[row * nodes + column]] -= root * inverse[column]
    return total


@kernel
def unwarp(x: Floats, warp: Floats) -> Floats:
    """The coordinates theta at x, with their last 0."""
    theta = np.zeros(len(x) + 1)
    for at in range(len(x)):
        power = warp[POWER, at]
        theta[at] = warp[SHIFT, at] + math.log(math.expm1(x[at])) / power if power else x[at]
    return theta


@kernel
def _evaluate(problem: _Problem, x: Floats) -> tuple[float, Floats]:
    theta, gradient, warp = unwarp(x, problem.warp), np.zeros(len(x) + 1), problem.warp
    total = 0.0
    if problem.barrier:
        where = Coordinates(*Density(*problem.density).coordinates)
        total = _add_barrier(gradient, theta, where, problem.barrier)
        if total == -math.inf:
            return total, gradient[:-1]
    value, log_prior, slope = log_density(problem.density, theta)
    for at in range(len(x)):
        gradient[at] += slope[at]
        if warp[POWER, at]:
            gradient[at] /= -warp[POWER, at] * math.expm1(-x[at])
        if not math.isfinite(gradient[at]):
            value = -math.inf
    return total + value + log_prior, gradient[:-1]


@kernel
def _direction(
    step: Floats,
    bounds: Floats,
    slope: Floats,
    curvature: Floats,
    free: NDArray[np.bool_],
    ridge: float,
) -> bool:
    """The Newton step, with each coordinate that would pass its `bounds` (2, n) held there."""
    size = len(step)
    moving, factor, part = np.empty(size, np.int64), np.empty((size, size)), np.empty(size)
    loose = free.copy()
    for at in range(size):
        step[at] = 0.0
        loose[at] &= bounds[0, at] < 0.0 if slope[at] < 0.0 else bounds[1, at] > 0.0
    while True:
        count = 0
        for at in range(size):
            if loose[at]:
                moving[count], part[count] = at, slope[at] - dot(curvature[at], step, size)
                for earlier in range(count + 1):
                    factor[count, earlier] = curvature[at, moving[earlier]]
                factor[count, count] += ridge
                count += 1
        if not factorise(factor, count):
            return False
        solve(factor, part, count)
        inside = True
        for place in range(count):
            at = moving[place]
            step[at] = min(max(part[place], bounds[0, at]), bounds[1, at])
            loose[at] = step[at] == part[place]
            inside &= loose[at]
        if inside:
            return True
        for at in range(size):
            step[at] = 0.0 if loose[at] else step[at]


@kernel
def _learn(curvature: Floats, step: Floats, change: Floats) -> None:
    """The BFGS update for a fall of `change` in the gradient, with Powell's damping."""
    size, expected, seen = len(step), 0.0, 0.0
    pushed = np.zeros(size)
    for row in range(size):
        pushed[row] = dot(curvature[row], step, size)
        expected += pushed[row] * step[row]
        seen += change[row] * step[row]
    if not expected > 0.0:
        return
    if seen < 0.2 * expected:
        share, seen = 0.8 * expected / (expected - seen), 0.2 * expected
        for row in range(size):
            change[row] = share * change[row] + (1.0 - share) * pushed[row]
    for row in range(size):
        gained, lost = change[row] / seen, pushed[row] / expected
        for column in range(size):
            curvature[row, column] += gained * change[column] - lost * pushed[column]


@entry
def climb(
    fields: Any,
    start: tuple[Floats, float, Floats],
    listed: Ints,
    curvature: Floats,
    free: NDArray[np.bool_],
    tolerance: float,
    iterations: int,
) -> tuple[Floats, float, Floats, bool]:
    """Returns x, the value, the gradient, and whether a further step promises under `tolerance`.

    Args:
        fields: The density, the warp, and the weight of the barrier around the paper's set.
        start: x, with its value and its gradient; a value of NaN has both computed.
        listed: (n,) the coordinates that the next two cover.
        curvature: (n, n) minus the Hessian, roughly. It is improved in place.
        free: (n,) which of them may move.
    """
    problem, (x, value, gradient) = _Problem(*fields), start
    if math.isnan(value):
        value, gradient = _evaluate(problem, x)
    size, ridge, limits = len(listed), _LEAST_RIDGE, problem.warp
    step, slope, bounds = np.empty(size), np.empty(size), np.empty((2, size))
    for _ in range(iterations if math.isfinite(value) else 0):
        for place, at in enumerate(listed):
            slope[place] = gradient[at]
            bounds[0, place], bounds[1, place] = limits[LOW, at] - x[at], limits[HIGH, at] - x[at]
        ridge = max(0.01 * ridge, _LEAST_RIDGE)
        while True:
            rise, longest = 0.0, math.inf
            if _direction(step, bounds, slope, curvature, free, ridge):
                longest = 0.0
                for place in range(size):
                    rise, longest = (
                        rise + slope[place] * step[place],
                        max(longest, abs(step[place])),
                    )
            if longest <= _LONGEST_STEP and rise >= 0.0:
                break
            if ridge > 1e30:
                return x, value, gradient, False
            ridge = max(10.0 * ridge, 1e-3)
        if rise < 2.0 * tolerance:
            return x, value, gradient, True

        length, trial = 1.0, x.copy()
        while True:
            for place, at in enumerate(listed):
                trial[at] = max(x[at] + length * step[place], limits[LOW, at])
            reached, new_gradient = _evaluate(problem, trial)
            shortfall = length * rise - (reached - value)
            if shortfall <= (1.0 - 1e-3) * length * rise:
                break
            length *= max(0.5 * length * rise / shortfall, 0.1) if math.isfinite(reached) else 0.5
            if length * rise < 0.01 * tolerance:
                return x, value, gradient, False
        for place, at in enumerate(listed):
            step[place], slope[place] = length * step[place], slope[place] - new_gradient[at]
        _learn(curvature, step, slope)
        x, value, gradient = trial, reached, new_gradient
    return x, value, gradient, False
