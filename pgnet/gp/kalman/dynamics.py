"""Transitions exp(A gap) and the stationary covariance of the full state, with their gradients.

One ladder of matrices exp(A h 2^j) serves both. A gap is a short Taylor step times the rungs of
its binary digits, and a Lyapunov integral doubles its range with each rung. No eigenvectors are
taken, so A may be defective, and a long gap only multiplies matrices that shrink.
"""

import math
from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.kalman.chain import Shape, accumulate, sandwich, seal, times, times_transposed
from pgnet.gp.kalman.matrices import add, add_transposed_product, multiply, solve, transpose
from pgnet.gp.kalman.storage import blank, clear, copy, unset, zeros
from pgnet.jit import hot, kernel, runtime

# A system whose slowest mode outlasts this many rungs (a factor of 1e13) counts as unstable.
_MAX_RUNGS = 51
_TAYLOR_TERMS = 15  # full precision at |A| h = 1/2; each order needs one or two more


class Dynamics(NamedTuple):
    """What is computed once for each drift."""

    shape: Shape
    rate: Floats  # (P,)
    mass: Floats  # (P, P) M; empty without a delay, where it is the identity
    drift: Floats  # A, as `chain` stores it
    step: float  # h
    powers: Floats  # the top rows of A^k h^k / k!
    ladder: Floats  # exp(A h 2^j), up to one that has forgotten the start; empty if unstable


class Adjoint(NamedTuple):
    """Running gradients in the parts of `Dynamics`."""

    rate: Floats
    mass: Floats
    powers: Floats
    ladder: Floats


@hot
def _finish(matrix: Floats, rate: Floats, gap: float, shape: Shape) -> None:
    """Write the bands of exp(A gap), exp(-rate gap) gap^s / s!, under finished top rows."""
    nodes = shape.nodes
    clear(matrix[nodes : shape.rows])
    fade = 0.0
    for node in range(nodes):
        if node == 0 or rate[node] != rate[node - 1]:
            fade = math.exp(-rate[node] * gap)
        weight = fade
        for band in range(shape.order - 1):
            for block in range(1, shape.order - band):
                matrix[nodes + band, block * nodes + node] = weight
            weight *= gap / (band + 1)
    for offset in range(shape.order * nodes, shape.size):
        matrix[nodes, offset] = 1.0
    seal(matrix, shape)


@hot
def _finish_pullback(
    rate_bar: Floats, gradient: Floats, matrix: Floats, gap: float, shape: Shape
) -> None:
    nodes = shape.nodes
    for row in range(nodes, shape.rows):
        for block in range(nodes, shape.order * nodes, nodes):
            for node in range(nodes):
                rate_bar[node] -= gap * gradient[row, block + node] * matrix[row, block + node]


@kernel
def _drift(stiffness: Floats, mass: Floats, rate: Floats, shape: Shape) -> Floats:
    """A, for x that includes its offset b: M dx/dt = -K (x - b) + u."""
    nodes = shape.nodes
    drift = zeros(shape.rows + shape.size, shape.size)
    for node in range(nodes):
        for other in range(nodes):
            drift[node, other] = -stiffness[node, other]
            if shape.size > shape.order * nodes:
                drift[node, shape.order * nodes + other] = stiffness[node, other]
        for block in range(1, shape.order):
            drift[nodes, block * nodes + node] = -rate[node]
            if block == 1:
                drift[node, nodes + node] = 1.0
            else:
                drift[nodes + 1, (block - 1) * nodes + node] = 1.0
    solve(mass, drift, runtime(0))
    seal(drift, shape)
    return drift


@hot
def _row_norm(matrix: Floats, nodes: int) -> float:
    """The largest absolute row sum of the leading P x P block; infinite if it holds NaN."""
    largest = 0.0
    for row in range(nodes):
        total = 0.0
        for column in range(nodes):
            total += abs(matrix[row, column])
        largest = max(largest, math.inf if math.isnan(total) else total)
    return largest


@kernel
def prepare(stiffness: Floats, mass: Floats, rate: Floats, shape: Shape) -> Dynamics:
    """Build the ladder for K = `stiffness` (P, P), M = `mass` and `rate` (P,)."""
    nodes = shape.nodes
    drift = _drift(stiffness, mass, rate, shape)
    fastest, slowest = _row_norm(drift, nodes), math.inf
    for node in range(nodes if shape.order > 1 else 0):
        fastest, slowest = max(fastest, rate[node]), min(slowest, rate[node])
    step = 0.5 / fastest

    powers = unset(_TAYLOR_TERMS + shape.order, nodes, shape.size)
    ladder = unset(runtime(_MAX_RUNGS), len(drift), shape.size)
    spare = zeros(nodes, shape.size)
    clear(powers[0])
    for node in range(nodes):
        powers[0, node, node] = 1.0
    copy(ladder[0], powers[0])
    for term in range(1, len(powers)):
        times(spare, powers[term - 1], drift, shape)
        clear(powers[term])
        add(powers[term], spare, step / term)
        add(ladder[0], powers[term], 1.0)

    rungs = runtime(0)
    for rung in range(_MAX_RUNGS):
        span = step * (1 << rung)
        if rung:
            times(ladder[rung], ladder[rung - 1, :nodes], ladder[rung - 1], shape)
        _finish(ladder[rung], rate, span, shape)
        memory = _row_norm(ladder[rung], nodes)
        if not 0.0 < span < math.inf or memory > 1e100:
            break
        if memory < 1e-20 and slowest * span > 60.0:
            rungs = runtime(rung + 1)
            break
    return Dynamics(shape, rate, mass, drift, step, powers, ladder[:rungs])


@kernel
def integrate(source: Floats, dynamics: Dynamics, adjoint: bool) -> Floats:
    """The integral of exp(A t) X exp(A^T t) over t > 0; with `adjoint`, A^T stands for A.

    It solves the Lyapunov equation A Y + Y A^T + X = 0. X = `source` is overwritten.
    """
    shape, size = dynamics.shape, dynamics.shape.size
    total, half, spare = zeros(size, size), zeros(size, size), zeros(size, size)
    factor = dynamics.step
    for term in range(_TAYLOR_TERMS + 2 * shape.order):
        add(total, source, factor)
        if adjoint:
            times(half, source, dynamics.drift, shape)
        else:
            times_transposed(half, source, dynamics.drift, shape)
        transpose(spare, half, size, size)
        clear(source)
        add(source, half, dynamics.step)
        add(source, spare, dynamics.step)
        factor /= term + 2
    for rung in range(len(dynamics.ladder) - 1):
        copy(source, total)
        sandwich(source, half, spare, dynamics.ladder[rung], shape, adjoint)
        add(total, source, 1.0)
    return total


@kernel
def _flat(stack: Floats) -> Floats:
    """One row for each matrix of a stack."""
    return stack.reshape(len(stack), stack.shape[1] * stack.shape[2])


@kernel
def _compose(stages: Floats, weights: Floats, gap: float, dynamics: Dynamics) -> tuple[int, int]:
    """Top rows of exp(A gap) after each of its factors. Returns the digits and the last stage."""
    steps = min(gap / dynamics.step, float(1 << (len(dynamics.ladder) - 1)))
    digits = int(steps)
    weights[0, 0] = 1.0
    for term in range(1, len(dynamics.powers)):
        weights[0, term] = weights[0, term - 1] * (steps - digits)
    powers = _flat(dynamics.powers)
    multiply(_flat(stages), weights, powers, powers.shape[1], 0.0, 1.0)
    stage = runtime(0)
    for rung in range(len(dynamics.ladder)):
        if digits >> rung & 1:
            times(stages[stage + 1], stages[stage], dynamics.ladder[rung], dynamics.shape)
            stage += 1
    return digits, int(stage)


@kernel
def _workspace(dynamics: Dynamics) -> tuple[Floats, Floats]:
    stages = unset(len(dynamics.ladder) + 1, dynamics.shape.nodes, dynamics.shape.size)
    return stages, np.empty((1, len(dynamics.powers)))


@kernel
def transitions(gaps: Floats, dynamics: Dynamics) -> Floats:
    """exp(A gap) for each gap."""
    table = unset(len(gaps), len(dynamics.drift), dynamics.shape.size)
    stages, weights = _workspace(dynamics)
    for index in range(len(gaps)):
        copy(table[index], stages[_compose(stages, weights, gaps[index], dynamics)[1]])
        _finish(table[index], dynamics.rate, gaps[index], dynamics.shape)
    return table


@kernel
def start_adjoint(dynamics: Dynamics) -> Adjoint:
    """Zero gradients."""
    shape = dynamics.shape
    powers = blank(len(dynamics.powers), shape.nodes, shape.size)
    ladder = blank(len(dynamics.ladder), shape.rows, shape.size)
    return Adjoint(np.zeros(shape.nodes), zeros(len(dynamics.mass), shape.nodes), powers, ladder)


@kernel
def transitions_pullback(
    adjoint: Adjoint, table_bar: Floats, table: Floats, gaps: Floats, dynamics: Dynamics
) -> None:
    """Add to `adjoint` what a gradient in `transitions` implies. `table_bar` is overwritten."""
    shape = dynamics.shape
    stages, weights = _workspace(dynamics)
    for index in range(len(gaps)):
        _finish_pullback(adjoint.rate, table_bar[index], table[index], gaps[index], shape)
        digits, stage = _compose(stages, weights, gaps[index], dynamics)
        copy(stages[stage], table_bar[index, : shape.nodes])
        # Each stage, once used, makes room for the gradient in it.
        for rung in range(len(dynamics.ladder) - 1, -1, -1):
            if digits >> rung & 1:
                accumulate(adjoint.ladder[rung], stages[stage - 1], stages[stage], 1.0, shape)
                times_transposed(stages[stage - 1], stages[stage], dynamics.ladder[rung], shape)
                stage -= 1
        add_transposed_product(_flat(adjoint.powers), weights, _flat(stages)[:1], 1.0)


@kernel
def prepare_pullback(adjoint: Adjoint, drift_bar: Floats, dynamics: Dynamics) -> Floats:
    """The gradient in K (P, P), from `adjoint` and one in A. Adds those in rate and M to it."""
    shape, nodes, ladder = dynamics.shape, dynamics.shape.nodes, dynamics.ladder
    spare = zeros(nodes, shape.size)
    for rung in range(len(ladder) - 1, -1, -1):
        span = dynamics.step * (1 << rung)
        _finish_pullback(adjoint.rate, adjoint.ladder[rung], ladder[rung], span, shape)
        if rung:
            top_bar = adjoint.ladder[rung, :nodes]
            accumulate(adjoint.ladder[rung - 1], ladder[rung - 1, :nodes], top_bar, 1.0, shape)
            times_transposed(spare, top_bar, ladder[rung - 1], shape)
            add(adjoint.ladder[rung - 1], spare, 1.0)
    for term in range(len(dynamics.powers) - 1, 0, -1):
        power_bar, factor = adjoint.powers[term], dynamics.step / term
        add(power_bar, adjoint.ladder[0, :nodes], 1.0)
        accumulate(drift_bar, dynamics.powers[term - 1], power_bar, factor, shape)
        times_transposed(spare, power_bar, dynamics.drift, shape)
        add(adjoint.powers[term - 1], spare, factor)

    # A's top rows are M^-1 T. The gradient G in T is M^-T times theirs, and that in M is -G A^T.
    solve(dynamics.mass, drift_bar, runtime(1))
    top_bar = drift_bar[: len(dynamics.mass)]
    multiply(adjoint.mass, top_bar, dynamics.drift[shape.rows :], nodes, 1.0, -1.0)
    stiffness_bar = np.empty((nodes, nodes))
    for node in range(nodes):
        for other in range(nodes):
            stiffness_bar[node, other] = -drift_bar[node, other]
            if shape.size > shape.order * nodes:
                stiffness_bar[node, other] += drift_bar[node, shape.order * nodes + other]
        for block in range(1, shape.order):
            adjoint.rate[node] -= drift_bar[nodes, block * nodes + node]
    return stiffness_bar
