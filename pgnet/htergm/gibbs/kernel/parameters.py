"""The updates of all but the pairs: missing spins, biases, and the parameters that all share."""

import numpy as np
from numpy.random import Generator

from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.kernel.emission import Room, log_ratio, weigh_node
from pgnet.htergm.gibbs.kernel.paths import prior_strength
from pgnet.htergm.gibbs.kernel.state import Given, State
from pgnet.htergm.gibbs.kernel.transition import base_rates, log_prior
from pgnet.jit import hot

_TRANSITION_STEPS, _SIZE_STEPS = 10, 8
# The directions of steps in (density, stability, transitivity). The sum of the first two sets how
# often edges appear; their difference, how often they go.
_WAYS = (1.0, 1.0, 0.0), (1.0, -1.0, 0.0), (0.0, 0.0, 3.0), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)


@hot
def jump(rng: Generator, least: float, most: float) -> float:
    """A symmetric step of a random scale, which needs no tuning."""
    return least * (most / least) ** rng.random() * rng.standard_normal()


@hot
def shift(value: float, step: float, prior: tuple[float, float]) -> float:
    """The change in a normal log density, of `prior` (mean, deviation), as `value` moves a step."""
    return ((value - prior[0]) ** 2 - (value + step - prior[0]) ** 2) / (2 * prior[1] ** 2)


@hot
def fill_missing(given: Given, state: State, rng: Generator) -> bool:
    """Draw each missing spin given the others, and say whether there was one."""
    size, found = len(state.strength), False
    for i in range(size):
        for t in range(given.presence[i, 0], given.presence[i, 1]):
            for d in range(given.starts[t], given.starts[t + 1]):
                if given.missing[i, d]:
                    lean = state.bias[t, i]
                    for j in range(size):
                        if state.graphs.edge[t, i, j]:
                            lean += state.strength[i, j] * state.spins[j, d]
                    state.spins[i, d] = 1.0 if rng.logistic() < 2 * lean else -1.0
                    found = True
    return found


@hot
def update_bias(given: Given, state: State, room: Room, i: int, rng: Generator) -> None:
    """Move node i's bias in all epochs, and if it varies, then in stretches of all lengths."""
    epochs, bias, walk = len(room.up), state.bias[:, i], (0.0, state.scalars[k.STEP])
    for move in range(2 + epochs * (given.bias == k.VARYING)):
        length = epochs if move < 2 else int(epochs ** (rng.random() ** 2))
        start = int(rng.random() * (epochs + length - 1)) - length + 1 if move >= 2 else 0
        start, stop = max(start, 0), min(start + length, epochs)
        samples = given.starts[stop] - given.starts[start]
        step = jump(rng, 1.0, 6.0) / np.sqrt(samples + 4)
        first, end = max(start, given.presence[i, 0]), min(stop, given.presence[i, 1])

        before, prior = (bias[start - 1], walk) if start else (0.0, (0.0, k.BIAS_SD))
        log_odds = shift(bias[start] - before, step, prior)
        if stop < epochs:
            log_odds += shift(bias[stop - 1] - bias[stop], step, walk)
        weigh_node(given, state, room, i, first, end)
        rise = np.expm1(2 * step)
        for t in range(first, end):
            log_odds += log_ratio(given, room, t, 2 * step, rise)
        if -rng.standard_exponential() < log_odds:
            for t in range(start, stop):
                bias[t] += step
                room.field[t, i] *= 1 + rise
                room.up[t] *= (1 + rise) / (1 + rise * room.up[t])
            if not given.exact:
                for d in range(given.starts[start], given.starts[stop]):
                    room.odds[i, d] *= 1 + rise


@hot
def update_step(state: State, rng: Generator) -> None:
    """Draw the size of the biases' steps."""
    epochs, size = state.bias.shape
    scale = k.STEP_PRIOR[1] / epochs
    for t in range(1, epochs):
        for i in range(size):
            scale += (state.bias[t, i] - state.bias[t - 1, i]) ** 2 / 2
    shape = k.STEP_PRIOR[0] + size * (epochs - 1) / 2
    state.scalars[k.STEP] = np.sqrt(scale / rng.standard_gamma(shape))


@hot
def update_strengths_law(given: Given, state: State, rng: Generator) -> None:
    """Learn the strengths' prior from the pairs that are ever an edge, and draw the others anew."""
    scalars, size = state.scalars, len(state.strength)
    count = positive = total = 0.0
    for i in range(size):
        for j in range(i):
            if state.graphs.edge[:, i, j].any():
                count, positive = count + 1, positive + (state.strength[i, j] > 0)
                total += abs(state.strength[i, j]) ** (-1 / k.SPREAD)
    scalars[k.SHARE] = rng.beta(k.SHARE_PRIOR + positive, k.SHARE_PRIOR + count - positive)
    for _ in range(_SIZE_STEPS if given.strength == k.EACH else 0):
        step = 0.6 * rng.standard_normal() / np.sqrt(count + 1)
        log_odds = shift(scalars[k.SIZE], step, k.SIZE_PRIOR) + count * step / k.SPREAD
        log_odds -= total * np.exp(scalars[k.SIZE] / k.SPREAD) * np.expm1(step / k.SPREAD)
        if -rng.standard_exponential() < log_odds:
            scalars[k.SIZE] += step
    for i in range(size):
        for j in range(i):
            if not state.graphs.edge[:, i, j].any():
                drawn = prior_strength(given, scalars, rng)
                if abs(drawn) < k.LARGEST_STRENGTH:
                    state.strength[i, j] = state.strength[j, i] = drawn


@hot
def total_prior(state: State, room: Room) -> float:
    """The log probability of all graphs. It brings `rates` and `logp` up to date."""
    base_rates(state.scalars, room.rates)
    total = 0.0
    for t in range(len(room.up)):
        state.graphs.logp[t] = log_prior(state.graphs, state.scalars, room.rates, t)
        total += state.graphs.logp[t]
    return total


@hot
def update_transition(given: Given, state: State, room: Room, rng: Generator) -> None:
    """Metropolis steps in density, stability and transitivity."""
    prior, scalars = given.transition, state.scalars
    if not (prior[0, 1] or prior[1, 1] or prior[2, 1]):
        return
    before = total_prior(state, room)
    for turn in range(_TRANSITION_STEPS):
        way, step, log_odds = _WAYS[turn % len(_WAYS)], jump(rng, 0.02, 0.5), 0.0
        old = scalars[k.DENSITY], scalars[k.STABILITY], scalars[k.TRANSITIVITY]
        for at in range(3):
            if prior[at, 1]:
                log_odds += shift(scalars[at], step * way[at], (prior[at, 0], prior[at, 1]))
                scalars[at] += step * way[at]
        after = total_prior(state, room)
        if -rng.standard_exponential() < log_odds + after - before:
            before = after
        else:
            scalars[k.DENSITY], scalars[k.STABILITY], scalars[k.TRANSITIVITY] = old
