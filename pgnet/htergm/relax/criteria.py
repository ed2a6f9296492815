"""Scores of a graph, by which penalties are chosen. Both refit it, so shrinkage plays no part."""

from typing import NamedTuple

import numpy as np
from scipy import special

from pgnet.arrays import Floats, Ints
from pgnet.htergm.entries import Entries
from pgnet.htergm.relax.graph import labels
from pgnet.htergm.relax.nodes import Regressions
from pgnet.htergm.relax.solver.problem import margins
from pgnet.htergm.relax.solver.refit import refit

_MOST_SCORED = 300  # nodes, evenly spread over the columns


class Fold(NamedTuple):
    """The samples that are fitted, and those that are held out, both as for eq. 3."""

    fitted: Regressions
    held: Regressions | None
    overcount: float = 1.0  # as in `Panel`


def folds(regressions: Regressions, count: int) -> list[Fold]:
    """Every `count`-th sample is held out in turn, so that all epochs share the loss."""
    turn = np.arange(len(regressions.member)) % count
    return [Fold(regressions.rows(turn != k), regressions.rows(turn == k)) for k in range(count)]


def fit_scores(fold: Fold, blocks: Ints, graph: Entries, cutoffs: Floats) -> Floats:
    """For the graph above each falling cutoff, the sum of the nodes' log-likelihoods.

    It is that of the held-out samples, or else that of the fitted ones less BIC's charge.
    """
    scored = np.unique(np.linspace(0, graph.size - 1, _MOST_SCORED).round().astype(int))
    total = np.zeros(len(cutoffs))
    for node in scored.tolist():
        sizes = abs(graph.of(node))
        used = sizes.any(axis=0)
        used[node] = True
        node, sizes = int(used[:node].sum()), sizes[:, used]
        problem, *test = (p._replace(spins=p.spins[:, used]).problem(node) for p in fold[:2] if p)
        samples, count = np.repeat(np.diff(problem.starts), sizes.shape[1]), -1
        for at, cutoff in enumerate(cutoffs):
            edges = sizes > cutoff
            if count != (count := int(edges.sum())):
                free = labels(node, edges, blocks)
                b, score = refit(problem, free)
                if test:
                    score = special.log_expit(margins(test[0], b)).sum()
                else:
                    score /= fold.overcount
                    score -= np.log1p(np.bincount(free.ravel(), samples)[1:]).sum() / 2
            total[at] += score
    return total * graph.size / len(scored)


def description(graph: Entries) -> float:
    """Minus the log probability of the graphs, as Markov chains with unknown rates."""
    epoch, pairs = graph.axes()[0], graph.size * (graph.size - 1) / 2
    first, later, earlier = (n.sum() / 2 for n in (epoch == 0, epoch > 0, epoch < graph.epochs - 1))
    stay = np.isin(graph.keys[epoch > 0] - graph.size, graph.keys, assume_unique=True).sum() / 2
    events: Ints = np.array([first, later - stay, earlier - stay])
    chances = np.array([pairs, pairs * (graph.epochs - 1) - earlier, earlier])
    return -special.betaln(events + 1, chances - events + 1).sum()
