"""Maximum-likelihood fits of graphs, each started from a neighbour's."""

from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.errors import InputError
from pgnet.gp.engines.information import Information, Sampling
from pgnet.gp.engines.kernel import newton
from pgnet.gp.engines.kernel.newton import HIGH, LOW, POWER, SHIFT
from pgnet.gp.engines.search.scores import Graph
from pgnet.gp.model.objective import NO_DENSITY, Objective
from pgnet.gp.model.optimise import factorise

EXACT, ROUGH = 1e-6, 0.01  # of log-likelihood that a further step may still promise
_ITERATIONS, _ROUNDS = 40, 8  # each round starts from the information at its first point
_SKETCH = 8
_BARRIERS = (1.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-5)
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
    loglik: float  # with the log prior of any shocks, delay and start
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
        self.edges, self._definite = space.links, definite
        self._density, self._sampling = objective.density, Sampling(objective)
        self._precision = objective.theta_precision
        self._others = np.ones(space.size - self.edges, bool)
        self._warp = warp = np.zeros((4, space.size))
        warp[LOW], warp[HIGH] = -np.inf, np.inf
        for name in space.blocks.keys() & _PLATEAUS:
            warp[:, space.slices[name]] = np.append(_PLATEAUS[name], 2 * _REACH)[:, None]

    def theta(self, x: Floats) -> Floats:
        """The coordinates theta at x."""
        return newton.unwarp.py_func(x, self._warp)  # type: ignore[attr-defined]

    def origins(self) -> list[Fit]:
        """Starts without edges, one for each peak that the likelihood may have."""
        space, warp, fits = self.space, self._warp, list[Fit]()
        for z in space.starts():
            theta = space.theta(space.split(z))[:-1]
            x = np.where(warp[POWER], np.logaddexp(0, warp[POWER] * (theta - warp[SHIFT])), theta)
            start = self.at(np.zeros(self.edges, bool), x)
            if not np.isfinite(start.loglik):
                raise InputError(NO_DENSITY)
            fits.append(start)
        return fits

    def at_bounds(self, fit: Fit) -> Graph:
        """(coordinates,) which have reached a bound."""
        return (fit.x <= self._warp[LOW] * (1 + 1e-6)) | (fit.x >= self._warp[HIGH])

    def information(self, fit: Fit) -> Information:
        """The Fisher information at a fit."""
        return Information(self._sampling, self.theta(fit.x))

    def curvature(self, fit: Fit, edges: Ints, information: Information | None = None) -> Curvature:
        """The information in `edges`, which must include the fit's own, and in the rest."""
        listed = np.append(edges, np.arange(self.edges, self.space.size))
        power, x = self._warp[POWER, listed], fit.x[listed]
        slopes = np.divide(-1.0, power * np.expm1(-x), out=np.ones(len(x)), where=power != 0)
        matrix = (information or self.information(fit)).matrix(edges)
        matrix[len(edges) :, len(edges) :] += self._precision
        return Curvature(listed, matrix * np.outer(slopes, slopes))

    def axes(self, fit: Fit) -> Floats:
        """(n, size + 1) a root of the covariance of theta at a fit, from the information."""
        listed, matrix = self.curvature(fit, np.flatnonzero(fit.graph))
        moves = np.zeros((len(listed), len(fit.x)))
        moves[:, listed] = np.linalg.inv(factorise(matrix + np.eye(len(listed)))[0])
        moved = np.array([self.theta(fit.x + 1e-9 * move) for move in moves])
        return (moved - self.theta(fit.x)) / 1e-9

    def fit(
        self, graph: Graph, start: Fit, curvature: Curvature | None, tolerance: float = EXACT
    ) -> tuple[Fit, Curvature]:
        """Fit `graph` from `start`. `curvature` must list the graph's edges, if it is given."""
        start = self._moved(start, graph)
        if curvature is None:
            curvature = self.curvature(start, np.flatnonzero(graph))
        (listed, given), free = curvature, self._free(graph, curvature)
        for _ in range(_ROUNDS):
            learned = Curvature(listed, given.copy())
            start = self._climb(start, learned, free, tolerance, _ITERATIONS)
            if self._definite:
                start = self._confine(start, Curvature(listed, given.copy()), free)
            if start.converged:
                break
            given = self.curvature(start, listed[listed < self.edges]).matrix
        return start, learned

    def sketch(self, graph: Graph, start: Fit, curvature: Curvature | None) -> Fit:
        """A few steps towards the fit, for a graph that is only on the way."""
        if self._definite:
            return self.fit(graph, start, curvature)[0]
        start = self._moved(start, graph)
        listed, matrix = curvature = curvature or self.curvature(start, np.flatnonzero(graph))
        free = self._free(graph, curvature)
        return self._climb(start, Curvature(listed, matrix.copy()), free, ROUGH, _SKETCH)

    def _free(self, graph: Graph, curvature: Curvature) -> Graph:
        return np.concatenate([graph, self._others])[curvature.listed]

    def _climb(
        self,
        start: Fit,
        curvature: Curvature,
        free: Graph,
        tolerance: float,
        steps: int,
        barrier: float = 0.0,
    ) -> Fit:
        problem = self._density, self._warp, barrier
        end = newton.climb(problem, start[1:4], *curvature, free, tolerance, steps)
        return Fit(start.graph, *end)

    def _confine(self, fit: Fit, curvature: Curvature, free: Graph) -> Fit:
        """The fit within the paper's set. From a peak outside it, follow a barrier's path."""
        largest = np.linalg.eigvalsh(self.space.values(self.theta(fit.x))["coupling"])[-1]
        if largest < 1:
            return fit
        fit = fit._replace(x=0.9 * fit.x / largest)
        for barrier in _BARRIERS:
            unknown, tolerance = fit._replace(loglik=np.nan), max(0.05 * barrier, EXACT)
            fit = self._climb(unknown, curvature, free, tolerance, _ITERATIONS, barrier)
        return self.at(fit.graph, fit.x)._replace(converged=fit.converged)

    def _moved(self, start: Fit, graph: Graph) -> Fit:
        """The start without the edges that `graph` lacks, and weaker if they kept it stable."""
        if not (start.graph > graph).any():
            return Fit(graph, start.x, start.loglik, start.gradient, False)
        for factor in (1.0, 0.9, 0.7, 0.4, 0.0):
            x = start.x.copy()
            x[: self.edges] *= factor * graph
            if np.isfinite((moved := self.at(graph, x)).loglik):
                break
        return moved

    def at(self, graph: Graph, x: Floats) -> Fit:
        """The log-likelihood and its gradient at x."""
        nothing = Curvature(np.zeros(0, np.int64), np.zeros((0, 0)))
        return self._climb(Fit(graph, x, np.nan, x, False), nothing, np.zeros(0, bool), 0.0, 0)
