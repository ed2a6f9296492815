"""Hill climbing over graphs, from several starts whose optima are then combined (section 3.6)."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from joblib import Parallel, delayed

from pgnet.gp.engines.search.fitter import ROUGH, Curvature, Fit, Fitter
from pgnet.gp.engines.search.neighbours import Neighbourhood, toggled
from pgnet.gp.engines.search.scores import Graph, Penalty

_TRIES = 8  # single insertions and deletions that are fitted before a graph counts as an optimum
_SHAKE = 10  # the most edges that a restart deletes on average, and the most that it inserts
_BETTER = 1e-4  # a rise in score that is more than a fit's own error
_ROUGH_ERROR = 1.0  # how far a rough fit's log-likelihood may fall short


def greedy(
    fitter: Fitter,
    penalty: Penalty,
    starts: list[Graph],
    restarts: int,
    seed: int | None,
    pool: Parallel,
    tick: Callable[[], None],
) -> list[Fit]:
    """The exact fits of all graphs that were scored.

    There are three rounds: from the required edges and each of `starts`; from random changes to
    the best graph so far; and from the edges that any and that all of those optima have, and from
    the best graph with the first round's other parameters. A climb knows only of earlier rounds,
    so no result depends on which worker finishes first.
    """
    scored, optima = list[Fit](), dict[bytes, Fit]()

    def run(jobs: Iterable[tuple[Graph, Fit]]) -> list[Fit]:
        known, ends = dict(optima), []
        climbs = (delayed(_Climb(fitter, penalty, known).run)(*job) for job in jobs)
        for end, fits in pool(climbs):
            scored.extend(fits)
            ends.append(end)
            if end.loglik > optima.setdefault(end.key, end).loglik:
                optima[end.key] = end
            tick()
        return ends

    def best() -> Fit:
        return max(optima.values(), key=lambda fit: fit.loglik - penalty(fit.graph))

    origins, required = fitter.origins(), penalty.required
    ends = run((graph | required, origin) for graph in [required, *starts] for origin in origins)

    rng, leader = np.random.default_rng(seed), best()
    fresh = min(0.5 * fitter.space.nodes, _SHAKE) / max(fitter.edges, 1)
    lost = min(0.4, _SHAKE / max(int(leader.graph.sum()), 1))
    chances = np.where(leader.graph, 1 - lost, min(fresh, 0.5))
    shaken = [required | (rng.random(fitter.edges) < chances) for _ in range(restarts)]
    run((graph, leader) for graph in shaken)

    graphs, leader = np.array([fit.graph for fit in optima.values()]), best()
    combined = {graph.tobytes(): graph for graph in (graphs.any(axis=0), graphs.all(axis=0))}
    jobs = [(graph, leader) for key, graph in combined.items() if key not in optima]
    run(jobs + [(leader.graph, end) for end in ends if end.key != leader.key])
    return scored


def climb_roughly(fitter: Fitter, penalty: Penalty, graph: Graph, start: Fit) -> Fit:
    """One climb from `graph`, on rough fits and in strides alone. It ends near an optimum."""
    climb, fit = _Climb(fitter, penalty, {}), fitter.sketch(graph, start, None)
    while True:
        neighbourhood = Neighbourhood(fitter, fit, penalty, np.zeros(fitter.edges, bool))
        better = climb.stride(fit, neighbourhood, shortest=1)
        if better is None:
            better = fitter.fit(fit.graph, fit, neighbourhood.curvature(fit.graph), ROUGH)[0]
            if better.loglik < fit.loglik + _ROUGH_ERROR:
                return better
        fit = better


class _Climb:
    """One climb. It takes many edges at a stride on rough fits, then single ones on exact fits."""

    def __init__(self, fitter: Fitter, penalty: Penalty, optima: Mapping[bytes, Fit]) -> None:
        self._fitter, self._charge, self._optima = fitter, penalty, optima
        self._failed = np.zeros(fitter.edges, bool)
        self._tried: dict[bytes, Fit] = {}
        self._exact: dict[bytes, Fit] = {}

    def run(self, graph: Graph, start: Fit) -> tuple[Fit, list[Fit]]:
        """The optimum that is reached from `graph`, and all exact fits on the way."""
        fit = self._fitter.sketch(graph, start, None)
        while True:
            known = self._optima.get(fit.key)
            if known is not None:
                if not fit.converged:  # it may be on its way to a higher peak
                    fit = self._fitter.fit(fit.graph, fit, None, ROUGH)[0]
                if fit.loglik < known.loglik + _BETTER:
                    return known, list(self._exact.values())
            neighbourhood = Neighbourhood(self._fitter, fit, self._charge, self._failed)
            better = self.stride(fit, neighbourhood)
            if better is None:
                rough, fit = fit, self._finish(fit, neighbourhood.curvature(fit.graph))
                if fit.loglik > rough.loglik + _ROUGH_ERROR:  # so the neighbourhood is out of date
                    continue
                better = self._step(fit, neighbourhood)
            if better is None:
                return fit, list(self._exact.values())
            fit = better

    def _score(self, fit: Fit) -> float:
        return fit.loglik - float(self._charge(fit.graph))

    def _finish(self, fit: Fit, curvature: Curvature | None) -> Fit:
        known = self._exact.get(fit.key)
        if known is None or known.loglik < fit.loglik:
            self._exact[fit.key] = self._fitter.fit(fit.graph, fit, curvature)[0]
        return self._exact[fit.key]

    def stride(self, fit: Fit, neighbourhood: Neighbourhood, shortest: int = 2) -> Fit | None:
        """Try the end of the quadratic model's path, then points ever nearer to its start."""
        path = neighbourhood.path()
        while len(path) >= shortest:
            trial = self._fitter.sketch(path[-1], fit, neighbourhood.curvature(path[-1]))
            if self._score(trial) > self._score(fit) + _BETTER:
                return trial
            del path[len(path) // 3 :]
        return None

    def _step(self, fit: Fit, neighbourhood: Neighbourhood) -> Fit | None:
        """Try the likeliest single changes. Only those that come close are fitted exactly."""
        singles = [toggled(fit.graph, edge) for edge in neighbourhood.hopeful()[:_TRIES]]
        for graph in singles + neighbourhood.swaps()[: _TRIES // 2]:
            trial = self._exact.get(graph.tobytes()) or self._tried.get(graph.tobytes())
            curvature = None
            if trial is None:
                given = neighbourhood.curvature(graph)
                trial, curvature = self._fitter.fit(graph, fit, given, ROUGH)
                self._tried[trial.key] = trial
            if self._score(trial) > self._score(fit) - _ROUGH_ERROR:
                trial = self._finish(trial, curvature)
                if self._score(trial) > self._score(fit) + _BETTER:
                    self._failed &= graph == fit.graph
                    return trial
            if (graph != fit.graph).sum() == 1:
                self._failed |= graph != fit.graph
        return None
