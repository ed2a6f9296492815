"""The covariance of the full state at rest and at the start of a series, with gradients."""

import math
from typing import NamedTuple

from pgnet.arrays import Floats
from pgnet.gp.kalman.chain import accumulate
from pgnet.gp.kalman.drivers import COVARIANCE, shear, shear_pullback
from pgnet.gp.kalman.dynamics import Adjoint, Dynamics, integrate, prepare_pullback
from pgnet.gp.kalman.matrices import add, multiply, solve, transpose
from pgnet.gp.kalman.problem import Gradient, Problem, noise_density
from pgnet.gp.kalman.storage import copy, zeros
from pgnet.jit import hot, kernel, runtime


class Moments(NamedTuple):
    """Three (size, size) matrices."""

    driven: Floats  # the stationary covariance without offsets or shear, were no node held
    stationary: Floats  # Pi
    start: Floats  # Pi minus the covariance at the start of a series


class Bars(NamedTuple):
    """Running gradients in the parts of one regime: one set of knock-outs and inhibitors."""

    adjoint: Adjoint
    top: Floats  # in Pi's top rows
    start: Floats  # in the covariance at the start of a series
    resting: Floats  # in the resting points


@hot
def _density(problem: Problem, node: int, other: int) -> float:
    """sqrt(q_i q_j), the factor on `shocks` in the density of the white noise."""
    return noise_density(math.sqrt(problem.rate[node] * problem.rate[other]), problem.order)


@hot
def _shock(problem: Problem, node: int, other: int) -> float:
    given = max(node, other) < len(problem.shocks)
    return problem.shocks[node, other] if given else 1.0 * (node == other)


@hot
def _still(matrix: Floats, held: Floats) -> None:
    """Clear the rows and columns of the nodes that are held."""
    for node in range(len(held)):
        for index in range(0 if math.isnan(held[node]) else matrix.shape[1]):
            matrix[node, index] = matrix[min(index, len(matrix) - 1), node] = 0.0


@kernel
def _through_mass(matrix: Floats, dynamics: Dynamics, transposed: int) -> Floats:
    """M^-1 X M^-T for a symmetric X = `matrix`, which becomes M^-1 X; or the same with M^T."""
    size = len(matrix)
    both = zeros(size, size)
    solve(dynamics.mass, matrix, transposed)
    transpose(both, matrix, size, size)
    solve(dynamics.mass, both, transposed)
    return both


@kernel
def _driving(problem: Problem, dynamics: Dynamics) -> Floats:
    """Q (size, size), the density of the white noise. At order 1 it enters x through M^-1."""
    nodes, size = dynamics.shape.nodes, dynamics.shape.size
    last, source = (problem.order - 1) * nodes, zeros(size, size)
    for node in range(nodes):
        for other in range(nodes):
            shock = _shock(problem, node, other)
            source[last + node, last + other] = shock * _density(problem, node, other)
    if problem.order == 1 and len(dynamics.mass):
        return _through_mass(source, dynamics, runtime(0))
    return source


@kernel
def moments(problem: Problem, dynamics: Dynamics, held: Floats) -> Moments:
    """Solve A Pi + Pi A^T + Q = 0.

    With `start_cov`, x starts independent of the driving noise. Hidden drivers start at rest.
    """
    nodes, size = dynamics.shape.nodes, dynamics.shape.size
    offsets, stationary, start = problem.order * nodes, zeros(size, size), zeros(size, size)
    driven = integrate(_driving(problem, dynamics), dynamics, False)
    copy(stationary, driven)
    _still(stationary, held)
    for node in range(len(problem.offset)):
        for row in (node, offsets + node):
            for column in (node, offsets + node):
                stationary[row, column] += problem.offset[node]
    for node in range(len(problem.start_cov)):
        for index in range(size):
            given = problem.start_cov[node, index] if index < len(problem.start_cov) else 0.0
            start[node, index] = start[index, node] = driven[node, index] - given
    shear(stationary, problem.drivers, runtime(COVARIANCE))
    shear(start, problem.drivers, runtime(COVARIANCE))
    return Moments(driven, stationary, start)


@kernel
def moments_pullback(
    gradient: Gradient, bars: Bars, problem: Problem, law: Moments, dynamics: Dynamics, held: Floats
) -> Floats:
    """Add to `gradient`, from those in Pi's top rows, the starting covariance and the ladder.

    The gradient in this K is returned.
    """
    adjoint, top_bar, start_bar, _ = bars
    shape = dynamics.shape
    nodes, size = shape.nodes, shape.size
    last, offsets = (problem.order - 1) * nodes, problem.order * nodes
    started, kind = len(problem.start_cov), runtime(COVARIANCE)
    shear_pullback(gradient.drivers, top_bar, law.stationary, problem.drivers, kind, 1.0)
    shear_pullback(gradient.drivers, start_bar, law.start, problem.drivers, kind, -1.0)
    for node in range(len(problem.offset)):
        gradient.offset[node] += top_bar[node, node] + top_bar[node, offsets + node]
    for node in range(started):
        for index in range(size):
            top_bar[node, index] -= start_bar[node, index] * (1.0 if index < started else 2.0)
        for other in range(started):
            gradient.start_cov[node, other] += start_bar[node, other]
    _still(top_bar, held)

    source = zeros(size, size)
    transpose(source, top_bar, nodes, size)
    add(source, top_bar, 1.0)
    twice = integrate(source, dynamics, True)  # twice the gradient in Q
    drift_bar = zeros(shape.rows, size)
    accumulate(drift_bar, twice, law.driven, 1.0, shape)
    stiffness_bar = prepare_pullback(adjoint, drift_bar, dynamics)
    if problem.order == 1 and len(dynamics.mass):
        half, twice = twice, _through_mass(twice, dynamics, runtime(1))
        multiply(adjoint.mass, half[:nodes], _driving(problem, dynamics)[:nodes], nodes, 1.0, -1.0)
    for node in range(nodes):
        gradient.rate[node] += adjoint.rate[node]
        for other in range(nodes):
            shock_bar = 0.5 * twice[last + node, last + other] * _density(problem, node, other)
            if max(node, other) < len(problem.shocks):
                gradient.shocks[node, other] += shock_bar
            share = shock_bar * _shock(problem, node, other)
            gradient.rate[node] += share * (2 * problem.order - 1) / problem.rate[node]
    return stiffness_bar
