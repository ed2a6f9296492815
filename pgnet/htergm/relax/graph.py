"""Refit each node's regression on an estimated graph, without penalties."""

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.htergm.entries import Entries, sparse
from pgnet.htergm.relax.nodes import Regressions
from pgnet.htergm.relax.solver.refit import label, refit


def labels(node: int, edges: Floats, blocks: Ints, varying: bool = False) -> Ints:
    """A refit's coefficients: a bias for each of the `blocks` (T,), and one for each neighbour.

    If `varying`, a neighbour has one for each run of equal values in `edges` (T, P).
    """
    keys = edges.astype(float)
    keys[:, node] = blocks + 1
    return label(keys, -1 if varying else node)


def strengths(regressions: Regressions, blocks: Ints, graph: Entries, form: str) -> Entries:
    """Eq. 4's strengths, from a refit on eq. 3's graph. Pairs outside it get none.

    They are "each" pair's own, "shared" in size by all pairs, or "varying" from epoch to epoch.
    """
    varying, size, parts = form == "varying", graph.size, []
    for node in range(size):
        free = labels(node, graph.of(node), blocks, varying)
        parts.append(sparse(refit(regressions.problem(node), free)[0] / 2))
    found, parts = Entries.join(parts, graph.epochs, size).agreed(), []
    for node in range(size):
        part = found.of(node)
        used = part.any(axis=0)
        if used.any():  # outside its lifetime, a pair has its nearest strength
            known = pd.DataFrame(np.where(part[:, used], part[:, used], np.nan))
            part[:, used] = known.ffill().bfill()
        parts.append(sparse(part if varying else part[:1]))
    found = Entries.join(parts, graph.epochs if varying else 1, size)
    if form == "shared" and len(found.keys):
        return found._replace(values=np.sign(found.values) * abs(found.values).mean())
    return found
