"""The system under each set of knock-outs and inhibitors, and where the inputs would settle it.

An inhibitor scales its node's column of the coupling. A knocked-out node is cut off from the
others, and its level pushes them as an input does. Over a gap, the mean then moves towards the
resting point K^-1 (pushes [inputs, 1]), by the same transition as the rest of the state.

With a delay, a source acts through x - delay dx/dt, so M = I + delay C multiplies dx/dt. C is the
regime's own coupling. The resting points do not depend on M.
"""

import math
from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.kalman.chain import Shape, seal
from pgnet.gp.kalman.drivers import TRANSITION, shear, shear_pullback
from pgnet.gp.kalman.dynamics import Dynamics, prepare, start_adjoint, transitions
from pgnet.gp.kalman.layout import GAIN, HELD
from pgnet.gp.kalman.moments import Bars, Moments, moments, moments_pullback
from pgnet.gp.kalman.problem import Gradient, Problem
from pgnet.gp.kalman.storage import zeros
from pgnet.jit import hot, kernel, merged, runtime


class Regime(NamedTuple):
    """What is computed once for each set of knock-outs and inhibitors."""

    gain: Floats  # (P,) the share of each node's effects that is left
    held: Floats  # (P,) the level of a knocked-out node, and otherwise NaN
    dynamics: Dynamics
    law: Moments
    inverse: Floats  # (P, P) of K; empty without inputs
    resting: Floats  # (P, inputs + 1) the resting point for one unit of each


@hot
def _share(gain: Floats, held: Floats, node: int, other: int) -> float:
    """The factor on an entry of K."""
    if node == other:
        return 1.0
    return float(gain[other]) if math.isnan(held[node]) and math.isnan(held[other]) else 0.0


@merged
def enter(problem: Problem, shape: Shape) -> list[Regime]:
    """All regimes, or fewer if one is unstable."""
    nodes, width, found = shape.nodes, problem.inputs.shape[1], []
    for number in range(len(problem.regimes)):
        gain, held = problem.regimes[number, GAIN], problem.regimes[number, HELD]
        stiffness, resting = np.empty((nodes, nodes)), np.zeros((nodes, width))
        for node in range(nodes):
            for other in range(nodes):
                share = _share(gain, held, node, other)
                stiffness[node, other] = share * problem.stiffness[node, other]
        mass = np.empty((nodes * len(problem.delay), nodes))
        for node in range(len(mass)):
            for other in range(nodes):
                mass[node, other] = -problem.delay[0] * stiffness[node, other]
            mass[node, node] = 1.0
        dynamics = prepare(stiffness, mass, problem.rate, shape)
        if not len(dynamics.ladder):
            break
        inverse = np.ascontiguousarray(np.linalg.inv(stiffness)) if width else stiffness[:0]
        for column in range(width):
            for node in range(nodes):
                push = _push(problem, gain, held, node, column)
                for other in range(nodes):
                    resting[other, column] += inverse[other, node] * push
        law = moments(problem, dynamics, held)
        found.append(Regime(gain, held, dynamics, law, inverse, resting))
    return found


@hot
def _push(problem: Problem, gain: Floats, held: Floats, node: int, column: int) -> float:
    """What one unit of an input adds to a node's dx/dt; last, what the held nodes add."""
    free = math.isnan(held[node])
    if column < problem.inputs.shape[1] - 1:
        return float(problem.effects[node, column]) if free and node < len(problem.effects) else 0.0
    if not free:
        return float(problem.stiffness[node, node] * held[node])
    total = 0.0
    for other in range(len(held)):
        if not math.isnan(held[other]):
            total -= problem.stiffness[node, other] * gain[other] * held[other]
    return total


@kernel
def held_transitions(gaps: Floats, regime: Regime, drivers: Floats) -> Floats:
    """The transition over each gap. A knocked-out node keeps only its offset and the drivers."""
    table, shape = transitions(gaps, regime.dynamics), regime.dynamics.shape
    for node in range(shape.nodes):
        for index in range(0 if math.isnan(regime.held[node]) else len(table)):
            for column in range(shape.size):
                table[index, node, column] = column == shape.order * shape.nodes + node
            seal(table[index], shape)
    for index in range(len(table) if len(drivers) else 0):
        shear(table[index, : shape.nodes], drivers, runtime(TRANSITION))
        seal(table[index], shape)
    return table


@hot
def held_pullback(
    drivers_bar: Floats, table_bar: Floats, table: Floats, held: Floats, drivers: Floats
) -> None:
    """Turn a gradient in `held_transitions` into one in `transitions`, and add to `drivers_bar`."""
    for index in range(len(table) if len(drivers) else 0):
        top_bar = table_bar[index, : len(held)]
        shear_pullback(drivers_bar, top_bar, table[index], drivers, runtime(TRANSITION), 1.0)
    for node in range(len(held)):
        for index in range(0 if math.isnan(held[node]) else len(table_bar)):
            for column in range(table_bar.shape[2]):
                table_bar[index, node, column] = 0.0


@hot
def rest(points: Floats, inputs: Floats, resting: Floats, adjoint: bool) -> None:
    """points (rows, P) = inputs resting^T; with `adjoint`, resting += points^T inputs."""
    for row in range(len(points)):
        for node in range(len(resting)):
            total = 0.0
            for column in range(inputs.shape[1]):
                total += inputs[row, column] * resting[node, column]
                if adjoint:
                    resting[node, column] += inputs[row, column] * points[row, node]
            points[row, node] = total


@merged
def no_bars(regime: Regime) -> Bars:
    """Zero gradients."""
    shape = regime.dynamics.shape
    top, start = zeros(shape.nodes, shape.size), zeros(shape.size, shape.size)
    return Bars(start_adjoint(regime.dynamics), top, start, np.zeros(regime.resting.shape))


@merged
def leave(gradient: Gradient, problem: Problem, regime: Regime, bars: Bars) -> None:
    """Add a regime's part to `gradient`: the reverse of `enter`."""
    gain, held, dynamics, law, inverse, resting = regime
    stiffness_bar = moments_pullback(gradient, bars, problem, law, dynamics, held)
    nodes, width = resting.shape
    for column in range(width):
        for node in range(nodes):
            bar, free = 0.0, math.isnan(held[node])
            for other in range(nodes):
                bar += inverse[other, node] * bars.resting[other, column]
            for other in range(nodes):
                stiffness_bar[node, other] -= bar * resting[other, column]
                if column == width - 1 and not math.isnan(held[other]):
                    factor = bar * (-gain[other] if free else 1.0 * (node == other))
                    gradient.stiffness[node, other] += factor * held[other]
                    gradient.held[other] += factor * problem.stiffness[node, other]
            if column < width - 1 and free and node < len(problem.effects):
                gradient.effects[node, column] += bar
    for node in range(nodes):
        for other in range(nodes):
            share = _share(gain, held, node, other)
            if len(problem.delay) and node != other:
                mass_bar = bars.adjoint.mass[node, other]
                stiffness_bar[node, other] -= problem.delay[0] * mass_bar
                gradient.delay[0] -= share * problem.stiffness[node, other] * mass_bar
            gradient.stiffness[node, other] += share * stiffness_bar[node, other]
