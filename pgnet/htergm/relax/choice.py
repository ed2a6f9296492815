"""Choose the two penalties and the cutoff from the data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.errors import InputError
from pgnet.htergm.drift import bias_blocks
from pgnet.htergm.entries import Entries, candidates
from pgnet.htergm.panel import Panel
from pgnet.htergm.relax import criteria
from pgnet.htergm.relax.nodes import Constraints, Regressions, solve_path
from pgnet.htergm.relax.solver.problem import Penalty
from pgnet.parallel import Arrays, Workers

_CUTOFFS = np.array([0.9, 0.65, 0.45, 0.3, 0.2, 0.1, 0.05, 0.0])
_FOLDS, _TOLERANCE = 5, 1e-4
# The extended BIC's weight on the graph's description. The nodes' log-likelihoods count each pair
# twice, so 2 would be the full charge. A graph must also beat the empty one at the second weight.
_CHARGE, _CHARGE_FOR_ANY = 0.8, 1.6
_CLEARLY = 10.0  # a fall in the score; two in a row end the way down the fusion penalties


class Request(NamedTuple):
    """The arguments of `HTERGM.relax` that state the problem. A number that is None is chosen."""

    formulation: str
    sparsity: float | None = None
    fusion: float | None = None
    norm: int = 1
    solver: str = "auto"
    cutoff: float | None = None
    criterion: str = "bic"
    constraints: Constraints | None = None


def choose(
    panel: Panel, regressions: Regressions, request: Request, pool: Workers
) -> tuple[Penalty, float, pd.DataFrame]:
    """The best penalties and cutoff, and the score of each combination that was tried."""
    sparsities, fusions = _grids(regressions, request)
    cutoffs = _CUTOFFS if request.cutoff is None else np.array([request.cutoff])
    # An infinite cutoff gives the empty graph.
    cutoffs, plain = np.append(np.inf, cutoffs), Regressions.of(panel)
    folds = [criteria.Fold(plain, None, panel.overcount)]
    folds += criteria.folds(plain, _FOLDS) if request.criterion == "cv" else []
    rows, bests, blocks = [], [], bias_blocks(panel)
    for number, fusion in enumerate(fusions):
        path = [Penalty(float(sparsity), float(fusion), request.norm) for sparsity in sparsities]
        stage = f"Choosing penalties, round {number + 1} of at most {len(fusions)}"
        scores = []
        for fold in folds:
            fitted = fold.fitted._replace(strength=regressions.strength)
            graphs = list(_graphs(panel, fitted, path, pool, stage))
            scores.append(list(pool.map(stage, _score, graphs, fold, blocks, cutoffs)))
        tried = []
        for penalty, (fit, length, count), *held in zip(path, *scores, strict=False):
            score = np.sum(held, axis=0)[0] if held else fit - _CHARGE * length
            columns = zip(cutoffs, count, score, fit - _CHARGE_FOR_ANY * length, strict=True)
            tried += [(*penalty[:2], *row) for row in columns]
        rows += tried
        bests.append(max((row[4] for row in tried), default=-np.inf))
        if max(bests[-2:]) < max(bests) - _CLEARLY:
            break
    if not rows:
        raise InputError("Every solution is too dense to keep: raise `sparsity`, or use norm 1.")

    table = pd.DataFrame(rows, columns=["sparsity", "fusion", "cutoff", "edges", "score", "strict"])
    empty, strict = table["edges"] == 0, table.pop("strict")
    eligible = empty | (strict > strict[empty].max())
    # Of equal scores take the one whose cutoff does least.
    table = table.astype({"edges": int}).assign(eligible=eligible)
    order = ["eligible", "score", "cutoff"]
    table = table.sort_values(order, ascending=[False, False, True], ignore_index=True)
    sparsity, fusion, cutoff = table.iloc[0, :3].astype(float)
    return Penalty(sparsity, fusion, request.norm), cutoff, table


def _grids(regressions: Regressions, request: Request) -> tuple[Floats, Floats]:
    """Falling penalties, from where little is left to below the noise in the loss's gradient."""
    samples, size = regressions.spins.shape
    filled, unit = len(np.unique(regressions.member)), 1.0
    if regressions.strength is not None and len(regressions.strength.values):
        unit = 2 * float(np.median(abs(regressions.strength.values)))
    least = 0.35 / samples**0.5
    sparsities = unit * filled / regressions.epochs * _ladder(least, 0.4, 2.0)
    noise = unit * (filled / samples) ** 0.5 * (1.0 if request.norm == 1 else size**0.5 / 2)
    fusions = noise * _ladder(0.16, 1.3 * filled**0.5, 1.6)[: None if regressions.epochs > 1 else 1]
    return (
        sparsities if request.sparsity is None else np.array([request.sparsity]),
        fusions if request.fusion is None else np.array([request.fusion]),
    )


def _ladder(least: float, most: float, factor: float) -> Floats:
    return least * factor ** np.arange(int(max(np.log(most / least), 0) / np.log(factor)), -1, -1)


def _graphs(
    panel: Panel, fitted: Regressions, path: list[Penalty], pool: Workers, stage: str
) -> Iterator[Entries]:
    """The candidate edges at each penalty of the path, until some node's solution is too dense."""
    size = len(panel.kept)
    found = list(pool.map(stage, solve_path, range(size), fitted, path, _TOLERANCE))
    for at in range(0, min(map(len, found)), 2):
        parts = ((node[at], node[at + 1]) for node in found)
        yield candidates(Entries.join(parts, fitted.epochs, size), panel)


def _score(graph: Entries, fold: criteria.Fold, blocks: Ints, cutoffs: Floats) -> Arrays:
    """For each cutoff: the fit, the graph's description length, and its edges over all epochs."""
    graphs = [graph.where(abs(graph.values) > cutoff) for cutoff in cutoffs]
    return (
        criteria.fit_scores(fold, blocks, graph, cutoffs),
        np.array([criteria.description(each) for each in graphs]),
        np.array([len(each.keys) // 2 for each in graphs]),
    )
