"""The update of one node: its parameters, its parents, its weights and its path."""

from typing import Any, NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.paths.kernel import delay, parents
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.node import (
    Band,
    band_of,
    carry,
    draw_along,
    from_targets,
    on_readings,
)
from pgnet.gp.engines.paths.kernel.parents import Regression
from pgnet.gp.engines.paths.kernel.state import Grid, State
from pgnet.gp.model.kernel.graph_prior import EDGE, EFFECT, SIZE, WIDTH
from pgnet.jit import kernel, merged

_OWN_STEPS = 3


class Node(NamedTuple):
    """What the rest of the network means for one node."""

    i: int
    column: int  # its own in the design, or -1 if it is no source
    outside: Floats  # (G, 4) the energy that its targets put on its path
    loops: Floats  # (columns,) the fall in the log Jacobian for each of its weights
    signs: Floats  # (columns,) which half of the slab each of its links is from


class Columns(NamedTuple):
    """Some columns of the design, with room for a regression on them."""

    which: Ints
    design: Floats  # (G, columns)
    room: Floats  # (2, G + 2 + offsets, columns)


@kernel
def node_of(grid: Grid, state: State, i: int, factors: Floats, rng: Any) -> Node:
    """What the network means for node i, with its signs drawn. `factors` are the `loop_factors`."""
    column, signs, slab = -1, np.ones(state.design.shape[1]), state.choice[EDGE]
    for j, source in enumerate(grid.sources):
        column = j if source == i else column
        if state.active[i, j]:
            signs[j] = parents.draw_sign(
                2 * state.links[grid.link[i, j]] * slab[SIZE] / slab[WIDTH] ** 2, rng
            )
    outside = from_targets(grid, state, column)
    return Node(i, column, outside, delay.loops(grid, state, column, factors), signs)


@kernel
def update_node(
    grid: Grid, state: State, node: Node, odds: Floats, every: Columns, forward: bool, rng: Any
) -> Floats:
    """Draw all that belongs to a node. Unless `forward`, the steps are in the reverse order.

    From the prior log `odds` of its parents and inputs, returns their conditional probabilities.
    """
    i, own, chances = node.i, state.own[node.i], np.empty(len(odds))
    band = band_of(grid, state, i, own, node.outside)
    for turn in range(2):
        if (turn == 0) == forward:
            band = _update_own(grid, state, node, band, rng)
        else:
            regression = _regress(grid, state, node, own, band, every)
            parents.choose(regression, odds, state.active[i], forward, rng, chances)
            for j in every.which:
                node.signs[j] = regression.signs[j]
    _draw_rest(grid, state, node, band, rng)
    return chances


@merged
def _draw_rest(grid: Grid, state: State, node: Node, band: Band, rng: Any) -> None:
    """Draw the node's weights, offsets and path, each with the later ones integrated out."""
    i, size = node.i, len(grid.step)
    chosen, _, room = columns = _chosen(grid, state, i)
    regression = _regress(grid, state, node, state.own[i], band, columns)
    weights = parents.draw_weights(regression, np.arange(len(chosen)), rng)
    state.weights[i], state.residuals[i] = 0.0, 0.0
    for at, j in enumerate(chosen):
        state.weights[i, j] = weights[at]
        for g in range(len(band.pulled)):
            band.pulled[g] += weights[at] * room[1, g + 2, at]
        for g in range(size):
            state.residuals[i, g] -= weights[at] * room[0, g, at]
    for j, link in enumerate(grid.link[i]):
        if link >= 0:
            state.links[link] = state.weights[i, j] * np.exp(-state.own[i, k.DECAY])
    for series, (first, end) in enumerate(grid.spans):
        offset = (band.pulled[size + series] + rng.standard_normal()) * band.offsets[series, 0]
        for g in range(first, end):
            state.offset[i, g] = offset
            band.pulled[g] -= offset * band.ties[g]
    path = state.paths[i]
    draw_along(band.root, band.pulled, rng, path)
    for g in range(size):
        for lag in range(2):
            state.whitening[i, lag, g] = band.whitening[lag, g]
        for lag in range(3 if band.whitening[0, g] else 0):
            state.residuals[i, g] += band.rows[g, lag] * path[g - lag]
    if node.column >= 0:
        show_source(grid, state, node.column)


@kernel
def show_source(grid: Grid, state: State, column: int) -> None:
    """Bring a source's column, and its targets' residuals, in line with its path and the delay."""
    source, change = grid.sources[column], np.empty(len(grid.step))
    for g in range(len(change)):
        late, early = delay.source_shares(grid, state.delay[0], source, g)
        value = late * state.paths[source, g] + early * state.paths[source, g - 1]
        change[g], state.design[g, column] = value - state.design[g, column], value
    for target in range(len(state.paths)):
        weight, whitening = state.weights[target, column], state.whitening[target]
        for g in range(1, len(change) if state.active[target, column] else 0):
            white = whitening[0, g] * change[g] - whitening[1, g] * change[g - 1]
            state.residuals[target, g] -= weight * white


@kernel
def _chosen(grid: Grid, state: State, i: int) -> Columns:
    """The columns that node i uses."""
    chosen = np.flatnonzero(state.active[i])
    design = np.empty((len(state.design), len(chosen)))
    for g in range(len(design)):
        for at, j in enumerate(chosen):
            design[g, at] = state.design[g, j]
    return Columns(chosen, design, np.empty((2, len(design) + 2 + len(grid.spans), len(chosen))))


@kernel
def _regress(
    grid: Grid, state: State, node: Node, own: Floats, band: Band, columns: Columns
) -> Regression:
    """The node's regression on some `columns`, at the parameters `own` that gave the `band`."""
    which, design, room = columns
    size, factors, decay = len(which), len(state.factor_size), np.exp(own[k.DECAY])
    drivers = len(state.driver_own)
    carry(grid.spans, band, design, factors, drivers, room)
    right, precision, ridge = np.empty(size), np.empty(size), np.empty(size)
    pull, signs = np.zeros(size), np.empty(size)
    for at, j in enumerate(which):
        factor = j - grid.link.shape[1]
        if factor < 0:
            slab = state.choice[EDGE if j < len(grid.sources) else EFFECT]
            variance, pull[at] = (decay * slab[WIDTH]) ** 2, slab[SIZE] / (decay * slab[WIDTH] ** 2)
        elif factor < factors:
            variance = state.loading_variance[node.i, factor]
        else:
            variance = (grid.priors.driver_loading if at < size - 1 else grid.priors.level) ** 2
        # Each step gives log(1 - loop * weight), here to the second order.
        loop = node.loops[j] * delay.response(grid, own)
        right[at], precision[at], signs[at] = -loop, 1 / variance, node.signs[j]
        ridge[at] = precision[at] + grid.power * loop**2 / len(design)
    right[-1] += band.pinned
    for at in range(size - 1 - drivers, size - 1):
        trust = np.exp(-2 * own[k.NOISE])
        for g in range(len(design)):
            right[at] += trust * grid.sums[node.i, g] * design[g, at]
    for g in range(len(band.pulled)):
        for at in range(size):
            right[at] += band.pulled[g] * room[1, g + 2, at]
    for at in range(size):
        right[at] *= grid.power
    gram, known = np.empty((size, size)), np.zeros(size, np.bool_)
    corner = on_readings(band, design, drivers)
    return Regression(room, corner, grid.power, right, precision, ridge, pull, signs, gram, known)


@kernel
def _update_own(grid: Grid, state: State, node: Node, band: Band, rng: Any) -> Band:
    """Metropolis steps in the node's parameters, with its path and weights integrated out."""
    columns, own = _chosen(grid, state, node.i), state.own[node.i]
    trial, best, kept = own.copy(), -np.inf, band
    reach = min(8 / np.sqrt(grid.power * grid.counts[node.i].sum()), 0.7)
    for turn in range(1 + _OWN_STEPS):
        value = 0.0
        for at in range(len(own)):
            if turn and rng.random() < 0.4:
                trial[at] += reach * rng.random() * rng.standard_normal()
            value -= ((trial[at] - state.centres[at]) / grid.priors.nodes[at, k.OWN]) ** 2 / 2
        if turn:
            band = band_of(grid, state, node.i, trial, node.outside)
        regression = _regress(grid, state, node, trial, band, columns)
        value += grid.power * band.value
        value += parents.project(regression, np.arange(len(columns.which)))[1]
        slow_enough = np.exp(trial[k.DECAY]) * grid.usual_step < k.FASTEST
        accepted = turn == 0 or (slow_enough and -rng.standard_exponential() < value - best)
        if accepted:
            best, kept = value, band
        for at in range(len(own)):
            own[at] = trial[at] = trial[at] if accepted else own[at]
    return kept
