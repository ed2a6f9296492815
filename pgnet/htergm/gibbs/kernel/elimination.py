"""Exact sums over the spins of a sparse graph, by variable elimination.

A graph is one bit mask of neighbours for each node. A state weighs `field[i]` = exp(2 bias_i) for
each spin that is up, and `agree[i, j]` = exp(2 strength_ij) for each edge whose spins agree. One
node is held, down in lane 0 and up in lane 1. The work is 2^k for a node that has k neighbours left
when it is summed out.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from pgnet.arrays import Floats, Ints
from pgnet.jit import entry, hot, inlined

MOST_NODES = 63
_MOST_ENTRIES = 2**20


class Tree(NamedTuple):
    """Room for one elimination. A node's table has a row for each state of its scope."""

    order: Ints  # (P,) the nodes as they are summed out
    scope: Ints  # (P,) the neighbours that each has left by then
    place: Ints  # (P,) where its table starts
    children: Ints  # (P,) the nodes whose sums it takes in
    table: Floats  # (entries, 6) each lane's weight with the node down; with it up; their sum
    rows: Ints  # (entries,) for each row of a table, the row of a child's

    @classmethod
    def for_nodes(cls, count: int) -> "Tree":
        """Allocate a tree for graphs of `count` nodes."""
        entries = table_rows(count)
        order, scope, place, children = np.zeros((4, count), np.int64)
        table, rows = np.empty((entries, 6)), np.empty(entries, np.int64)
        return cls(order, scope, place, children, table, rows)


def table_rows(nodes: int) -> int:
    """The rows to allocate: enough for any graph of up to 21 nodes, and for larger sparse ones."""
    return min(1 << nodes, _MOST_ENTRIES)


@intrinsic
def count_bits(_context: Any, mask: Any) -> Any:
    """The number of bits that are set."""
    return mask(mask), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@hot
def plan(graph: Ints, held: int, tree: Tree) -> int:
    """Order the nodes, fewest neighbours first. Returns the tables' rows, or -1 if too many."""
    size, scope = len(graph), tree.scope
    left, waiting, rows = ((1 << size) - 1) ^ (1 << held), 0, 0
    for v in range(size):
        scope[v] = graph[v] & left
    for step in range(size - 1):
        v, fewest, rest = 0, size, left
        while rest and fewest > 1:
            u = trailing_zeros(rest)
            rest &= rest - 1
            if count_bits(scope[u]) < fewest:
                v, fewest = u, count_bits(scope[u])
        tree.order[step], tree.place[v], tree.children[v] = v, rows, 0
        rows += 1 << fewest
        if rows > len(tree.rows):
            return -1
        rest = waiting
        while rest:
            u = trailing_zeros(rest)
            rest &= rest - 1
            tree.children[v] |= (scope[u] >> v & 1) << u
        left, rest = left ^ (1 << v), scope[v]
        waiting = waiting ^ tree.children[v] | (fewest > 0) << v
        while rest:
            u = trailing_zeros(rest)
            rest &= rest - 1
            scope[u] = (scope[u] | scope[v]) & left & ~(1 << u)
    return rows


@inlined
def _match(tree: Tree, v: int, child: int) -> int:
    """Fill in `rows` for v down. Returns how much further the child's row is with v up."""
    inner, rest, size = tree.scope[child], tree.scope[v], 1
    tree.rows[0] = tree.place[child]
    while rest:
        bit = rest & -rest
        rest ^= bit
        stride = 1 << count_bits(inner & (bit - 1)) if inner & bit else 0
        for s in range(size):
            tree.rows[size + s] = tree.rows[s] + stride
        size *= 2
    return 1 << count_bits(inner & ((1 << v) - 1))


@hot
def sum_out(
    graph: Ints, agree: Floats, field: Floats, held: int, tree: Tree
) -> tuple[float, float]:
    """After `plan`: the log of the total weight with the held node down, and with it up."""
    table, log_down, log_up, down, up = tree.table, 0.0, 0.0, 1.0, field[held]
    for step in range(len(graph) - 1):
        v = tree.order[step]
        top, size, rest = tree.place[v], 1, tree.scope[v]
        tie = agree[v, held] if graph[v] >> held & 1 else 1.0
        table[top, 0], table[top, 1] = tie, 1.0
        table[top, 2], table[top, 3] = field[v], field[v] * tie
        while rest:
            u = trailing_zeros(rest)
            rest &= rest - 1
            tie = agree[v, u] if graph[v] >> u & 1 else 1.0
            for s in range(top, top + size):
                for lane in range(2):
                    table[s + size, lane] = table[s, lane]
                    table[s + size, 2 + lane] = table[s, 2 + lane] * tie
                    table[s, lane] *= tie
            size *= 2
        rest = tree.children[v]
        while rest:
            stride = _match(tree, v, trailing_zeros(rest))
            rest &= rest - 1
            for s in range(size):
                for lane in range(2):
                    table[top + s, lane] *= table[tree.rows[s], 4 + lane]
                    table[top + s, 2 + lane] *= table[tree.rows[s] + stride, 4 + lane]
        # Each sum is kept relative to its first row, so that none overflows.
        one, other = table[top, 0] + table[top, 2], table[top, 1] + table[top, 3]
        down, up, one, other = down * one, up * other, 1 / one, 1 / other
        for s in range(top, top + size):
            table[s, 4] = (table[s, 0] + table[s, 2]) * one
            table[s, 5] = (table[s, 1] + table[s, 3]) * other
        if not 1e-100 < down < 1e100:
            log_down, log_up, down, up = log_down + np.log(down), log_up + np.log(up), 1.0, 1.0
    return log_down + np.log(down), log_up + np.log(up)


@hot
def find_means(held: int, tree: Tree, means: Floats) -> None:
    """After `sum_out`: means (2, P), each spin's mean with the held node down and up.

    Going back, each table's sums are replaced by the probabilities of its scope's states.
    """
    table, means[0, held], means[1, held] = tree.table, -1.0, 1.0
    for step in range(len(tree.order) - 2, -1, -1):
        v = tree.order[step]
        top, size = tree.place[v], 1 << count_bits(tree.scope[v])
        means[0, v] = means[1, v] = 0.0
        for s in range(top, top + size):
            for lane in range(2):
                share = table[s, 4 + lane] / (table[s, lane] + table[s, 2 + lane])
                table[s, lane] *= share
                table[s, 2 + lane] *= share
                means[lane, v] += table[s, 2 + lane] - table[s, lane]
        rest = tree.children[v]
        while rest:
            child = trailing_zeros(rest)
            rest &= rest - 1
            stride = _match(tree, v, child)
            start = tree.place[child]
            for s in range(start, start + (1 << count_bits(tree.scope[child]))):
                table[s, 4] = table[s, 5] = 0.0
            for s in range(size):
                for lane in range(2):
                    table[tree.rows[s], 4 + lane] += table[top + s, lane]
                    table[tree.rows[s] + stride, 4 + lane] += table[top + s, 2 + lane]


@entry
def draw_spins(graph: Ints, agree: Floats, field: Floats, tree: Tree, spins: Floats) -> bool:
    """Turn uniform numbers (D, P) into exact samples, unless the graph is too dense."""
    if plan(graph, 0, tree) < 0:
        return False
    log_down, log_up = sum_out(graph, agree, field, 0, tree)
    for sample in spins:
        lane = int(sample[0] < 1 / (1 + np.exp(log_down - log_up)))
        sample[0] = 2 * lane - 1
        for v in tree.order[:-1][::-1]:
            row, stride = tree.place[v], 1
            for u in range(len(graph)):
                if tree.scope[v] >> u & 1:
                    row, stride = row + stride * (sample[u] > 0), 2 * stride
            down, up = tree.table[row, lane], tree.table[row, 2 + lane]
            sample[v] = 1 if sample[v] * (down + up) < up else -1
    return True


def masks(graphs: Any) -> Ints:
    """(..., P) the bit masks of adjacency matrices (..., P, P)."""
    return graphs.astype(np.int64) @ (1 << np.arange(graphs.shape[-1]))
