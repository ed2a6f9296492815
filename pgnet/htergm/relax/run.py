"""A relaxation from start to finish."""

from numbers import Real
from typing import Any

import numpy as np

from pgnet.arguments import Form, is_fixed, is_prior
from pgnet.arrays import Floats
from pgnet.errors import InputError, check_choice
from pgnet.htergm.drift import bias_blocks
from pgnet.htergm.entries import Entries, sparse
from pgnet.htergm.panel import Panel
from pgnet.htergm.relax import graph, nodes
from pgnet.htergm.relax.choice import Request, choose
from pgnet.htergm.relax.nodes import Regressions
from pgnet.htergm.relax.solver.problem import Penalty
from pgnet.htergm.results.relaxation import Relaxation
from pgnet.parallel import Workers

_LARGEST = 1e12
_TRIAL = 20  # nodes that are solved first, to see how dense the whole will be


def check(request: Request) -> None:
    """Refuse, before any long work, what cannot be solved."""
    check_choice("`formulation`", request.formulation, "regression", "edges")
    check_choice("`norm`", request.norm, 1, 2)
    check_choice("`solver`", request.solver, "auto", "cvxpy")
    check_choice("`criterion`", request.criterion, "bic", "cv")
    for name in ("sparsity", "fusion", "cutoff"):
        value = getattr(request, name)
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= _LARGEST):
            raise InputError(f"`{name}` must be a number from 0 to {_LARGEST:g}, not {value!r}.")
    usable = callable(request.constraints) and request.solver == "cvxpy"
    if request.constraints is not None and not usable:
        raise InputError("`constraints` must be a function, and needs solver='cvxpy'.")


def relax(panel: Panel, strength: Form, request: Request, pool: Workers) -> Relaxation:
    """Choose what the request leaves open, and solve every node's problem."""
    regressions = Regressions.of(panel)
    if request.formulation == "edges":
        regressions = regressions._replace(strength=_strengths(panel, strength, request, pool))
    scores, cutoff = None, request.cutoff
    if request.sparsity is None or request.fusion is None:
        penalty, cutoff, scores = choose(panel, regressions, request, pool)
    else:
        penalty = Penalty(float(request.sparsity), float(request.fusion), int(request.norm))
    if cutoff is None:
        cutoff = 0.5 if request.formulation == "edges" else 0.0

    if request.constraints is not None:  # what a user's function returns can change without a trace
        pool = pool._replace(checkpoint=None)
    size, found, general = len(panel.kept), list[Any](), request.solver == "cvxpy"
    task: Any = nodes.solve_with_cvxpy if general else nodes.solve
    shared = (regressions, penalty, *([panel.names, request.constraints] if general else []))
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
        request.formulation,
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
    """The strengths among the nodes that vary, from an array (1 or T, nodes, nodes)."""
    kept = panel.kept
    parts = (sparse(form[:, node, kept] * (kept != node)) for node in kept)
    return Entries.join(parts, len(form), len(kept))


def _strengths(panel: Panel, form: Form, request: Request, pool: Workers) -> Entries:
    if is_prior(form):
        raise InputError("The relaxations take no prior for `strength`: give numbers, or None.")
    if is_fixed(form):
        return given_strengths(panel, form)
    plain = request._replace(formulation="regression", cutoff=None, solver="auto", constraints=None)
    first = relax(panel, None, plain, pool)._graph()
    return graph.strengths(Regressions.of(panel), bias_blocks(panel), first, form or "each")
