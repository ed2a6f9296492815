"""The regressions of all nodes: each one's problem, and its solution along a path of penalties."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pgnet.arrays import Flags, Floats, Ints
from pgnet.errors import InputError
from pgnet.htergm.entries import Entries, sparse
from pgnet.htergm.panel import Panel
from pgnet.htergm.relax.solver import fused, screen
from pgnet.htergm.relax.solver.problem import Penalty, Problem, objective, relative_gap
from pgnet.parallel import Arrays

type Constraints = Callable[[str, Any], Iterable[Any]]

TOLERANCE = 1e-7  # the relative gap that is aimed at
ACCEPTED = 1e-6
MOST_ENTRIES = 20_000_000
_DUST = 1e-6  # what a general solver leaves of a zero


class Regressions(NamedTuple):
    """The data of every node's problem."""

    spins: NDArray[np.int8]  # (N, P)
    member: Ints  # (N,) each sample's epoch
    epochs: int
    strength: Entries | None  # for eq. 4; over one epoch, or over all

    @classmethod
    def of(cls, panel: Panel) -> Self:
        """The regressions of eq. 3, on all samples."""
        return cls(panel.spins, panel.member, len(panel.epochs), None)

    def rows(self, keep: Flags) -> Self:
        """The same regressions, on the samples marked in `keep` (N,)."""
        return self._replace(spins=self.spins[keep], member=self.member[keep])

    def problem(self, node: int) -> Problem:
        """One node's regression, on the samples in which it has a reading."""
        seen = self.spins[:, node] != 0
        spins, member = self.spins[seen], self.member[seen]
        design = (spins * spins[:, node, None]).astype(float)
        design[:, node] = spins[:, node]
        if self.strength is not None:
            scales = 2 * self.strength.of(node)  # beta = 2 strength A, beside the bias
            scales[:, node] = 1.0
            design *= scales[member % len(scales)]
        counts = np.bincount(member, minlength=self.epochs)
        starts = np.append(0, counts.cumsum())
        return Problem(design, 1 / counts[member], starts, node, self.strength is not None)


def minimise(problem: Problem, penalty: Penalty, b: Floats, tolerance: float = TOLERANCE) -> float:
    """Move b (T, P) to the minimum by a structured solver, and return a bound below the minimum."""
    # Past the most that the loss can pull, more fusion changes nothing and only loses digits.
    most = len(b) * (abs(problem.design).max(initial=0.0) + penalty.sparsity)
    if penalty.norm == 1 or penalty.fusion == 0 or len(b) == 1:
        capped = Penalty(penalty.sparsity, min(penalty.fusion, most), 1)
        return fused.solve(problem, capped, b, tolerance)
    capped = penalty._replace(fusion=min(penalty.fusion, most * b.shape[1] ** 0.5))
    return screen.solve(problem, capped, b, tolerance)


def solve_path(
    node: int, regressions: Regressions, path: Sequence[Penalty], tolerance: float
) -> Arrays:
    """The sparse solution at each penalty, started from the last, until one is too dense."""
    problem = regressions.problem(node)
    b, found = np.zeros((regressions.epochs, problem.design.shape[1])), list[Any]()
    for penalty in path:
        minimise(problem, penalty, b, tolerance)
        if np.count_nonzero(b) * b.shape[1] > MOST_ENTRIES / len(path):
            break
        found += sparse(b)
    return found


def solve(node: int, regressions: Regressions, penalty: Penalty) -> Arrays:
    """The sparse solution, its objective, and its relative gap."""
    problem = regressions.problem(node)
    b = np.zeros((regressions.epochs, problem.design.shape[1]))
    bound = minimise(problem, penalty, b)
    value = objective(problem, penalty, b)
    return *sparse(b), value, relative_gap(value, bound)


def solve_with_cvxpy(
    node: int,
    regressions: Regressions,
    penalty: Penalty,
    names: Any,
    constraints: Constraints | None,
) -> Arrays:
    """The sparse solution by cvxpy, its objective, and its relative gap.

    Without `constraints` the gap is from a structured solver's bound, not from cvxpy's own claim.
    """
    from pgnet.htergm.relax import convex  # it loads cvxpy

    problem = regressions.problem(node)
    stated = convex.state(problem, penalty)
    (variable,) = stated.variables()
    more = list(constraints(names[node], variable) or ()) if constraints else []
    bound = -np.inf if more else minimise(problem, penalty, np.zeros(variable.shape))
    best, value = None, np.inf
    for b, claimed in convex.solutions(stated, more):
        b[abs(b) < _DUST] = 0.0
        if problem.bounded:
            b = np.where(np.arange(b.shape[1]) == node, b, b.clip(0, 1))
        if (found := objective(problem, penalty, b)) < value:
            best, value = b, found
        bound = max(bound, claimed) if more else bound
        if relative_gap(value, bound) <= ACCEPTED:
            break
    if best is None:
        hint = "its constraints may contradict each other" if more else "use solver='auto'"
        raise InputError(f"No cvxpy solver found a solution for {names[node]!r}: {hint}.")
    return *sparse(best), value, relative_gap(value, bound)
