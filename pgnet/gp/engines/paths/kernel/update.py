"""The update of one node: its parameters, its parents, its weights and its path."""

import numpy as np

from pgnet.gp.engines.paths.kernel import delay
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.node import Band, band_of, carry, draw_along, from_targets
from pgnet.gp.engines.paths.kernel.parents import (
    Regression,
    choose,
    draw_sign,
    draw_weights,
    project,
)
from pgnet.gp.engines.paths.kernel.state import Grid, State
from pgnet.jit import Floats, Ints, hot, kernel

_OWN_STEPS = 3


@kernel
def update_node(
    grid: Grid,
    state: State,
    i: int,
    odds: Floats,
    rng: np.random.Generator,
    room: Floats,
    chances: Floats,
) -> None:
    """`odds` are the prior log odds of its parents and inputs; `room` is (2, G + 2, columns)."""
    column, width = -1, state.design.shape[1]
    for at, source in enumerate(grid.sources):
        column = at if source == i else column
    outside, loops = from_targets(grid, state, column), delay.loops(grid, state, column)
    signs, (mean, spread) = np.ones(width), k.slab(state.shared, True)
    for j in range(len(grid.sources)):
        if state.active[i, j]:
            gain = state.weights[i, j] * np.exp(-state.own[i, k.DECAY])
            signs[j] = draw_sign(2 * gain * mean / spread**2, rng)
    band = _update_own(grid, state, i, outside, loops, signs, rng)

    every = np.arange(width)
    regression = _regress(
        grid, state, i, state.own[i], band, state.design, every, loops, signs, room
    )
    choose(regression, odds, state.active[i], rng, chances)
    chosen = np.flatnonzero(state.active[i])
    weights = draw_weights(regression, chosen, rng)
    for j in range(width):
        state.weights[i, j] = weights[j]
    drive = np.zeros(len(grid.step))
    for g in range(len(drive)):
        for part in range(2):
            state.whitening[i, part, g] = band.whitening[part, g]
        for on in chosen:
            drive[g] += weights[on] * state.design[g, on]
            band.pulled[g] += weights[on] * room[1, g + 2, on]
    if grid.offsets:
        _update_offsets(grid, state, i, band, rng)
    path, half = state.paths[i], np.exp(state.own[i, k.DECAY]) / 2
    draw_along(band.root, band.pulled, rng, path)

    for g in range(1, len(drive)):
        if grid.step[g]:
            slope = (path[g] - path[g - 1]) / grid.step[g]
            state.errors[i, g] = slope + half * (path[g] + path[g - 1]) - drive[g]
    if column >= 0:
        show_source(grid, state, column, drive)


@hot
def show_source(grid: Grid, state: State, column: int, room: Floats) -> None:
    """Bring a source's column in line with its path and the delay. `room` is (G,)."""
    path, gain = state.paths[grid.sources[column]], grid.gain[grid.sources[column]]
    for g in range(len(room)):
        middle = (path[g] + path[g - 1]) / 2 - state.delay[0] * (path[g] - path[g - 1])
        room[g] = gain[g] * middle if grid.step[g] else 0.0
    set_column(state, column, room)


@hot
def set_column(state: State, column: int, values: Floats) -> None:
    """Change a column of the design, and the errors of the nodes that it drives."""
    for target in range(len(state.paths)):
        if state.active[target, column]:
            weight = state.weights[target, column]
            for g in range(len(values)):
                state.errors[target, g] -= weight * (values[g] - state.design[g, column])
    for g in range(len(values)):
        state.design[g, column] = values[g]


@kernel
def _regress(
    grid: Grid,
    state: State,
    i: int,
    own: Floats,
    band: Band,
    design: Floats,
    which: Ints,
    loops: Floats,
    signs: Floats,
    room: Floats,
) -> Regression:
    """Node i's regression on `design`, which is the columns `which` of the whole."""
    carry(band, design, room)
    size, sources, decay = len(which), len(grid.sources), np.exp(own[k.DECAY])
    right, precision, ridge = np.empty(size), np.empty(size), np.empty(size)
    pull, sides = np.zeros(size), np.empty(size)
    for at, j in enumerate(which):
        shock = j - sources - grid.inputs
        if shock < 0:
            mean, spread = k.slab(state.shared, j < sources)
            variance, pull[at] = (decay * spread) ** 2, mean / (decay * spread**2)
        else:
            variance = state.loading[i, shock] if shock < grid.shocks else (decay * k.LEVEL_SD) ** 2
        # Each step gives log(1 - loop * weight), here to the second order.
        loop = loops[j] * delay.passed(grid, own)
        right[at], precision[at] = -grid.steps * loop, 1 / variance
        sides[at] = signs[j]
        ridge[at] = precision[at] + grid.steps * loop**2
    for g in range(len(design)):
        for at in range(size):
            right[at] += band.pulled[g] * room[1, g + 2, at]
    gram, known = np.empty((size, size)), np.zeros(size, np.bool_)
    return Regression(room, right, precision, ridge, pull, sides, gram, known)


@kernel
def _update_own(
    grid: Grid,
    state: State,
    i: int,
    outside: Floats,
    loops: Floats,
    signs: Floats,
    rng: np.random.Generator,
) -> Band:
    """Metropolis steps in the node's parameters, with its path and weights integrated out."""
    chosen, own = np.flatnonzero(state.active[i]), state.own[i]
    design = np.empty((len(outside), len(chosen)))
    room = np.empty((2, len(outside) + 2, len(chosen)))
    for g in range(len(design)):
        for at, j in enumerate(chosen):
            design[g, at] = state.design[g, j]
    trial, best = own.copy(), -np.inf
    reach = min(8 / np.sqrt(grid.counts[i].sum()), 0.7)
    for turn in range(1 + _OWN_STEPS):
        value = 0.0
        for at in range(len(own)):
            if turn and rng.random() < 0.4:
                trial[at] += reach * rng.random() * rng.standard_normal()
            value -= ((trial[at] - state.centres[at]) / k.PRIORS[at][2]) ** 2 / 2
        band = band_of(grid, state, i, trial, outside)
        regression = _regress(grid, state, i, trial, band, design, chosen, loops, signs, room)
        value += band.value + project(regression, np.arange(len(chosen)))[1]
        slow_enough = np.exp(trial[k.DECAY]) * grid.usual_step < k.FASTEST
        accepted = turn == 0 or (slow_enough and -rng.standard_exponential() < value - best)
        if accepted:
            best, kept = value, band
        for at in range(len(own)):
            own[at] = trial[at] = trial[at] if accepted else own[at]
    return kept


@hot
def _update_offsets(grid: Grid, state: State, i: int, band: Band, rng: np.random.Generator) -> None:
    """Draw each series' offset with the path integrated out, and bring `pulled` in line."""
    precision, first, size = np.exp(-2 * state.own[i, k.NOISE]), 0, len(grid.step)
    while first < size:
        end = first + 1
        while end < size and grid.step[end]:
            end += 1
        curvature, slope, change = k.LEVEL_SD**-2, -state.offset[i, first] / k.LEVEL_SD**2, 0.0
        for settled in (False, True):
            one = two = 0.0
            for g in range(first, end):
                count = precision * grid.counts[i, g]
                new = (count - band.root[g, 1] * one - band.root[g, 2] * two) * band.root[g, 0]
                one, two = new, one
                curvature += count - one**2
                slope += precision * grid.sums[i, g] - count * state.offset[i, g]
                slope -= one * band.pulled[g]
                if settled:
                    state.offset[i, g] += change
                    band.pulled[g] -= change * one
            if not settled:
                change = slope / curvature + rng.standard_normal() / np.sqrt(curvature)
        first = end
