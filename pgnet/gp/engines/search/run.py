"""A search from start to finish: the work, the ranking, and the result."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel

from pgnet.gp.choose.decide import decide
from pgnet.gp.engines.mode import CHOOSING
from pgnet.gp.engines.search.exhaustive import every_graph
from pgnet.gp.engines.search.fitter import Fit, Fitter
from pgnet.gp.engines.search.greedy import greedy
from pgnet.gp.engines.search.neighbours import Outlook
from pgnet.gp.engines.search.request import Options, Request
from pgnet.gp.engines.search.scores import Charge, Counts, Graph
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.statement import Settings
from pgnet.gp.results.search import Search
from pgnet.gp.results.tables import describe
from pgnet.jit import Floats, Ints
from pgnet.progress import Progress

_PARALLEL_FROM = 2e6  # graphs times cells; below that, threads cost more than they save


def search(request: Request, progress: Progress) -> Search:
    """Search a model whose nodes all vary."""
    progress.stage(CHOOSING, None)
    settings, options = decide(request.settings), request.options
    objective, seen = settings.objective(prior=False), settings.data.seen
    fitter = Fitter(objective, options.definite)
    others = fitter.space.size - fitter.edges
    counts = Counts(int(seen.any(axis=1).sum()), objective.weight * int(seen.sum()), others)
    charge = Charge(options.score, request.belief, counts)

    exhaustive = options.strategy == "exhaustive"
    graphs = 2 ** int((~charge.required).sum()) if exhaustive else 10 * fitter.edges
    workers = options.workers if graphs * settings.data.values.size > _PARALLEL_FROM else 1
    with Parallel(workers, prefer="threads", return_as="generator") as pool:
        if exhaustive:
            tick = progress.stage("Fitting every graph", graphs * len(fitter.space.starts()))
            fits = _best_of_each(every_graph(fitter, charge.required, pool, tick))
        else:
            tick, starts = progress.stage("Searching", None), request.starts
            found = greedy(fitter, charge, starts, options.restarts, options.seed, pool, tick)
            fits = _best_of_each(found)

    masks, logliks = np.array([fit.graph for fit in fits]), np.array([fit.loglik for fit in fits])
    scores = logliks - charge(masks)
    order = np.argsort(-scores, kind="stable")
    best, settled = fits[order[0]], np.array([fit.converged for fit in fits])
    columns = {"score": scores[order], "loglik": logliks[order], "converged": settled[order]}
    ranking = pd.DataFrame(_named(settings, masks[order]) | columns)

    changes = np.full(fitter.edges, -np.inf)
    if not exhaustive:  # the screen stands in for neighbours without a fit, and none is better
        changes = np.minimum(
            Outlook(fitter, best, charge, charge.required).changes, charge.of_toggles(best.graph)
        )
    if options.score == "loglik":  # unpenalised, every edge would look likely
        charge = Charge("ebic", request.belief, counts)
    neighbours = best.loglik - charge(best.graph) + changes - charge.of_toggles(best.graph)
    scores, cooling = logliks - charge(masks), 1 / charge.inflation
    odds = _log_odds(masks, cooling * scores, best.graph, cooling * neighbours)
    return _report(settings, options, fitter, best, odds, ranking)


def _named(settings: Settings, graphs: Graph) -> dict[str, Any]:
    """Each graph's `edges` as pairs of names, and with inputs its `inputs` likewise."""
    data, (edges, pushes) = settings.data, np.hsplit(graphs, [len(settings.pairs)])

    def lists(sources: tuple[str, ...], ends: Ints, masks: Graph) -> list[list[tuple[str, str]]]:
        pairs = [(sources[source], data.nodes[target]) for source, target in ends.tolist()]
        return [[pairs[at] for at in mask.nonzero()[0].tolist()] for mask in masks]

    inputs = (
        {"inputs": lists(data.input_names, settings.pushes, pushes)} if data.input_names else {}
    )
    return {"edges": lists(data.nodes, settings.pairs, edges)} | inputs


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
    same, other = (
        np.logaddexp.reduce(np.where(side, scores[:, None], -np.inf))
        for side in (~differs, differs)
    )
    before, after = (
        np.logaddexp.accumulate(np.append(-np.inf, side))[:-1]
        for side in (neighbours, neighbours[::-1])
    )
    odds = np.logaddexp.reduce([same, before, after[::-1]]) - np.logaddexp(other, neighbours)
    return np.where(best, odds, -odds)


def _report(
    settings: Settings,
    options: Options,
    fitter: Fitter,
    best: Fit,
    odds: Floats,
    ranking: pd.DataFrame,
) -> Search:
    space, theta = fitter.space, fitter.theta(best.x)
    values, fitted = space.values(theta), Fitted.at(settings, space, theta[None, None])
    strengths = theta[: space.links]
    weights = {
        "weight": strengths * space.slopes(values["decay"]),
        "strength": space.reported(strengths),
    }
    problem = None if best.converged else "the likelihood of the best graph was still rising"
    return Search(
        "ml",
        best.loglik,
        problem,
        **describe(fitted, values, {}, weights | {"log_odds": odds}),
        ranking=ranking,
        strategy=options.strategy,
        score=options.score,
    )
