"""Newton systems in coefficients that are each constant over a run of epochs.

Two runs interact only where they overlap. With runs sorted by their ends, each row of the Hessian
is then one stretch that ends at the diagonal, and its Cholesky factor has no other entries.
"""

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.htergm.relax.solver.problem import add, dot
from pgnet.jit import kernel


@kernel
def newton_step(
    columns: Floats, runs: Ints, curvature: Floats, ridge: Floats, right: Floats
) -> Floats:
    """Solve (U' diag(curvature) U + diag(ridge)) x = right.

    Each row of `runs` is (column, first sample, end), sorted by end, and gives U the stretch of
    that row of `columns` (P, N).
    """
    count = len(runs)
    first, place = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    for b in range(count):
        a = b
        while a and runs[a - 1, 2] > runs[b, 1]:
            a -= 1
        first[b], place[b + 1] = a, place[b] + b - a + 1

    factor, weighted, x = np.empty(place[count]), np.empty(len(curvature)), right.copy()
    for b in range(count):
        for d in range(runs[b, 1], runs[b, 2]):
            weighted[d] = curvature[d] * columns[runs[b, 0], d]
        row = factor[place[b] : place[b + 1]]
        for a in range(first[b], b + 1):
            start, end, common = max(runs[a, 1], runs[b, 1]), runs[a, 2], max(first[a], first[b])
            other = factor[place[a] + common - first[a] : place[a + 1] - 1]
            entry = dot(weighted[start:end], columns[runs[a, 0], start:end])
            entry -= dot(other, row[common - first[b] :])
            if a < b:
                row[a - first[b]] = entry * factor[place[a + 1] - 1]
            else:
                row[-1] = 1 / np.sqrt(max(entry, 0.0) + ridge[b])  # kept as its inverse
        x[b] = (x[b] - dot(row[:-1], x[first[b] :])) * row[-1]
    for b in range(count - 1, -1, -1):
        x[b] *= factor[place[b + 1] - 1]
        add(x[first[b] : b], -x[b], factor[place[b] :])
    return x
