"""A relaxation from start to finish."""

from numbers import Real
from typing import Any

import numpy as np

from pgnet.arguments import Form, is_fixed, is_prior
from pgnet.errors import InputError
from pgnet.htergm.drift import bias_blocks
from pgnet.htergm.entries import Entries, sparse
from pgnet.htergm.panel import Panel
from pgnet.htergm.relax import graph, nodes
from pgnet.htergm.relax.choice import Request, choose
from pgnet.htergm.relax.nodes import Constraints, Regressions
from pgnet.htergm.relax.solver.problem import Penalty
from pgnet.htergm.results.relaxation import Relaxation
from pgnet.jit import Floats
from pgnet.parallel import Workers

_LARGEST = 1e12
_TRIAL = 20  # nodes that are solved first, to see how dense the whole will be


def check(formulation: str, request: Request, solver: str, constraints: Any) -> None:
    """Refuse, before any long work, what cannot be solved."""
    words = {
        "formulation": (formulation, ("regression", "edges")),
        "norm": (request.norm, (1, 2)),
        "solver": (solver, ("auto", "cvxpy")),
        "criterion": (request.criterion, ("bic", "cv")),
    }
    for name, (word, (one, other)) in words.items():
        if word not in (one, other):
            raise InputError(f"`{name}` must be {one!r} or {other!r}, not {word!r}.")
    for name, value in zip(request._fields, request[:3], strict=False):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= _LARGEST):
            raise InputError(f"`{name}` must be a number from 0 to {_LARGEST:g}, not {value!r}.")
    if constraints is not None and not (callable(constraints) and solver == "cvxpy"):
        raise InputError("`constraints` must be a function, and needs solver='cvxpy'.")


def relax(
    panel: Panel,
    strength: Form,
    formulation: str,
    request: Request,
    pool: Workers,
    solver: str = "auto",
    constraints: Constraints | None = None,
) -> Relaxation:
    """Choose what the request leaves open, and solve every node's problem."""
    regressions = Regressions.of(panel)
    if formulation == "edges":
        regressions = regressions._replace(strength=_strengths(panel, strength, request, pool))
    scores, cutoff = None, request.cutoff
    if request.sparsity is None or request.fusion is None:
        penalty, cutoff, scores = choose(panel, regressions, request, pool)
    else:
        penalty = Penalty(float(request.sparsity), float(request.fusion), int(request.norm))
    if cutoff is None:
        cutoff = 0.5 if formulation == "edges" else 0.0

    if constraints is not None:  # what a user's function returns can change without a trace
        pool = pool._replace(checkpoint=None)
    size, found = len(panel.kept), list[Any]()
    task: Any = nodes.solve_with_cvxpy if solver == "cvxpy" else nodes.solve
    shared = (regressions, penalty, *([panel.names, constraints] if solver == "cvxpy" else []))
    for part in filter(None, (range(size)[:_TRIAL], range(size)[_TRIAL:])):
        found += pool.map("Solving", task, part, *shared)
        if np.mean([len(node[0]) for node in found]) * size > nodes.MOST_ENTRIES:
            raise InputError(
                f"These penalties keep over {nodes.MOST_ENTRIES:,} coefficients: raise `sparsity`"
                f"{', or use norm 1' if request.norm == 2 else ''}."
            )
    places, values, objectives, gaps = zip(*found, strict=True)
    solution = Entries.join(zip(places, values, strict=True), regressions.epochs, size)
    gap, problem = float(np.max(gaps)), None
    if not gap <= nodes.ACCEPTED:
        worst = panel.names[np.argmax(gaps)]
        problem = f"the objective of {worst!r} may lie {gap:.1e} of itself above its minimum"
    return Relaxation(
        panel,
        problem,
        formulation,
        *penalty,
        cutoff=float(cutoff),
        criterion=None if scores is None else request.criterion,
        scores=scores,
        gap=gap,
        _objectives=np.array(objectives),
        _solution=solution,
        _strength=regressions.strength,
    )


def given_strengths(panel: Panel, form: Floats) -> Entries:
    """Those among the nodes that are kept, from an array (1 or T, nodes, nodes)."""
    kept = panel.kept
    parts = (sparse(form[:, node, kept] * (kept != node)) for node in kept)
    return Entries.join(parts, len(form), len(kept))


def _strengths(panel: Panel, form: Form, request: Request, pool: Workers) -> Entries:
    if is_prior(form):
        raise InputError("The relaxations take no prior for `strength`: give numbers, or None.")
    if is_fixed(form):
        return given_strengths(panel, form)
    first = relax(panel, None, "regression", request._replace(cutoff=None), pool)
    return graph.strengths(
        Regressions.of(panel), bias_blocks(panel), first._graph(), form or "each"
    )
