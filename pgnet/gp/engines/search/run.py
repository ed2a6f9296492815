"""A search from start to finish: the work, the ranking, and the probabilities."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel
from scipy import special

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.draws import Draws, both_ways
from pgnet.gp.engines.search.exhaustive import every_graph
from pgnet.gp.engines.search.fitter import Fit, Fitter
from pgnet.gp.engines.search.greedy import greedy
from pgnet.gp.engines.search.neighbours import Neighbourhood
from pgnet.gp.engines.search.request import Options
from pgnet.gp.engines.search.scores import Counts, Graph, Penalty
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.statement import Model
from pgnet.progress import Progress

_PARALLEL_FROM = 2e6  # graphs times cells; below that, threads cost more than they save


def search(
    model: Model, options: Options, starts: list[Graph], progress: Progress
) -> tuple[Draws, pd.DataFrame]:
    """The fit of the best graph with probabilities from all that were scored, and their ranking."""
    objective, seen = Objective(model, prior=False), model.adjusted.seen
    fitter = Fitter(objective, options.definite)
    others = fitter.space.size - fitter.edges
    counts = Counts(int(seen.any(axis=1).sum()), objective.weight * int(seen.sum()), others)
    penalty = Penalty(options.score, model.link_beliefs, counts)

    exhaustive = options.strategy == "exhaustive"
    graphs = 2 ** int((~penalty.required).sum()) if exhaustive else 10 * fitter.edges
    workers = options.workers if graphs * model.data.values.size > _PARALLEL_FROM else 1
    with Parallel(workers, prefer="threads", return_as="generator") as pool:
        if exhaustive:
            tick = progress.stage("Fitting every graph", graphs * len(fitter.space.starts()))
            fits = _best_of_each(every_graph(fitter, penalty.required, pool, tick))
        else:
            tick = progress.stage("Searching", None)
            found = greedy(fitter, penalty, starts, options.restarts, options.seed, pool, tick)
            fits = _best_of_each(found)

    masks, logliks = np.array([fit.graph for fit in fits]), np.array([fit.loglik for fit in fits])
    scores = logliks - penalty(masks)
    order = np.argsort(-scores, kind="stable")
    best, settled = fits[order[0]], np.array([fit.converged for fit in fits])
    columns = {"score": scores[order], "loglik": logliks[order], "converged": settled[order]}
    ranking = pd.DataFrame(_named(model, masks[order]) | columns)

    changes = np.full(fitter.edges, -np.inf)
    if not exhaustive:  # the screen stands in for neighbours without a fit, and none is better
        foretold = Neighbourhood(fitter, best, penalty, penalty.required).changes
        changes = np.minimum(foretold, penalty.of_toggles(best.graph))
    if options.score == "loglik":  # unpenalised, every edge would look likely
        penalty = Penalty("ebic", model.link_beliefs, counts)
    neighbours = best.loglik - penalty(best.graph) + changes - penalty.of_toggles(best.graph)
    scores, cooling = logliks - penalty(masks), 1 / penalty.inflation
    odds = _log_odds(masks, cooling * scores, best.graph, cooling * neighbours)
    both = both_ways(fitter.space, masks, special.softmax(cooling * scores))
    problem = None if best.converged else "the likelihood of the best graph was still rising"
    theta, axes = fitter.theta(best.x)[None, None], fitter.axes(best) if model.shocks else None
    return Draws(fitter.space, theta, special.expit(odds), odds, both, problem, axes=axes), ranking


def _named(model: Model, graphs: Graph) -> dict[str, Any]:
    """Each graph's `edges` as pairs of names, and with inputs its `inputs` likewise."""
    data, (edges, effects) = model.data, np.hsplit(graphs, [len(model.pairs)])

    def lists(sources: tuple[str, ...], ends: Ints, masks: Graph) -> list[list[tuple[str, str]]]:
        pairs = [(sources[source], data.nodes[target]) for source, target in ends.tolist()]
        return [[pairs[at] for at in mask.nonzero()[0].tolist()] for mask in masks]

    inputs = {"inputs": lists(data.input_names, model.input_links, effects)}
    return {"edges": lists(data.nodes, model.pairs, edges)} | (inputs if data.input_names else {})


def _best_of_each(fits: Iterable[Fit]) -> list[Fit]:
    best: dict[bytes, Fit] = {}
    for fit in fits:
        if fit.loglik > best.setdefault(fit.key, fit).loglik:
            best[fit.key] = fit
    return list(best.values())


def _log_odds(graphs: Graph, scores: Floats, best: Graph, neighbours: Floats) -> Floats:
    """(pairs,) for each edge, with each graph weighted by the exponential of its score.

    `neighbours` (pairs,) has a score for `best` with each edge toggled. It is used for those that
    are not among `graphs` (scored, pairs).
    """
    differs = graphs != best
    neighbours = np.where(differs[differs.sum(axis=1) == 1].any(axis=0), -np.inf, neighbours)
    same, other = np.logaddexp.reduce(np.where([~differs, differs], scores[:, None], -np.inf), 1)
    sides = np.pad([neighbours, neighbours[::-1]], ((0, 0), (1, 0)), constant_values=-np.inf)
    before, after = np.logaddexp.accumulate(sides, axis=1)[:, :-1]
    odds = np.logaddexp.reduce([same, before, after[::-1]]) - np.logaddexp(other, neighbours)
    return np.where(best, odds, -odds)
