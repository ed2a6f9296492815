"""Fusion norm 2, on as few columns as the certificate allows."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.htergm.relax.solver import fused, interior
from pgnet.htergm.relax.solver import problem as lasso
from pgnet.htergm.relax.solver.problem import Penalty, Problem
from pgnet.jit import entry

_MOST = 0.55  # with a larger share of the columns, the rest cost less than another round would


def solve(problem: Problem, penalty: Penalty, b: Floats, tolerance: float) -> float:
    """Move b (T, P) to the minimum, and return the lower bound that certifies it.

    The columns that b uses are tried first, with those of the best network that never changes.
    """
    chosen, static = b.any(axis=0), b.mean(axis=0, keepdims=True)
    pooled = problem._replace(starts=problem.starts[[0, -1]])
    fused.solve(pooled, Penalty(penalty.sparsity * len(b), 0.0, 1), static, 0.1 * tolerance)
    b[:], held = static, np.zeros((len(b) - 1, b.shape[1]))
    chosen |= static[0] != 0
    chosen[problem.bias], solved = True, np.zeros_like(chosen)
    margin = lasso.margins(problem, b)
    while True:
        force = lasso.pull(problem, margin)
        held = np.where(solved, held, _least_multipliers(problem, penalty, b[0], force))
        bound, gain = interior.certify(problem, penalty, margin, force, held)
        if lasso.relative_gap(lasso.objective(problem, penalty, b), bound) <= tolerance:
            return bound
        chosen |= gain > 0
        if chosen.mean() > _MOST or (chosen == solved).all():
            return interior.solve(problem, penalty, b, tolerance)[0]
        part, design = b.compress(chosen, axis=1), problem.design.compress(chosen, axis=1)
        narrow = problem._replace(design=design, bias=int(chosen[: problem.bias].sum()))
        _, margin, held[:, chosen] = interior.solve(narrow, penalty, part, 0.5 * tolerance)
        b[:, chosen], solved = part, chosen.copy()


@entry
def _least_multipliers(problem: Problem, penalty: Penalty, level: Floats, force: Floats) -> Floats:
    """(T - 1, P) small multipliers of the changes that would keep each column at its `level` (P,).

    Each multiplier is as near zero as the last allows, while those ahead can still end at zero.
    """
    low, high, cost = lasso.limits(problem, penalty)
    least, most = np.empty(len(cost)), np.empty(len(cost))  # the slopes of the penalty and limits
    for j in range(len(cost)):
        least[j] = -np.inf if level[j] == low[j] else cost[j] if level[j] > 0 else -cost[j]
        most[j] = np.inf if level[j] == high[j] else -cost[j] if level[j] < 0 else cost[j]
    ahead, last = np.zeros(len(cost)), np.zeros(len(cost))
    held = np.empty((len(force) - 1, len(cost)))
    for t in range(len(force)):
        for j in range(len(cost)):
            ahead[j] += force[t, j]
    for t in range(len(held)):
        for j in range(len(cost)):
            ahead[j] -= force[t, j]
            left, here = len(held) - t, last[j] + force[t, j]
            wanted = min(max(0.0, left * least[j] - ahead[j]), left * most[j] - ahead[j])
            last[j] = held[t, j] = min(max(wanted, here - most[j]), here - least[j])
    return held
