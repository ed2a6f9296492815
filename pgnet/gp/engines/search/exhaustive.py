"""Fit every graph."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from joblib import Parallel, delayed

from pgnet.gp.engines.search.fitter import Curvature, Fit, Fitter
from pgnet.gp.engines.search.scores import Graph

_CHUNK = 16  # graphs to a task


def every_graph(
    fitter: Fitter, required: Graph, pool: Parallel, tick: Callable[[], None]
) -> Iterator[Fit]:
    """Fits of all graphs that have the `required` edges, once from each of the fitter's origins.

    A graph starts from the best of those with one edge fewer, so a further edge never lowers the
    likelihood. It also inherits what that fit learned of the curvature.
    """
    optional = np.flatnonzero(~required).tolist()
    for origin in fitter.origins():
        fixed = fitter.space.size == len(optional)  # so the first graph has nothing to fit
        root = origin._replace(converged=True) if fixed else fitter.fit(required, origin, None)[0]
        level: dict[tuple[int, ...], tuple[Fit, Curvature]]
        level = {(): (root, fitter.curvature(root, np.arange(fitter.edges)))}
        yield root
        tick()
        for size in range(1, len(optional) + 1):
            graphs, jobs = list(itertools.combinations(optional, size)), []
            for edges in graphs:
                parents = (level[edges[:at] + edges[at + 1 :]] for at in range(size))
                graph = required.copy()
                graph[list(edges)] = True
                jobs.append((graph, *max(parents, key=lambda parent: parent[0].loglik)))
            chunks = pool(delayed(_fit)(fitter, chunk) for chunk in itertools.batched(jobs, _CHUNK))
            level = {}
            for edges, end in zip(graphs, itertools.chain.from_iterable(chunks), strict=True):
                level[edges] = end
                yield end[0]
                tick()


def _fit(
    fitter: Fitter, jobs: tuple[tuple[Graph, Fit, Curvature], ...]
) -> list[tuple[Fit, Curvature]]:
    return [fitter.fit(*job) for job in jobs]
