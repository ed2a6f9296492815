"""Both relaxations in cvxpy, as the paper states them. The fast solvers' reference."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import cvxpy as cp
import numpy as np

from pgnet.arrays import Floats
from pgnet.htergm.relax.solver.problem import Penalty, Problem

# Clarabel is quick and accurate where it ends well, but on wide problems it often does not.
_SOLVERS: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9, "max_step_fraction": 0.9},
    "SCS": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iters": 200_000},
}
_VIOLATION = 1e-6


def state(node: Problem, penalty: Penalty) -> cp.Problem:
    """Eq. 3, or eq. 4 if `node.bounded`, in one variable (epoch, source).

    The penalties are numbers and not `cp.Parameter`s, which would cost many times the memory.
    """
    epochs, size = len(node.starts) - 1, node.design.shape[1]
    b = cp.Variable((epochs, size), name="A" if node.bounded else "beta")
    others = b[:, np.arange(size) != node.bias]

    loss = sum(
        cp.mean(cp.logistic(-node.design[start:end] @ b[t]))
        for t, (start, end) in enumerate(pairwise(node.starts))
        if end > start
    )
    size_of_edges = cp.sum(others) if node.bounded else cp.sum(cp.abs(others))
    changes = cp.sum(cp.norm(cp.diff(b), penalty.norm, axis=1)) if epochs > 1 else 0

    goal = cp.Minimize(loss + penalty.sparsity * size_of_edges + penalty.fusion * changes)
    return cp.Problem(goal, [others >= 0, others <= 1] if node.bounded else [])


def solutions(stated: cp.Problem, more: Iterable[cp.Constraint]) -> Iterator[tuple[Floats, float]]:
    """From one solver after another: a feasible point, and the minimum that it claims, if any."""
    problem = cp.Problem(stated.objective, [*stated.constraints, *more])
    for solver, options in _SOLVERS.items():
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                problem.solve(solver, **options)
        except cp.SolverError:
            continue
        point = stated.variables()[0].value
        if point is None or any(np.max(c.violation()) > _VIOLATION for c in problem.constraints):
            continue
        claimed = problem.solution.opt_val if problem.status == cp.OPTIMAL else -np.inf
        yield np.array(point, order="C"), claimed
