"""The pairs of nodes that a model may couple."""

import itertools
from collections.abc import Iterable

import numpy as np

from pgnet.arrays import Ints
from pgnet.errors import InputError
from pgnet.gp.model.inputs import find_name

type Edges = Iterable[tuple[str, str]] | None

_MOST_NODES = 2000  # the edge table lists every pair


def candidates(
    edges: Edges, regulators: Iterable[str] | None, nodes: tuple[str, ...], directed: bool
) -> Ints:
    """Each edge once, as the positions of its source and target, in column order."""
    pairs = _pairs(edges, nodes, directed)
    if regulators is None:
        return pairs
    if not directed:
        raise InputError("`regulators` need a directed network.")
    listed = [regulators] if isinstance(regulators, str) else regulators
    places = [nodes.index(find_name(name, nodes, "a node")) for name in listed]
    return pairs[np.isin(pairs[:, 0], places)]


def _pairs(edges: Edges, nodes: tuple[str, ...], directed: bool) -> Ints:
    if edges is None:
        if len(nodes) > _MOST_NODES:
            raise InputError(
                f"GPNetwork takes up to {_MOST_NODES:,} nodes, and the table has {len(nodes):,}: "
                "choose fewer `nodes`, or use HTERGM's relaxation."
            )
        every = itertools.permutations if directed else itertools.combinations
        return np.array(list(every(range(len(nodes)), 2)), np.int64).reshape(-1, 2)
    position, pairs = {name: at for at, name in enumerate(nodes)}, set()
    for edge in edges:
        if isinstance(edge, str) or len(edge) != 2:
            raise InputError(f"An edge must be a (source, target) pair, not {edge!r}.")
        for name in edge:
            if str(name) not in position:
                raise InputError(f"Edge {tuple(edge)!r} names {name!r}, which is not a node.")
        source, target = (position[str(name)] for name in edge)
        if source == target:
            raise InputError(f"Edge {tuple(edge)!r} joins a node to itself: `decay` does that.")
        pairs.add((source, target) if directed or source < target else (target, source))
    return np.array(sorted(pairs), np.int64).reshape(-1, 2)
