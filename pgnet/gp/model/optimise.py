"""Minimise a smooth function that is infinite outside a region, and check the result."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import linalg, optimize

from pgnet.arrays import Floats
from pgnet.progress import Progress

type Function = Callable[[Floats], tuple[float, Floats]]

type Tick = Callable[[], object]  # called after each evaluation, for the progress bar

_TOLERANCE = 1e-4  # of log density that a further Newton step may still promise
_STEP = 1e-6  # in prior standard deviations, for differences of the gradient
# Curvature below this, in prior standard deviations, means that the data leave a direction open.
_FLAT = 1e-3
_THREADS_FROM = 1e-3  # seconds an evaluation; below that, threads only wait for the interpreter


class Optimum(NamedTuple):
    """Where the search ended."""

    z: Floats
    hessian: Floats
    axes: Floats  # its inverse is axes^T axes; NaN where that has no meaning
    problem: str | None  # why this is not a minimum, if it is not


def descend(
    function: Function, start: Floats, iterations: int, tolerance: float, tick: Tick = lambda: None
) -> tuple[Floats, float]:
    """L-BFGS from a point inside the region, until an iteration gains less than `tolerance`."""
    first = function(start)[0]
    lowest, best = first, start

    def fenced(z: Floats) -> tuple[float, Floats]:
        nonlocal lowest, best
        value, gradient = function(z)
        tick()
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            # The line search gives up at infinity, but backs off from a value above its start.
            return 1.0 + 0.9 * (lowest - first), np.zeros(len(z))
        if value < lowest:
            lowest, best = value, z.copy()
        return value - first, gradient

    history: list[float] = []

    def stop_when_slow(intermediate_result: optimize.OptimizeResult) -> None:
        history.append(intermediate_result.fun)
        if len(history) > 5 and history[-6] - history[-1] < 5 * tolerance:
            raise StopIteration

    if len(start) and np.isfinite(first):
        options = {"maxiter": iterations, "maxcor": 30, "maxls": 40, "ftol": 0.0, "gtol": 1e-7}
        optimize.minimize(
            fenced, start, jac=True, method="L-BFGS-B", callback=stop_when_slow, options=options
        )
    return best, lowest


def threads_for(function: Function, z: Floats) -> Parallel:
    """A pool for work that calls `function`, whose kernels release the interpreter's lock.

    The number of threads depends on the clock, but no result depends on the number of threads.
    """
    started = time.perf_counter()
    function(z)
    workers = -1 if time.perf_counter() - started > _THREADS_FROM else 1
    return Parallel(workers, prefer="threads", require="sharedmem", return_as="generator")


def hessian(function: Function, z: Floats, tick: Tick) -> Floats:
    """Forward differences of the exact gradient, or backward ones at the edge of the region."""
    gradient = function(z)[1]

    def column(index: int) -> Floats:
        for step in (_STEP, -_STEP):
            value, moved = function(z + step * (np.arange(len(z)) == index))
            if np.isfinite(value):
                break
        tick()
        return (moved - gradient) / step

    matrix = np.empty((len(z), len(z)))
    for index, values in enumerate(threads_for(function, z)(map(delayed(column), range(len(z))))):
        matrix[index] = values
    return 0.5 * (matrix + matrix.T)


def factorise(matrix: Floats) -> tuple[Floats, float]:
    """The Cholesky factor of the matrix plus a ridge that makes it positive, and that ridge."""
    ridge = 1e-6
    while True:
        try:
            return linalg.cholesky(matrix + ridge * np.eye(len(matrix)), lower=True), ridge
        except linalg.LinAlgError:
            ridge *= 10


def refine(
    function: Function,
    z: Floats,
    factor: Floats,
    iterations: int,
    tolerance: float,
    tick: Tick = lambda: None,
) -> tuple[Floats, float]:
    """`descend` in coordinates where the Hessian `factor` @ `factor`.T is the identity."""

    def whitened(move: Floats) -> tuple[float, Floats]:
        value, gradient = function(z + _solve(factor, move, "T"))
        return value, _solve(factor, gradient, "N")

    move, lowest = descend(whitened, np.zeros(len(z)), iterations, tolerance, tick)
    return z + _solve(factor, move, "T"), lowest


def finish(
    function: Function,
    z: Floats,
    iterations: int,
    progress: Progress,
    stand_in: Callable[[Floats], Floats] | None = None,
) -> Optimum:
    """Polish a rough minimum, judge it by its Newton decrement, and invert its Hessian.

    `stand_in(z)` takes the place of the Hessian, if it is given.
    """
    for _ in range(4):
        tick = progress.stage("Standard errors", len(z))
        curvature = stand_in(z) if stand_in else hessian(function, z, tick)
        (factor, ridge), value = factorise(curvature), function(z)[0]
        tick = progress.stage("Polishing", None)
        z, lowest = refine(function, z, factor, min(iterations, 200), 1e-11, tick)
        if value - lowest < _TOLERANCE:  # so the Hessian was taken at the minimum
            break

    gradient = _solve(factor, function(z)[1], "N")
    promised = max(0.5 * float(gradient @ gradient), value - lowest)
    axes = _solve(factor, np.eye(len(z)), "N")
    problem = None
    if promised >= _TOLERANCE:
        problem = f"the log density was still rising, by {promised:.2g} in the last round"
    elif ridge > 10 * _FLAT:
        problem = "the search ended on a saddle or at the edge of stability, not at a peak"
        axes[:] = np.nan
    return Optimum(z, curvature, axes, problem)


def _solve(factor: Floats, vector: Floats, transpose: str) -> Floats:
    return linalg.solve_triangular(factor, vector, transpose, lower=True, check_finite=False)
