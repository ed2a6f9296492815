"""The Kalman filter on the full state, and its reverse pass.

It tracks D = Pi - cov, the part of the stationary covariance Pi that the readings have explained.
A prediction is then D <- F D F^T, and no process noise is ever formed. With H = [I 0]:

    forward   S = H (Pi - D) H^T + R,  J = S^-1 H (Pi - D),  v = y - H m
              m <- m + J^T v,  D <- D + J^T S J
    reverse   a = S^-1 v - J r,  r <- r + H^T a,  N <- H^T S^-1 H + (I - H^T J) N (I - J^T H)

Here r is the gradient in m, and (r r^T - N) / 2 the gradient in cov. Means are rows, one for each
series of a cohort. Where a knock-out or an inhibitor changes Pi, D changes with it.
"""

import math
from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.gp.kalman import problem as k
from pgnet.gp.kalman import regimes
from pgnet.gp.kalman.chain import Shape, accumulate, sandwich, times, times_transposed
from pgnet.gp.kalman.dynamics import transitions_pullback
from pgnet.gp.kalman.lanes import WIDTH, load, load_one, splat, store
from pgnet.gp.kalman.layout import COUNT, GAP, REGIME, ROW, RUN, SERIES
from pgnet.gp.kalman.matrices import add, add_transposed_product, multiply, transpose
from pgnet.gp.kalman.moments import Moments
from pgnet.gp.kalman.problem import GRADIENT, VALUE, WHITEN, Gradient, Problem
from pgnet.gp.kalman.storage import blank, clear, copy, unset, zeros
from pgnet.jit import hot, inlined, kernel, merged, runtime


class _Tape(NamedTuple):
    """What the forward pass keeps for the reverse pass."""

    slots: Ints  # (steps,) which covariances each step used; settled steps share theirs
    halves: Floats  # (slots, size, size) F D, before the prediction
    gains: Floats  # (slots, P, size) J
    precisions: Floats  # (slots, P, P) S^-1, zero for missing cells
    means: Floats  # (rows, size) m after the update
    weighted: Floats  # (rows, P) S^-1 v
    rest: Floats  # (rows, P) the resting points, then the gradient in them; empty without inputs


class _Work(NamedTuple):
    """Room for one step."""

    covariance: Floats  # (size, size) D going forward, N going back
    spares: Floats  # (2, size, size)
    white: Floats  # (P, size) L^-1 H (Pi - D), where S = L L^T
    root: Floats  # (P, P) L^-1, with a row for each cell that has a reading
    across: Floats  # (size, P) J^T
    states: Floats  # (3, series, size)
    errors: Floats  # (series, P) v
    lower: Floats  # (2, P) the current row of L, and L^-1 g
    variances: Floats  # (size,) the diagonal of `covariance` one step earlier


@hot
def _settled(work: _Work, reference: Floats, tolerance: float) -> bool:
    """Whether the variances are those of the last call, relative to those of `reference`."""
    settled = True
    for index in range(len(work.variances)):
        variance = work.covariance[index, index]
        settled &= abs(variance - work.variances[index]) <= tolerance * reference[index, index]
        work.variances[index] = variance
    return settled


@hot
def _update(
    problem: Problem, step: int, stationary: Floats, gain: Floats, precision: Floats, work: _Work
) -> float:
    """Condition D on one row's cells, by a Cholesky factorisation. Returns log det(2 pi S)."""
    white, root, lower, explained = work.white, work.root, work.lower, work.covariance
    used, log_det, product = runtime(0), 0.0, 1.0
    for node in range(problem.seen.shape[1]):
        if not problem.seen[step, node]:
            continue
        shared = remainder = problem.row_noise[node] if len(problem.row_noise) else 0.0
        variance = stationary[node, node] - explained[node, node] + problem.noise[node] + shared**2
        for earlier in range(used):
            entry = lower[0, earlier] = white[earlier, node] + shared * lower[1, earlier]
            variance -= entry**2
            remainder -= entry * lower[1, earlier]
        factor = 1.0 / math.sqrt(variance)
        lower[1, used] = factor * remainder
        for column in range(0, white.shape[1], WIDTH):
            total = load(stationary, node, column) - load(explained, node, column)
            for earlier in range(used):
                total -= load_one(lower, 0, earlier) * load(white, earlier, column)
            store(white, used, column, factor * total)
        for column in range(0, root.shape[1], WIDTH):
            total = splat(0.0)
            for earlier in range(used if column < node else 0):
                total -= load_one(lower, 0, earlier) * load(root, earlier, column)
            store(root, used, column, factor * total)
        root[used, node] = factor
        used += 1
        product *= factor
        if not 1e-100 < product < 1e100:  # one logarithm a row, where the range allows
            log_det, product = log_det - 2.0 * math.log(product), 1.0
    add_transposed_product(explained, white[:used], white[:used], 1.0)
    clear(gain)
    add_transposed_product(gain, root[:used], white[:used], 1.0)
    clear(precision)
    add_transposed_product(precision, root[:used], root[:used], 1.0)
    return float(log_det - 2.0 * math.log(product) + used * k.LOG_2PI)


@inlined
def _previous_means(out: Floats, problem: Problem, step: int, tape: _Tape) -> None:
    """The means that a step predicts from, less its resting points."""
    row, series = problem.steps[step, ROW], problem.steps[step, SERIES]
    if series < 0:
        copy(out, tape.means[row - len(out) : row])
        add(out, tape.rest[row : row + len(out)], -1.0)
        return
    clear(out)
    for member in range(len(out) if len(problem.start_mean) else 0):
        for node in range(problem.start_mean.shape[1]):
            out[member, node] = problem.start_mean[series + member, node]


@hot
def _exchange(problem: Problem, step: int, means: Floats, work: _Work, task: int) -> None:
    """Swap a step's values for their standardised innovations L^-1 v, or the other way round."""
    for member in range(len(means)):
        values, errors = problem.values[problem.steps[step, ROW] + member], work.errors[member]
        used = 0
        for node in range(problem.seen.shape[1]):
            if problem.seen[step, node]:
                expected = 0.0
                for earlier in range(node):
                    expected += work.root[used, earlier] * errors[earlier]
                if task == WHITEN:
                    values[node] = expected + work.root[used, node] * errors[node]
                else:
                    errors[node] = (values[node] - expected) / work.root[used, node]
                    values[node] = means[member, node] + errors[node]
                used += 1


@hot
def _forward(
    problem: Problem,
    segment: Ints,
    table: Floats,
    law: Moments,
    shape: Shape,
    tape: _Tape,
    work: _Work,
    task: int,
    terms: Floats,
) -> float:
    """Filter a segment, from the D in `work`. Returns its log-likelihood.

    If the covariances fill a tape before they settle, the segment is cut short there, in place.
    """
    steps, total, log_det = problem.steps, 0.0, 0.0
    slot, room, settled = runtime(-1), segment[4], False
    for step in range(segment[0], segment[1]):
        if not (settled or room):
            segment[1] = step
            break
        row, count = steps[step, ROW], steps[step, COUNT]
        transition = table[steps[step, GAP] - segment[2]]
        if steps[step, SERIES] >= 0:
            copy(work.covariance, law.start)
        if not settled:
            slot, room = slot + 1 if task == GRADIENT else runtime(0), room - 1
            half = tape.halves[slot]
            sandwich(work.covariance, half, work.spares[0], transition, shape, False)
            gain, precision = tape.gains[slot], tape.precisions[slot]
            log_det = _update(problem, step, law.stationary, gain, precision, work)
            settled = _settled(work, law.stationary, k.SETTLED_FORWARD)
            settled &= step > segment[0] and steps[step - 1, RUN] > 1
        settled &= steps[step, RUN] > 1
        tape.slots[step] = slot

        means, weighted = tape.means[row : row + count], tape.weighted[row : row + count]
        errors, previous = work.errors[:count], work.states[0, :count]
        _previous_means(previous, problem, step, tape)
        times_transposed(means, previous, transition, shape)
        add(means, tape.rest[row : row + count], 1.0)
        for member in range(count):
            for column in range(0, shape.nodes, WIDTH):
                error = load(problem.values, row + member, column) - load(means, member, column)
                store(errors, member, column, error)
        if task >= WHITEN:
            _exchange(problem, step, means, work, task)
        multiply(means, errors, tape.gains[slot], shape.size, 1.0, 1.0)
        multiply(weighted, errors, tape.precisions[slot], shape.nodes, 0.0, 1.0)
        for member in range(count):
            term = log_det
            for node in range(shape.nodes):
                term += errors[member, node] * weighted[member, node]
            terms[row + member] = -0.5 * term
            total -= 0.5 * term
    return total


@hot
def _update_pullback(
    noise_bar: Floats, top_bar: Floats, tape: _Tape, slot: int, weight: float, work: _Work
) -> None:
    """Take N back through an update, which stands for `weight` rows."""
    information, nodes, size = work.covariance, len(work.root), len(work.covariance)
    change, middle = work.white, work.root
    multiply(change, tape.gains[slot], information, size, 0.0, 1.0)
    copy(middle, tape.precisions[slot])
    multiply(middle, change, work.across, nodes, 1.0, 1.0)
    add(noise_bar, middle, -0.5 * weight)
    add(change, middle, -0.5)
    add(top_bar, change, weight)
    add(information, change, -1.0)
    for index in range(size):
        for node in range(nodes):
            information[index, node] -= change[node, index]


@hot
def _backward(
    problem: Problem,
    segment: Ints,
    table: Floats,
    shape: Shape,
    tape: _Tape,
    work: _Work,
    gradient: Gradient,
    bars: tuple[Floats, Floats, Floats, Floats],
) -> None:
    """The reverse of `_forward`, from the N and r in `work`.

    `bars` gathers the gradients in `table`, in Pi's top rows, in the starting covariance and in R.
    """
    table_bar, top_bar, start_bar, noise_bar = bars
    steps, information = problem.steps, work.covariance
    settled, done = False, segment[1]
    for step in range(segment[1] - 1, segment[0] - 1, -1):
        row, count, series = steps[step, ROW], steps[step, COUNT], steps[step, SERIES]
        slot, index = tape.slots[step], steps[step, GAP] - segment[2]
        repeated = step + 1 < segment[1] and tape.slots[step + 1] == slot
        if not repeated:
            transpose(work.across, tape.gains[slot], shape.nodes, shape.size)

        if step < done:
            # Once N has settled too, one step stands for all that share these covariances.
            done = step
            while settled and repeated and done > segment[0] and tape.slots[done - 1] == slot:
                done -= 1
            weight = float(count * (step + 1 - done))
            _update_pullback(noise_bar, top_bar, tape, slot, weight, work)
            accumulate(table_bar[index], information, tape.halves[slot], weight, shape)
            sandwich(information, work.spares[0], work.spares[1], table[index], shape, True)
            settled = _settled(work, information, k.SETTLED_BACKWARD) and repeated

        # The tape's rows become a and the mean of r before and after, for one product at the end.
        adjoint, updated = work.states[0, :count], work.states[1, :count]
        lagged = work.states[2, :count]
        weighted, midway = tape.weighted[row : row + count], tape.means[row : row + count]
        multiply(weighted, adjoint, work.across, shape.nodes, 1.0, -1.0)
        copy(midway, adjoint)
        add(midway, weighted, 0.5)
        copy(updated, adjoint)
        add(updated, weighted, 1.0)
        _previous_means(lagged, problem, step, tape)
        multiply(lagged, updated, tape.halves[slot], shape.size, 1.0, -1.0)
        accumulate(table_bar[index], updated, lagged, 1.0, shape)
        times(adjoint, updated, table[index], shape)
        for member in range(count if len(tape.rest) else 0):
            for node in range(shape.nodes):
                tape.rest[row + member, node] = updated[member, node] - adjoint[member, node]

        if series >= 0:
            for member in range(count if len(problem.start_mean) else 0):
                for node in range(problem.start_mean.shape[1]):
                    gradient.start_mean[series + member, node] = adjoint[member, node]
            if len(problem.start_cov):
                add_transposed_product(start_bar, adjoint, adjoint, 0.5)
                add(start_bar, information, -0.5 * count)
            clear(information)
            clear(adjoint)


@kernel
def _new_tape(problem: Problem, shape: Shape, task: int) -> _Tape:
    nodes, size, rows, one = shape.nodes, shape.size, len(problem.values), runtime(1)
    slots = problem.segments[0, 4] if task == GRADIENT else one
    return _Tape(
        np.empty(len(problem.steps), np.int64),
        unset(slots, size, size),
        unset(slots, nodes, size),
        unset(slots, nodes, nodes),
        unset(one, rows, size)[0],
        unset(one, rows, nodes)[0],
        zeros(rows if problem.inputs.shape[1] else runtime(0), nodes),
    )


@kernel
def _new_work(problem: Problem, shape: Shape) -> _Work:
    nodes, size, widest = shape.nodes, shape.size, runtime(1)
    for step in range(len(problem.steps)):
        widest = max(widest, problem.steps[step, COUNT])
    return _Work(
        zeros(size, size),
        blank(runtime(2), size, size),
        zeros(nodes, size),
        zeros(nodes, nodes),
        zeros(size, nodes),
        blank(runtime(3), widest, size),
        zeros(widest, nodes),
        zeros(runtime(2), nodes),
        np.zeros(size),
    )


@merged
def _rows(problem: Problem, segment: Ints) -> slice:
    last = problem.steps[segment[1] - 1]
    return slice(problem.steps[segment[0], ROW], last[ROW] + last[COUNT])


@hot
def _switch_pullback(before: Floats, after: Floats, back: _Work, count: int) -> None:
    """Add to the gradients in two Pi's top rows, whose difference was added to D."""
    for node in range(len(before)):
        for index in range(len(back.covariance)):
            bar = -count * back.covariance[node, index]
            for member in range(count):
                bar += back.states[0, member, node] * back.states[0, member, index]
            bar *= 0.5 if index < len(before) else 1.0
            before[node, index] += bar
            after[node, index] -= bar


@kernel
def run(problem: Problem, task: int, gradient: Gradient, terms: Floats) -> float:
    """The log-likelihood, with each row's share in `terms`; -inf if the system is unstable."""
    nodes, order = len(problem.stiffness), problem.order
    bands = max(order - 1, 1)
    shape = Shape(nodes, order, order * nodes + len(problem.offset), bands, nodes + bands)
    systems = regimes.enter(problem, shape)
    if len(systems) < len(problem.regimes):
        return -math.inf
    tape, work = _new_tape(problem, shape, task), _new_work(problem, shape)
    most = len(problem.segments) + len(problem.steps) // problem.segments[0, 4]
    pieces, checkpoints = np.empty((most, 6), np.int64), unset(most, shape.size, shape.size)
    total, table, last, law = 0.0, checkpoints, runtime(-1), systems[0].law
    for segment in problem.segments:
        system, step, rows = systems[segment[REGIME]], segment[0], _rows(problem, segment)
        if last >= 0 and pieces[last, REGIME] != segment[REGIME]:
            add(work.covariance, law.stationary, -1.0)
            add(work.covariance, system.law.stationary, 1.0)
        law = system.law
        table = regimes.held_transitions(
            problem.gaps[segment[2] : segment[3]], system, problem.drivers
        )
        regimes.rest(tape.rest[rows], problem.inputs[rows], system.resting, False)
        # Only the last piece's tape is still there when the reverse pass begins.
        mode = runtime(VALUE) if task == GRADIENT and segment[1] < len(problem.steps) else task
        while step < segment[1]:
            last += 1
            for column in range(6):
                pieces[last, column] = segment[column] if column else step
            copy(checkpoints[last], work.covariance)
            total += _forward(problem, pieces[last], table, law, shape, tape, work, mode, terms)
            step = pieces[last, 1]
    if task != GRADIENT or not math.isfinite(total):
        return total

    sums = [regimes.no_bars(system) for system in systems]
    noise_bar, back = zeros(nodes, nodes), _new_work(problem, shape)
    for index in range(last, -1, -1):
        piece = pieces[index]
        system, own, rows = systems[piece[REGIME]], sums[piece[REGIME]], _rows(problem, piece)
        gaps = problem.gaps[piece[2] : piece[3]]
        if index < last:
            table = regimes.held_transitions(gaps, system, problem.drivers)
            copy(work.covariance, checkpoints[index])
            _forward(problem, piece, table, system.law, shape, tape, work, task, terms)
        table_bar = blank(len(gaps), shape.rows, shape.size)
        bars = (table_bar, own.top, own.start, noise_bar)
        _backward(problem, piece, table, shape, tape, back, gradient, bars)
        regimes.held_pullback(gradient.drivers, table_bar, table, system.held, problem.drivers)
        transitions_pullback(own.adjoint, table_bar, table, gaps, system.dynamics)
        add_transposed_product(own.top, tape.weighted[rows], tape.means[rows], 1.0)
        regimes.rest(tape.rest[rows], problem.inputs[rows], own.resting, True)
        if index and pieces[index - 1, REGIME] != piece[REGIME]:
            before = sums[pieces[index - 1, REGIME]].top
            _switch_pullback(before, own.top, back, problem.steps[piece[0], COUNT])

    copy(problem.values, tape.weighted)
    for node in range(len(problem.noise)):
        gradient.noise[node] = noise_bar[node, node]
    if len(problem.row_noise):
        add_transposed_product(noise_bar, tape.weighted, tape.weighted, 0.5)
        for node in range(len(problem.row_noise)):
            for other in range(len(problem.row_noise)):
                gradient.row_noise[node] += 2.0 * noise_bar[node, other] * problem.row_noise[other]
    for number in range(len(systems)):
        regimes.leave(gradient, problem, systems[number], sums[number])
    return total
