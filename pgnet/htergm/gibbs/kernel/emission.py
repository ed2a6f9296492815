"""What the samples say about a change in one strength or bias.

A change that multiplies the weight of some event by g (two spins agree, or one is up) multiplies
the normaliser by 1 + q (g - 1), where q is the event's probability before. For the true emission q
is the same for a whole epoch, and comes from elimination. In the pseudo-likelihood each conditional
has its own.
"""

from typing import NamedTuple

import numpy as np

from pgnet.arrays import Flags, Floats
from pgnet.htergm.gibbs.kernel.elimination import Tree, find_means, plan, sum_out
from pgnet.htergm.gibbs.kernel.state import POWER, Given, State
from pgnet.jit import hot, kernel, summing

_CHUNK = 16  # samples whose factors cannot overflow together


class Room(NamedTuple):
    """Arrays that a sweep works in."""

    tree: Tree
    agree: Floats  # (P, P) exp(2 strength)
    field: Floats  # (T, P) exp(2 bias)
    means: Floats  # (T, 2, P) exact: each spin's, with the current node down and up
    up: Floats  # (T,) exact: the probability that the current node is up
    stale: Flags  # (T,) where those two are out of date
    odds: Floats  # (P, N) pseudo: that each spin is up, given the others
    chance: Floats  # (2, N) pseudo: q in each conditional; exact: row 0 has each epoch's
    events: Floats  # (T,) how often the event happened
    # (2, T, 5) for two strengths: the filter's (off, on); the transition's two; a draw
    path: Floats
    rates: Floats  # (3, 3) as `base_rates` gives them
    products: Floats  # (T, P, P) the sums of two spins' products; NaN until known
    strength: Floats  # (P, P) a move of all at once is tried in these two
    bias: Floats  # (T, P)

    @classmethod
    def of(cls, given: Given) -> "Room":
        """Allocate the working arrays for the model and data in `given`."""
        (size, samples), epochs = given.missing.shape, len(given.starts) - 1
        return cls(
            Tree.for_nodes(size if given.exact else 1),
            np.empty((size, size)),
            np.empty((epochs, size)),
            np.empty((epochs, 2, size)),
            np.empty(epochs),
            np.ones(epochs, bool),
            np.empty((size, samples)),
            np.empty((2, max(samples, epochs))),
            np.empty(epochs),
            np.empty((2, epochs, 5)),
            np.empty((3, 3)),
            np.full((epochs, size, size), np.nan),
            np.empty((size, size)),
            np.empty((epochs, size)),
        )


@hot
def tilt(odds: Floats, spins: Floats, factor: float) -> None:
    """Multiply the odds by the factor where the spins are up, and divide where they are down."""
    inverse = 1 / factor
    for d in range(len(odds)):
        odds[d] *= factor if spins[d] > 0 else inverse


@hot
def prepare(given: Given, state: State, room: Room) -> None:
    """Bring the room in line with the strengths, biases and spins."""
    size = len(state.strength)
    for i in range(size):
        for j in range(i):
            room.agree[i, j] = room.agree[j, i] = np.exp(2 * state.strength[i, j])
        for t in range(len(room.up)):
            same = t > 0 and state.bias[t, i] == state.bias[t - 1, i]
            room.field[t, i] = room.field[t - 1, i] if same else np.exp(2 * state.bias[t, i])
    if not given.exact:
        for i in range(size):
            for t in range(len(room.up)):
                room.odds[i, given.starts[t] : given.starts[t + 1]].fill(room.field[t, i])
            for j in range(size):
                edge, start = state.graphs.edge[:, i, j], 0
                for t in range(len(edge)):
                    stop = given.starts[t + 1]
                    if edge[t] and (t + 1 == len(edge) or not edge[t + 1]):
                        tilt(room.odds[i, start:stop], state.spins[j, start:], room.agree[i, j])
                    start = start if edge[t] else stop


@hot
def eliminate(state: State, room: Room, t: int, held: int) -> tuple[float, float]:
    """`sum_out` for epoch t. A table too large, or beyond the allowance, is flagged in `work`."""
    rows = plan(state.graphs.masks[0, t], held, room.tree)
    state.work[0] -= rows
    if rows < 0 or state.work[0] < 0:
        state.work[1] = 1
        return 0.0, 0.0
    return sum_out(state.graphs.masks[0, t], room.agree, room.field[t], held, room.tree)


@hot
def refresh(given: Given, state: State, room: Room, i: int, first: int, end: int) -> None:
    """Bring `means` and `up` up to date for node i, in the epochs from `first` to before `end`."""
    masks = state.graphs.masks[0]
    for t in range(first, end):
        if not room.stale[t] or given.starts[t] == given.starts[t + 1]:
            continue
        same = t > 0 and not room.stale[t - 1]
        for j in range(masks.shape[1]):
            same = same and masks[t, j] == masks[t - 1, j]
            same = same and room.field[t, j] == room.field[t - 1, j]
        if same:
            room.up[t] = room.up[t - 1]
            for j in range(masks.shape[1]):
                room.means[t, 0, j] = room.means[t - 1, 0, j]
                room.means[t, 1, j] = room.means[t - 1, 1, j]
        else:
            log_down, log_up = eliminate(state, room, t, i)
            if state.work[1]:
                return
            find_means(i, room.tree, room.means[t])
            room.up[t] = 1 / (1 + np.exp(log_down - log_up))
        room.stale[t] = False


@kernel
def multiply_spins(given: Given, state: State, room: Room) -> None:
    """Fill in `room.products`: for each epoch, the sum of x_i x_j over its samples."""
    for t in range(len(room.up)):
        spins = np.ascontiguousarray(state.spins[:, given.starts[t] : given.starts[t + 1]])
        np.dot(spins, spins.T, room.products[t])


@hot
def _agreeing(odds: Floats, other: Floats, agree: float, chance: Floats) -> None:
    for d in range(len(odds)):
        same, differ = (odds[d], agree) if other[d] > 0 else (1.0, odds[d] * agree)
        chance[d] = same / (same + differ)


@hot
def weigh_pair(
    given: Given, state: State, room: Room, i: int, j: int, first: int, end: int
) -> None:
    """Fill in `events` and `chance` for the pair's agreeing, in the graphs without its edge."""
    if given.exact:
        refresh(given, state, room, i, first, end)
    edge, start = state.graphs.edge[:, i, j], given.starts[first]
    for t in range(first, end):
        room.events[t] = (room.products[t, i, i] + room.products[t, i, j]) / 2
        agree = room.agree[i, j] if edge[t] else 1.0
        if given.exact:
            up = room.up[t]
            same = (1 + up * room.means[t, 1, j] - (1 - up) * room.means[t, 0, j]) / 2
            room.chance[0, t] = same / (same + agree * (1 - same))
        elif t + 1 == end or edge[t + 1] != edge[t]:  # long loops are faster than one an epoch
            span = slice(start, given.starts[t + 1])
            _agreeing(room.odds[i, span], state.spins[j, span], agree, room.chance[0, span])
            _agreeing(room.odds[j, span], state.spins[i, span], agree, room.chance[1, span])
            start = given.starts[t + 1]


@hot
def weigh_node(given: Given, state: State, room: Room, i: int, first: int, end: int) -> None:
    """Fill in `events` and `chance` for the node's being up."""
    if given.exact:
        refresh(given, state, room, i, first, end)
    for t in range(first, end):
        room.events[t] = 0.0
        if given.exact:
            room.chance[0, t] = room.up[t]
        for d in range(given.starts[t], given.starts[t + 1]):
            room.events[t] += (state.spins[i, d] > 0) * (1.0 if given.exact else POWER)
            if not given.exact:
                room.chance[0, d], room.chance[1, d] = room.odds[i, d] / (1 + room.odds[i, d]), 0.0


@summing
def _product(one: Floats, other: Floats, rise: float) -> float:
    total = 1.0
    for d in range(len(one)):
        total *= (1 + rise * one[d]) * (1 + rise * other[d])
    return total


@hot
def log_ratio(given: Given, room: Room, t: int, change: float, rise: float) -> float:
    """Epoch t's gain in log-likelihood, if the event's log weight gains `change`, log(1 + rise)."""
    start, end, total = given.starts[t], given.starts[t + 1], room.events[t] * change
    if given.exact:
        total -= (end - start) * np.log(1 + rise * room.chance[0, t]) if end > start else 0.0
        return given.weight * total
    chunk = _CHUNK * int(20 / max(abs(change), 0.1)) or 1
    for at in range(start, end, chunk):
        stop = min(at + chunk, end)
        total -= POWER * np.log(_product(room.chance[0, at:stop], room.chance[1, at:], rise))
    return given.weight * total


@hot
def log_likelihood(given: Given, state: State, room: Room) -> float:
    """The log-likelihood of the present nodes' spins, imputed ones too. It calls `prepare`."""
    prepare(given, state, room)
    total, scale = 0.0, 1.0
    for t in range(len(room.up)):
        start, end = given.starts[t], given.starts[t + 1]
        if given.exact and end > start:
            down, up = eliminate(state, room, t, 0)
            total -= (end - start) * np.logaddexp(down, up)
        for i in range(len(state.strength)):
            if not given.presence[i, 0] <= t < given.presence[i, 1]:
                total += given.exact * (end - start) * np.log(1 + room.field[t, i])
            elif given.exact:
                for d in range(start, end):
                    total += (1 + state.spins[i, d]) * state.bias[t, i]
                for j in range(i):
                    agreeing = end - start + room.products[t, i, j]
                    total += state.graphs.edge[t, i, j] * state.strength[i, j] * agreeing
            else:
                for d in range(start, end):
                    odds = room.odds[i, d]
                    scale *= (odds if state.spins[i, d] > 0 else 1.0) / (1 + odds)
                    if scale < 1e-100:
                        total, scale = total + POWER * np.log(scale), 1.0
    return given.weight * (total + POWER * np.log(scale))
