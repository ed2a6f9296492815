"""The filter for a symmetric K with equal noise and complete rows, and its reverse pass.

K = U diag(k) U^T splits the values Y U into P independent scalar models. Each runs the recursions
of `dense` in one vector lane. With Sigma_m the covariance of mode m and a_m = Sigma_m^-1 Y_m, the
gradient in K is U G U^T, and needs no derivative of an eigenvector:

    G_mn = a_m^T (Sigma_m - Sigma_n) a_n / (2 (k_m - k_n)) = (Y_m a_n - a_m Y_n) / (2 (k_m - k_n))

Where two eigenvalues meet, G_mn is the limit a_m^T (dSigma/dk) a_n / 2.
"""

import math
from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.gp.kalman import modes
from pgnet.gp.kalman.lanes import WIDTH, Lanes, all_within, lane, load, registers, splat, store
from pgnet.gp.kalman.layout import COUNT, GAP, ROW, RUN, SERIES
from pgnet.gp.kalman.matrices import add_transposed_product, multiply
from pgnet.gp.kalman.problem import LOG_2PI, SETTLED_BACKWARD, SETTLED_FORWARD, Gradient, Problem
from pgnet.gp.kalman.storage import copy, unset, zeros
from pgnet.jit import hot, inlined, kernel, merged, runtime

# Closer than this, relative to their size, two eigenvalues take the limit. Its error grows with
# their distance, while the quotient's rounding error shrinks with it.
_CLOSE = 1e-7

# Rows of _Batch.sums, each with one entry a mode.
_SQUARES, _LOG_DET, _DECAY, _RATE, _TRACE = range(5)


class _Batch(NamedTuple):
    """WIDTH modes. Where a row holds several vectors, they stand one after the other."""

    steps: Ints
    gaps: Floats
    noise: float
    column: int  # the first of these modes in the next three arrays
    values: Floats  # (rows, P) Y U
    weighted: Floats  # (rows, P) v / s going forward, then a
    limits: Floats  # (3, rows, P) factors of the limit; no rows unless it is needed
    sums: Floats  # (5, P)
    law: Floats  # from modes.stationary
    top: Floats  # from modes.transitions, as is the next
    bands: Floats
    blocks: Ints  # (blocks + 1,) the first step of each run of steps with the same covariances
    tape: Floats  # (blocks, ...) F D, then the gain, then 1 / s
    means: Floats  # (rows, order) m before the prediction
    states: Floats  # (series, order) m going forward, r going back


@inlined
def _fetch(vectors: Lanes, matrix: Floats, row: int, first: int, count: int) -> None:
    for index in range(count):
        vectors[index] = load(matrix, row, (first + index) * WIDTH)


@inlined
def _keep(vectors: Lanes, matrix: Floats, row: int, first: int, count: int) -> None:
    for index in range(count):
        store(matrix, row, (first + index) * WIDTH, vectors[index])


@inlined
def _zero(vectors: Lanes) -> None:
    for index in range(16):
        vectors[index] = splat(0.0)


@inlined
def _fetch_transition(matrix: Lanes, batch: _Batch, gap: int, n: int) -> None:
    """F[i, j] at i * n + j. F is upper triangular, and the rest is left unset."""
    _fetch(matrix, batch.top, gap, 0, n)
    for i in range(1, n):
        for j in range(i, n):
            matrix[i * n + j] = splat(batch.bands[gap, j - i])


@inlined
def _tally(batch: _Batch, row: int, value: Lanes) -> None:
    store(batch.sums, row, batch.column, load(batch.sums, row, batch.column) + value)


@inlined
def _tally_log(batch: _Batch, value: Lanes, weight: int) -> None:
    for mode in range(WIDTH):
        batch.sums[_LOG_DET, batch.column + mode] += weight * math.log(lane(value, mode))


@hot
def _forward(batch: _Batch, n: int) -> int:
    """Filter modes of order n, a constant. Returns the number of blocks, or 0 if S is singular."""
    steps, column = batch.steps, batch.column
    transition, explained, half = registers(), registers(), registers()
    gain, mean, rest, before = registers(), registers(), registers(), registers()
    _zero(explained)
    _fetch(rest, batch.law, 0, 0, n)
    largest = rest[0] + batch.noise
    _tally_log(batch, largest, len(batch.values))
    squares, product, factors, unit = splat(0.0), splat(1.0), 0, 1.0 / largest
    step, block = runtime(0), runtime(0)
    while step < len(steps):
        count, first = steps[step, COUNT], steps[step, SERIES] >= 0
        if first:
            _zero(explained)
        _fetch_transition(transition, batch, steps[step, GAP], n)
        for i in range(n):
            before[i] = explained[i * n + i]
            for j in range(n):
                half[i * n + j] = transition[i * n + i] * explained[i * n + j]
                for k in range(i + 1, n):
                    half[i * n + j] += transition[i * n + k] * explained[k * n + j]
        for i in range(n):
            for j in range(i, n):
                explained[i * n + j] = half[i * n + j] * transition[j * n + j]
                for k in range(j + 1, n):
                    explained[i * n + j] += half[i * n + k] * transition[j * n + k]
        for i in range(n):
            mean[i] = rest[i] - explained[i]
        variance = mean[0] + batch.noise
        gain[n] = 1.0 / variance
        settled = not first
        for i in range(n):
            gain[i] = mean[i] * gain[n]
            for j in range(i, n):
                explained[i * n + j] += gain[i] * mean[j]
                explained[j * n + i] = explained[i * n + j]
            bound = SETTLED_FORWARD * load(batch.law, 3, i * WIDTH)
            settled &= all_within(explained[i * n + i] - before[i], bound)
        length = steps[step, RUN] if settled else 1
        _keep(half, batch.tape, block, 0, n * n)
        _keep(gain, batch.tape, block, n * n, n + 1)
        batch.blocks[block] = step

        # These ratios lie between 1e-15 and 1, so sixteen can share one logarithm.
        ratio = variance * unit
        if not all_within(ratio - 1.0, splat(1.0 - 1e-15)):
            return 0
        if count * length > 1:
            _tally_log(batch, ratio, count * length)
        else:
            product, factors = product * ratio, factors + 1
            if factors % 16 == 0:
                _tally_log(batch, product, runtime(1))
                product = splat(1.0)

        for member in range(count):
            if first:
                _zero(mean)
            else:
                _fetch(mean, batch.states, member, 0, n)
            for index in range(length):
                row = steps[step, ROW] + index * count + member
                _keep(mean, batch.means, row, 0, n)
                error = load(batch.values, row, column)
                for i in range(n):
                    mean[i] *= transition[i * n + i]
                    for k in range(i + 1, n):
                        mean[i] += transition[i * n + k] * mean[k]
                error -= mean[0]
                for i in range(n):
                    mean[i] += gain[i] * error
                store(batch.weighted, row, column, gain[n] * error)
                squares += gain[n] * error * error
            _keep(mean, batch.states, member, 0, n)
        step, block = step + length, block + 1
    batch.blocks[block] = step
    _tally_log(batch, product, runtime(1))
    _tally(batch, _SQUARES, squares)
    return int(block)


@hot
def _backward(batch: _Batch, blocks: int, n: int) -> None:
    """The reverse of `_forward`. It uses that dF/dk + dF/drate = -gap F."""
    steps, column = batch.steps, batch.column
    transition, information, half = registers(), registers(), registers()
    gain, slope, rest_slope, rest_bar = registers(), registers(), registers(), registers()
    adjoint, other, before = registers(), registers(), registers()
    _zero(information)
    _zero(rest_bar)
    _fetch(rest_slope, batch.law, 1, 0, n)
    decay_bar, both_bar, trace, last = splat(0.0), splat(0.0), splat(0.0), True
    for block in range(blocks - 1, -1, -1):
        step = batch.blocks[block]
        length, count = batch.blocks[block + 1] - step, steps[step, COUNT]
        gap = batch.gaps[steps[step, GAP]]
        _fetch_transition(transition, batch, steps[step, GAP], n)
        _fetch(half, batch.tape, block, 0, n * n)
        _fetch(gain, batch.tape, block, n * n, n + 1)
        for j in range(n):
            slope[j] = float(j) * load(batch.top, steps[step, GAP], (j + 1) * WIDTH)
            slope[j] -= gap * transition[j]
        if last:
            _zero(information)

        remaining, settled = length, False
        while remaining:
            repeats = remaining if settled else 1
            remaining, weight = remaining - repeats, float(repeats * count)
            middle = gain[n]
            for i in range(n):
                before[i] = information[i * n + i]
                other[i] = splat(0.0)
                for j in range(n):
                    other[i] += information[i * n + j] * gain[j]
                middle += other[i] * gain[i]
            other[0] -= 0.5 * middle
            trace += weight * middle
            for i in range(n):
                rest_bar[i] += weight * other[i]
                information[i] -= other[i]
                information[i * n] -= other[i]
            for j in range(n):
                total = splat(0.0)
                for k in range(n):
                    total += information[k] * half[k * n + j]
                decay_bar += weight * total * slope[j]
            # N <- F^T N in place, from the last row up; then N <- N F from the last column.
            for i in range(n - 1, -1, -1):
                for j in range(n):
                    information[i * n + j] *= transition[i * n + i]
                    for k in range(i):
                        information[i * n + j] += transition[k * n + i] * information[k * n + j]
                    both_bar -= weight * gap * information[i * n + j] * half[j * n + i]
            settled = True
            for j in range(n - 1, -1, -1):
                for i in range(j + 1):
                    information[i * n + j] *= transition[j * n + j]
                    for k in range(j):
                        information[i * n + j] += information[i * n + k] * transition[k * n + j]
            for i in range(n):
                for j in range(i):
                    information[i * n + j] = information[j * n + i]
                bound = SETTLED_BACKWARD * information[i * n + i]
                settled &= all_within(information[i * n + i] - before[i], bound)

        for member in range(count):
            if last:
                _zero(adjoint)
            else:
                _fetch(adjoint, batch.states, member, 0, n)
            for index in range(length - 1, -1, -1):
                row = steps[step, ROW] + index * count + member
                weighted = load(batch.weighted, row, column)
                for i in range(n - 1, -1, -1):
                    weighted -= gain[i] * adjoint[i]
                store(batch.weighted, row, column, weighted)
                at_rest = splat(0.0)
                for i in range(n):
                    midway = adjoint[i] + 0.5 * weighted if i == 0 else adjoint[i]
                    rest_bar[i] += weighted * midway
                    at_rest += rest_slope[i] * midway
                adjoint[0] += weighted
                _fetch(other, batch.means, row, 0, n)
                moving = splat(0.0)
                for j in range(n):
                    for i in range(n):
                        other[j] -= adjoint[i] * half[i * n + j]
                    moving += slope[j] * other[j]
                decay_bar += adjoint[0] * moving
                if batch.limits.shape[1]:
                    store(batch.limits[0], row, column, adjoint[0])
                    store(batch.limits[1], row, column, moving)
                    store(batch.limits[2], row, column, at_rest)
                total = splat(0.0)
                for j in range(n - 1, -1, -1):
                    adjoint[j] *= transition[j * n + j]
                    for i in range(j):
                        adjoint[j] += adjoint[i] * transition[i * n + j]
                    total += adjoint[j] * other[j]
                both_bar -= gap * total
            _keep(adjoint, batch.states, member, 0, n)
        last = steps[step, SERIES] >= 0

    rate_bar = both_bar - decay_bar
    for i in range(n):
        decay_bar += rest_bar[i] * rest_slope[i]
        rate_bar += rest_bar[i] * load(batch.law, 2, i * WIDTH)
    _tally(batch, _DECAY, decay_bar)
    _tally(batch, _RATE, rate_bar)
    _tally(batch, _TRACE, trace)


@merged
def _sweep(batch: _Batch, differentiate: bool, order: int) -> bool:
    blocks = _forward(batch, order)
    if blocks and differentiate:
        _backward(batch, blocks, order)
    return blocks > 0


@kernel
def run(problem: Problem, differentiate: bool, gradient: Gradient) -> float:
    """The log-likelihood; -inf if the system is unstable. The rate's gradient is put on node 0."""
    nodes, order, rows = len(problem.stiffness), problem.order, len(problem.values)
    decays, vectors = np.linalg.eigh(problem.stiffness)
    if decays[0] <= 1e-13 * decays[-1]:
        return -math.inf
    basis, inverse = zeros(nodes, nodes), zeros(nodes, nodes)
    close, widest, one = False, runtime(1), runtime(1)
    for mode in range(nodes):
        close |= mode > 0 and decays[mode] - decays[mode - 1] <= _CLOSE * decays[mode]
        for node in range(nodes):
            basis[node, mode] = inverse[mode, node] = vectors[node, mode]
    for step in range(len(problem.steps)):
        widest = max(widest, problem.steps[step, COUNT])

    values, weighted = unset(one, rows, nodes)[0], problem.values
    multiply(values, problem.values, basis, nodes, 0.0, 1.0)
    limits = unset(one + 2, rows if close and differentiate else 0, nodes)
    sums, lanes = zeros(one + 4, nodes), zeros(one, runtime(WIDTH))
    blocks = np.empty(len(problem.steps) + 1, np.int64)
    tape = unset(one, len(problem.steps), (order * order + order + 1) * WIDTH)[0]
    means, states = unset(one, rows, order * WIDTH)[0], zeros(widest, order * WIDTH)
    for column in range(0, nodes, WIDTH):
        for mode in range(WIDTH):
            lanes[0, mode] = decays[min(column + mode, nodes - 1)]
        law = modes.stationary(lanes, problem.rate[0], order)
        top, bands = modes.transitions(problem.gaps, lanes, problem.rate[0], order)
        batch = _Batch(
            problem.steps, problem.gaps, problem.noise[0], column, values, weighted, limits, sums,
            law, top, bands, blocks, tape, means, states,
        )  # fmt: skip
        # A constant order compiles to a version whose small matrices stay in registers.
        if order == 1:
            regular = _sweep(batch, differentiate, 1)
        elif order == 2:
            regular = _sweep(batch, differentiate, 2)
        elif order == 3:
            regular = _sweep(batch, differentiate, 3)
        else:
            regular = _sweep(batch, differentiate, 4)
        if not regular:
            return -math.inf
    total = 0.0
    for mode in range(nodes):
        total -= 0.5 * (sums[_SQUARES, mode] + sums[_LOG_DET, mode] + rows * LOG_2PI)
    if not differentiate:
        return total

    cross, limit, modal = zeros(nodes, nodes), zeros(nodes, nodes), zeros(nodes, nodes)
    add_transposed_product(cross, values, weighted, 0.5)
    if close:
        add_transposed_product(limit, limits[0], limits[1], 0.5)
        add_transposed_product(limit, limits[2], weighted, 0.5)
    for mode in range(nodes):
        for other in range(mode):
            distance = decays[mode] - decays[other]
            if distance > _CLOSE * decays[mode]:
                modal[mode, other] = (cross[mode, other] - cross[other, mode]) / distance
            else:
                modal[mode, other] = limit[mode, other] + limit[other, mode]
            modal[other, mode] = modal[mode, other]
        modal[mode, mode] = sums[_DECAY, mode]
        gradient.rate[0] += sums[_RATE, mode]
    multiply(cross, basis, modal, nodes, 0.0, 1.0)
    multiply(modal, cross, inverse, nodes, 0.0, 1.0)
    for node in range(nodes):
        for other in range(nodes):
            gradient.stiffness[node, other] = modal[node, other]
            gradient.noise[node] -= 0.5 * basis[node, other] ** 2 * sums[_TRACE, other]
    multiply(values, weighted, inverse, nodes, 0.0, 1.0)
    copy(problem.values, values)
    return total
