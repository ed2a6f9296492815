"""The entries of the sampler."""

import numpy as np

from pgnet.arrays import Flags, Floats
from pgnet.htergm.gibbs.kernel import parameters
from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.kernel.emission import Room, multiply_spins, prepare
from pgnet.htergm.gibbs.kernel.paths import update_pair
from pgnet.htergm.gibbs.kernel.state import Given, Graphs, State
from pgnet.htergm.gibbs.kernel.together import move_together
from pgnet.htergm.gibbs.kernel.transition import count, flip, window
from pgnet.jit import entry, hot


def no_graphs(given: Given) -> Graphs:
    """Graphs without edges."""
    epochs, size = len(given.starts) - 1, len(given.presence)
    graphs = Graphs(
        np.zeros((epochs, size, size), np.int8),
        np.zeros((size // 64 + 1, epochs, size), np.int64),
        np.zeros((epochs, size, size), np.int32),
        np.zeros(epochs + 1, np.int64),
        np.zeros((epochs + 1, 3, size), np.int64),
        np.zeros((epochs + 1, 4), np.int64),
        np.zeros(epochs + 1),
    )
    _count_pairs(given, graphs)
    return graphs


@entry
def _count_pairs(given: Given, graphs: Graphs) -> None:
    for t in range(len(graphs.edge)):
        for i in range(len(given.presence)):
            for j in range(i):
                count(given, graphs, t, i, j, 1)


@entry
def set_graphs(given: Given, graphs: Graphs, wanted: Flags) -> None:
    """Take the edges above the diagonal of `wanted` (T, P, P), where both nodes are present."""
    for j in range(len(given.presence)):
        for i in range(j):
            first, end = window(given, i, j)
            for t in range(first, end):
                if wanted[t, i, j] != graphs.edge[t, i, j]:
                    flip(given, graphs, t, i, j)


@entry
def run(
    given: Given, state: State, room: Room, rng: np.random.Generator, sweeps: int, tally: Floats
) -> None:
    """Make `sweeps` Gibbs sweeps, and add each to `tally` (pairs, T, 4) unless it is empty."""
    size = len(state.strength)
    for _ in range(sweeps):
        if parameters.fill_missing(given, state, rng) or np.isnan(room.products[0, 0, 0]):
            multiply_spins(given, state, room)
        parameters.update_transition(given, state, room, rng)
        if given.bias == k.VARYING:
            parameters.update_step(state, rng)
        if given.strength in (k.SHARED, k.EACH):
            parameters.update_strengths_law(given, state, rng)
        move_together(given, state, room, rng)
        prepare(given, state, room)
        parameters.total_prior(state, room)
        for i in range(size):
            room.stale.fill(True)
            if given.bias in (k.EACH, k.VARYING):
                parameters.update_bias(given, state, room, i, rng)
            # Once a node's means are known, its pairs cost little: so each is updated twice.
            for j in range(size if given.exact else i):
                if j != i:
                    update_pair(given, state, room, i, j, rng)
                if state.work[1]:
                    return
        if len(tally):
            _add(given, state, tally)


@hot
def _add(given: Given, state: State, tally: Floats) -> None:
    edge, size, pair = state.graphs.edge, len(state.strength), 0
    for i in range(size):
        for j in range(i + 1, size):
            first, end = window(given, i, j)
            for t in range(first, end):
                if edge[t, i, j]:
                    tally[pair, t, k.ON] += 1
                    tally[pair, t, k.APPEARED] += t > first and not edge[t - 1, i, j]
                    tally[pair, t, k.WEIGHT] += state.strength[i, j]
                    tally[pair, t, k.SQUARE] += state.strength[i, j] ** 2
            pair += 1
