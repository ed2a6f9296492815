"""Moves of all strengths, or all biases, along with the parameter of their prior.

Where the data say little about each, they and that parameter would otherwise hold each other still.
"""

import numpy as np

from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.kernel.emission import Room, log_likelihood
from pgnet.htergm.gibbs.kernel.parameters import jump, shift
from pgnet.htergm.gibbs.kernel.state import Given, State
from pgnet.jit import hot

_LEVEL = -1  # the bias that all nodes share, beside the places in `scalars`


@hot
def move_together(given: Given, state: State, room: Room, rng: np.random.Generator) -> None:
    """A Metropolis step in each that is learned: typical strength, bias step and shared bias."""
    before, scalars = np.nan, state.scalars
    for what, learned in (
        (k.SIZE, given.strength in (k.SHARED, k.EACH)),
        (k.STEP, given.bias == k.VARYING),
        (_LEVEL, given.bias == k.SHARED),
    ):
        if not learned:
            continue
        before = log_likelihood(given, state, room) if np.isnan(before) else before
        step = jump(rng, 0.02, 0.5)
        log_odds = _move_strengths(state, room, what, step) + _move_biases(state, room, what, step)
        moved = State(state.graphs, state.spins, room.strength, room.bias, scalars, state.work)
        after = log_likelihood(given, moved, room) if log_odds > -np.inf else before
        if -rng.standard_exponential() < log_odds + after - before:
            before = after
            for i in range(len(state.strength)):
                for j in range(len(state.strength)):
                    state.strength[i, j] = room.strength[i, j]
                for t in range(len(state.bias)):
                    state.bias[t, i] = room.bias[t, i]
            if what == k.SIZE:
                scalars[what] += step
            elif what == k.STEP:
                scalars[what] *= np.exp(step)


@hot
def _move_strengths(state: State, room: Room, what: int, step: float) -> float:
    """Put the strengths that go with the step into the room, and return the prior's log ratio."""
    scalars, factor = state.scalars, np.exp(step)
    for i in range(len(state.strength)):
        room.strength[i, i] = 0.0
        for j in range(i):
            value = state.strength[i, j] * (factor if what == k.SIZE else 1.0)
            if abs(value) > k.LARGEST_STRENGTH:
                return -np.inf
            room.strength[i, j] = room.strength[j, i] = value
    return shift(scalars[k.SIZE], step, k.SIZE_PRIOR) if what == k.SIZE else 0.0


@hot
def _move_biases(state: State, room: Room, what: int, step: float) -> float:
    """Put the biases that go with the step into the room, and return the prior's log ratio.

    Biases that follow a random walk are stretched around their mean.
    """
    (epochs, size), total = state.bias.shape, 0.0
    stretch, lift = np.expm1(step) if what == k.STEP else 0.0, step if what == _LEVEL else 0.0
    for i in range(size):
        mean = 0.0
        for t in range(epochs):
            mean += state.bias[t, i] / epochs
        for t in range(epochs):
            room.bias[t, i] = state.bias[t, i] + lift + stretch * (state.bias[t, i] - mean)
        if what == k.STEP or i == 0:
            total += shift(state.bias[0, i], room.bias[0, i] - state.bias[0, i], (0.0, k.BIAS_SD))
    if what == k.STEP:
        shape, scale = k.STEP_PRIOR
        variance = epochs * state.scalars[k.STEP] ** 2
        total -= 2 * shape * step + scale / variance * np.expm1(-2 * step)
    return total
