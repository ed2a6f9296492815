"""Maximum-likelihood fits of graphs, each started from a neighbour's."""

from typing import NamedTuple

import numpy as np

from pgnet.errors import InputError
from pgnet.gp.fit import NO_DENSITY
from pgnet.gp.information import Design, Information
from pgnet.gp.kalman.jit import Floats, Ints
from pgnet.gp.objective import Objective
from pgnet.gp.search.scores import Graph
from pgnet.gp.surface import newton
from pgnet.gp.surface.newton import HIGH, LOW, POWER, SHIFT

EXACT, ROUGH = 1e-6, 0.01  # of log-likelihood that a further step may still promise
_ITERATIONS, _ROUNDS = 40, 8  # each round starts from the information at its first point
_SKETCH = 8
_BARRIERS = 10.0 ** np.arange(0, -6, -1)
_REACH = 12.0  # in logarithms, from a parameter's centre
# For each parameter that can peak on a plateau: its power, its shift, and the least x. They stop
# noise and scale at about 1e-4 of a node's spread, the rate at 1e5 over the gap, and decay at 1e3.
_PLATEAUS = {
    "rate": (-1.0, 1.0, 3e-5),
    "decay": (-1.0, 1.7, 3e-3),
    "scale": (2.0, -1.0, 1e-7),
    "noise": (2.0, 0.0, 1e-7),
}


class Fit(NamedTuple):
    """A graph with its parameters, in the coordinates of `newton`."""

    graph: Graph
    x: Floats
    loglik: float
    gradient: Floats  # in every coordinate, also in the strengths of absent edges
    converged: bool

    @property
    def key(self) -> bytes:
        return self.graph.tobytes()


class Curvature(NamedTuple):
    """Minus the Hessian, roughly, in some edges' coordinates and then in all the others."""

    listed: Ints
    matrix: Floats


class Fitter:
    """Fits graphs on one table. With `definite`, fits stay where I - coupling is positive."""

    def __init__(self, objective: Objective, definite: bool) -> None:
        self.space = space = objective.space
        self.edges, self._definite = len(space.pairs), definite
        self._surface, self._design = objective.surface, Design(objective)
        self._others = np.ones(space.size - self.edges, bool)
        self._warp = warp = np.zeros((4, space.size))
        warp[LOW], warp[HIGH] = -np.inf, np.inf
        for name in space.blocks.keys() & _PLATEAUS:
            warp[:, space.slices[name]] = np.append(_PLATEAUS[name], 2 * _REACH)[:, None]

    def theta(self, x: Floats) -> Floats:
        """The chart's coordinates."""
        return newton.unwarp.py_func(x, self._warp)  # type: ignore[attr-defined]

    def origins(self) -> list[Fit]:
        """Starts without edges, one for each peak that the likelihood may have."""
        space, warp, fits = self.space, self._warp, list[Fit]()
        for z in space.starts():
            theta = space.theta(space.split(z))[:-1]
            x = np.where(warp[POWER], np.logaddexp(0, warp[POWER] * (theta - warp[SHIFT])), theta)
            start = self._at(np.zeros(self.edges, bool), x)
            if not np.isfinite(start.loglik):
                raise InputError(NO_DENSITY)
            fits.append(start)
        return fits

    def at_bounds(self, fit: Fit) -> Graph:
        """(coordinates,) which have reached a bound."""
        return (fit.x <= self._warp[LOW] * (1 + 1e-6)) | (fit.x >= self._warp[HIGH])

    def information(self, fit: Fit) -> Information:
        """The Fisher information at a fit."""
        return Information(self._design, self.theta(fit.x))

    def curvature(self, fit: Fit, edges: Ints, information: Information | None = None) -> Curvature:
        """The information in `edges`, which must include the fit's own, and in the rest."""
        listed = np.append(edges, np.arange(self.edges, self.space.size))
        power, x = self._warp[POWER, listed], fit.x[listed]
        slopes = np.divide(-1.0, power * np.expm1(-x), out=np.ones(len(x)), where=power != 0)
        matrix = (information or self.information(fit)).matrix(edges)
        return Curvature(listed, matrix * np.outer(slopes, slopes))

    def fit(
        self, graph: Graph, start: Fit, curvature: Curvature | None, tolerance: float = EXACT
    ) -> tuple[Fit, Curvature]:
        """Fit `graph` from `start`. `curvature` must list the graph's edges, if it is given."""
        start = self._moved(start, graph)
        if curvature is None:
            curvature = self.curvature(start, np.flatnonzero(graph))
        listed, given = curvature
        for _ in range(_ROUNDS):
            matrix, free = given.copy(), np.append(graph, self._others)[listed]
            start = self._climb(start, Curvature(listed, matrix), free, tolerance, _ITERATIONS)
            if start.converged:
                break
            given = self.curvature(start, listed[listed < self.edges]).matrix
        return start, Curvature(listed, given if self._definite else matrix)

    def sketch(self, graph: Graph, start: Fit, curvature: Curvature | None) -> Fit:
        """A few steps towards the fit, for a graph that is only on the way."""
        start = self._moved(start, graph)
        listed, matrix = curvature or self.curvature(start, np.flatnonzero(graph))
        free = np.append(graph, self._others)[listed]
        return self._climb(start, Curvature(listed, matrix.copy()), free, ROUGH, _SKETCH)

    def _climb(
        self, start: Fit, curvature: Curvature, free: Graph, tolerance: float, steps: int
    ) -> Fit:
        def run(point: tuple[Floats, float, Floats], barrier: float, tolerance: float) -> Fit:
            problem = self._surface, self._warp, barrier
            end = newton.climb(problem, point, *curvature, free, tolerance, steps)
            return Fit(start.graph, *end)

        if not self._definite:
            return run(start[1:4], 0.0, tolerance)
        # A peak inside the set needs no barrier. Otherwise follow the barrier's path to the edge.
        end = run(start[1:4], 0.0, tolerance)
        coupling = self.space.values(self.theta(end.x))["coupling"]
        if np.linalg.eigvalsh(coupling)[-1] < 1:
            return end
        x = 0.9 * start.x
        for barrier in _BARRIERS.tolist():
            end = run((x, np.nan, x), barrier, max(0.05 * barrier, tolerance))
            x = end.x
        return self._at(start.graph, x)._replace(converged=end.converged)

    def _moved(self, start: Fit, graph: Graph) -> Fit:
        """The start without the edges that `graph` lacks, and weaker if they kept it stable."""
        if not (start.graph & ~graph).any():
            return Fit(graph, start.x, start.loglik, start.gradient, False)
        for factor in (1.0, 0.9, 0.7, 0.4, 0.0):
            x = start.x.copy()
            x[: self.edges] *= factor * graph
            moved = self._at(graph, x, _BARRIERS[-1] if self._definite else 0.0)
            if np.isfinite(moved.loglik):
                break
        return self._at(graph, x) if self._definite else moved

    def _at(self, graph: Graph, x: Floats, barrier: float = 0.0) -> Fit:
        nothing = np.zeros(0, np.int64), np.zeros((0, 0)), np.zeros(0, bool)
        problem = self._surface, self._warp, barrier
        return Fit(graph, *newton.climb(problem, (x, np.nan, x), *nothing, 0.0, 0))
