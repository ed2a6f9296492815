"""The graphs' prior, from counts that are kept up as edges flip."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pgnet.arrays import Floats
from pgnet.htergm.gibbs.kernel.elimination import count_bits
from pgnet.htergm.gibbs.kernel.state import DENSITY, STABILITY, TRANSITIVITY, Given, Graphs
from pgnet.jit import hot, inlined

_NEW = 2


@inlined
def softplus(x: float) -> float:
    """log(1 + exp(x))."""
    return max(x, 0.0) + np.log(1 + np.exp(-abs(x)))


@inlined
def window(given: Given, i: int, j: int) -> tuple[int, int]:
    """The first epoch in which both nodes are present, and the end of those."""
    first = max(given.presence[i, 0], given.presence[j, 0])
    return first, min(given.presence[i, 1], given.presence[j, 1])


@inlined
def count(given: Given, graphs: Graphs, t: int, i: int, j: int, sign: int) -> None:
    """Add the pair (i, j) to the counts of epoch t, or with `sign` -1 take it out."""
    first, end = window(given, i, j)
    if first <= t < end:
        last = graphs.edge[t - 1, i, j] if t > first else _NEW
        shared = graphs.shared[t - 1, i, j] if t > first else 0
        graphs.pairs[t, last, shared] += sign
        graphs.edges[t, last] += sign * graphs.edge[t, i, j]
        graphs.edges[t, 3] += sign * graphs.edge[t, i, j] * shared


@hot
def flip(given: Given, graphs: Graphs, t: int, i: int, j: int) -> None:
    """Add or remove an edge. `logp` of this epoch and of the next is then out of date."""
    sign = 1 - 2 * graphs.edge[t, i, j]
    for way in (-1, 1):
        count(given, graphs, t, i, j, way)
        count(given, graphs, t + 1, i, j, way)
        graphs.edge[t, i, j] = graphs.edge[t, j, i] = sign > 0
    graphs.masks[j >> 6, t, i] ^= 1 << (j & 63)
    graphs.masks[i >> 6, t, j] ^= 1 << (i & 63)
    for one, other in ((i, j), (j, i)):
        for word in range(len(graphs.masks)):
            rest = graphs.masks[word, t, other]
            while rest:
                k = 64 * word + trailing_zeros(rest)
                rest &= rest - 1
                if k != one:
                    _share(given, graphs, t, one, k, sign)


@inlined
def _share(given: Given, graphs: Graphs, t: int, i: int, j: int, sign: int) -> None:
    """Give two nodes that are present one more shared neighbour, or one less."""
    shared = graphs.shared[t, i, j]
    graphs.shared[t, i, j] = graphs.shared[t, j, i] = shared + sign
    graphs.wedges[t + 1] += sign
    if t + 1 < min(given.presence[i, 1], given.presence[j, 1]):
        graphs.pairs[t + 1, graphs.edge[t, i, j], shared] -= 1
        graphs.pairs[t + 1, graphs.edge[t, i, j], shared + sign] += 1
        graphs.edges[t + 1, 3] += sign * graphs.edge[t + 1, i, j]


@inlined
def degree(graphs: Graphs, t: int, i: int) -> int:
    """The node's number of edges."""
    total = 0
    for word in range(len(graphs.masks)):
        total += count_bits(graphs.masks[word, t, i])
    return total


@hot
def base_rates(scalars: Floats, rates: Floats) -> None:
    """rates (3, 3) without transitivity, by a pair's last state: log odds, their softplus, odds."""
    rates[0, 0] = -scalars[DENSITY] - scalars[STABILITY]
    rates[0, 1] = -scalars[DENSITY] + scalars[STABILITY]
    rates[0, _NEW] = softplus(rates[0, 1]) - softplus(-rates[0, 0])
    for last in range(3):
        rates[1, last], rates[2, last] = softplus(rates[0, last]), np.exp(rates[0, last])


@hot
def log_prior(graphs: Graphs, scalars: Floats, rates: Floats, t: int) -> float:
    """The log probability of epoch t's graph, given the last."""
    size = graphs.pairs.shape[2]
    each = scalars[TRANSITIVITY] * size / max(graphs.wedges[t], 1)
    total = each * graphs.edges[t, 3]
    for last in range(3):
        total += rates[0, last] * graphs.edges[t, last] - rates[1, last] * graphs.pairs[t, last, 0]
    rise = np.exp(each)
    for last in range(2):
        # Dense graphs spend their time here, so the odds are carried along, and a series stands in
        # for the logarithm where it is exact.
        odds, inverse = rates[2, last], 1 / rates[2, last]
        left = graphs.pairs[t, last, 1:].sum()
        for shared in range(1, size):
            if not left:
                break
            odds, inverse, pairs = odds * rise, inverse * (1 / rise), graphs.pairs[t, last, shared]
            y, left = min(odds, inverse), left - pairs
            if y < 0.003:
                rest = y * (1 - y * (1 / 2 - y * (1 / 3 - y * (1 / 4 - y * 0.2))))
            else:
                rest = np.log(1 + y)
            total -= pairs * (max(rates[0, last] + each * shared, 0.0) + rest)
    return total
