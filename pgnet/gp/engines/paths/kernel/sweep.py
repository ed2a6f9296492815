"""A sweep over all nodes, the hidden shocks, and the parameters that nodes share."""

import math

import numpy as np

from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.delay import draw_delay
from pgnet.gp.engines.paths.kernel.node import add_row, draw_along, factorise, whiten
from pgnet.gp.engines.paths.kernel.state import Grid, State
from pgnet.gp.engines.paths.kernel.update import set_column, show_source, update_node
from pgnet.jit import Floats, Ints, entry, hot, kernel

_TAILS = 3.0  # degrees of freedom of a shock's effects, so that it may hit few nodes
_SHOCK_PRIOR = (-3.5, 2.0)  # the log of the variance of a shock's effects is normal
_SHARED_STEPS = 3


@entry
def sweep(grid: Grid, state: State, rng: np.random.Generator, chances: Floats, edges: bool) -> None:
    """Update everything once. `chances` gets each edge's and input's conditional probability.

    Without `edges`, only those that are certain are allowed.
    """
    size, sources = len(state.paths), len(grid.sources)
    room = np.empty((2, len(grid.step) + 2, state.design.shape[1]))
    odds = np.empty(chances.shape[1])
    counts = np.zeros((2, len(odds)), np.int64)  # of the pairs whose prior is learned: on, and all
    for i in range(size):
        _count(grid, state, i, counts, 1)
    forward = rng.random() < 0.5
    for turn in range(size):
        i = turn if forward else size - 1 - turn
        _count(grid, state, i, counts, -1)
        shape = _degree_law(state.shared, sources)
        for j, belief in enumerate(grid.belief[i]):
            on, off = shape if j < sources else (1.0, 3.0)
            if np.isnan(belief):
                belief = (on + counts[0, j]) / (on + off + counts[1, j])
            allowed = edges or j >= sources or belief == 1
            odds[j] = np.log(belief / (1 - belief)) if allowed else -np.inf
        update_node(grid, state, i, odds, rng, room, chances[i])
        _count(grid, state, i, counts, 1)
    for shock in range(grid.shocks):
        _update_shock(grid, state, shock, rng)
    _update_shared(grid, state, counts, rng)
    if edges and grid.delayed:
        state.delay[0], line = draw_delay(grid, state, rng), np.empty(len(grid.step))
        for column in range(sources):
            show_source(grid, state, column, line)


@hot
def _count(grid: Grid, state: State, i: int, counts: Ints, sign: int) -> None:
    for j in range(counts.shape[1]):
        if np.isnan(grid.belief[i, j]):
            counts[0, j] += sign * state.active[i, j]
            counts[1, j] += sign


@hot
def _degree_law(shared: Floats, sources: int) -> tuple[float, float]:
    """The beta law of a source's share of targets. A target has exp(DEGREE) parents or so."""
    evenness = np.exp(shared[k.EVENNESS])
    return evenness, evenness * (sources + 1) * np.exp(-shared[k.DEGREE])


@kernel
def _update_shock(grid: Grid, state: State, shock: int, rng: np.random.Generator) -> None:
    """A hidden shock's course, which has the nodes' usual rate, and the prior of its effects."""
    size, column = len(grid.step), len(grid.sources) + grid.inputs + shock
    prior, energy = np.empty((2, size)), np.zeros((size, 4))
    rate = np.exp(state.centres[k.RATE]) if grid.smooth else np.inf
    whiten(grid.step, np.full(size, np.nan), rate, 1 + np.exp(state.centres[k.DECAY]) / rate, prior)
    for g in range(size):
        add_row(energy, g, prior[0, g] or 1.0, -prior[1, g], 0.0, 0.0)
    for i in range(len(state.paths)):
        weight, before = state.weights[i, column], 0.0
        for g in range(1, size):
            rest = state.errors[i, g] + weight * state.design[g, column]
            now, last = state.whitening[i, 0, g], state.whitening[i, 1, g]
            add_row(energy, g, weight * now, -weight * last, 0.0, now * rest - last * before)
            before = rest
    root, course = np.zeros((size + 2, 3)), np.empty(size)
    factorise(energy, root, course)
    draw_along(root, course, rng, course)
    set_column(state, column, course)

    effects, scale = state.weights[:, column], state.loading[-1, shock]
    for _ in range(_SHARED_STEPS):
        trial = scale * np.exp(rng.standard_normal() * 3 / np.sqrt(len(effects) + 3))
        gain = _effects_density(effects, trial) - _effects_density(effects, scale)
        scale = trial if -rng.standard_exponential() < gain else scale
    state.loading[-1, shock] = scale
    for i, effect in enumerate(effects):
        state.loading[i, shock] = (_TAILS * scale + effect**2) / rng.chisquare(_TAILS + 1)


@hot
def _effects_density(effects: Floats, scale: float) -> float:
    total = -(((np.log(scale) - _SHOCK_PRIOR[0]) / _SHOCK_PRIOR[1]) ** 2) / 2
    for effect in effects:
        total -= np.log(scale) / 2 + (_TAILS + 1) / 2 * np.log(1 + effect**2 / (_TAILS * scale))
    return total


@hot
def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@hot
def _shared_density(grid: Grid, state: State, counts: Ints) -> float:
    shared, sources, total = state.shared, len(grid.sources), 0.0
    for at in range(len(shared)):
        total -= ((shared[at] - k.SHARED_PRIORS[at][0]) / k.SHARED_PRIORS[at][1]) ** 2 / 2
    on, off = _degree_law(shared, sources)
    for j in range(sources):
        total += _log_beta(on + counts[0, j], off + counts[1, j] - counts[0, j]) - _log_beta(
            on, off
        )
    edges, inputs = k.slab(shared, True), k.slab(shared, False)
    for i in range(len(state.paths)):
        for j in range(counts.shape[1]):
            if state.active[i, j]:
                mean, spread = edges if j < sources else inputs
                gain = abs(state.weights[i, j]) * np.exp(-state.own[i, k.DECAY])
                total += np.log((1 + np.exp(-2 * gain * mean / spread**2)) / spread)
                total -= ((gain - mean) / spread) ** 2 / 2
    return total


@hot
def _update_shared(grid: Grid, state: State, counts: Ints, rng: np.random.Generator) -> None:
    size, shared = len(state.paths), state.shared
    for at in range(len(state.centres)):
        mean, deviation, own = k.PRIORS[at]
        precision = deviation**-2 + size / own**2
        mean = (mean / deviation**2 + state.own[:, at].sum() / own**2) / precision
        state.centres[at] = mean + rng.standard_normal() / np.sqrt(precision)
    for i in range(size):
        weight, precision, total = np.exp(-2 * state.own[i, k.START]), k.LEVEL_SD**-2, 0.0
        for g in range(len(grid.step)):
            if not grid.step[g]:
                precision, total = precision + weight, total + weight * state.paths[i, g]
        state.start[i] = total / precision + rng.standard_normal() / np.sqrt(precision)
    before = _shared_density(grid, state, counts)
    for turn in range(_SHARED_STEPS * len(shared)):
        at = turn % len(shared)
        old = shared[at]
        shared[at] += rng.standard_normal() * k.SHARED_PRIORS[at][1] * 4 / np.sqrt(size + 5)
        after = _shared_density(grid, state, counts)
        if -rng.standard_exponential() < after - before:
            before = after
        else:
            shared[at] = old
