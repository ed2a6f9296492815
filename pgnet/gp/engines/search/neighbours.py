"""What one gradient and the Fisher information promise for the graphs around a fit."""

import numpy as np
from scipy import linalg

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.search.fitter import Curvature, Fit, Fitter
from pgnet.gp.engines.search.scores import Graph, Penalty
from pgnet.gp.model.optimise import factorise

_SHORTLIST = 50  # absent edges that are screened jointly, besides two for each node
# Added precisions. Without them the model would follow bent ridges in straight lines, and promise
# gains that no fit can reach.
_NODE_RIDGE, _EDGE_RIDGE = 10.0, 1.0


class Neighbourhood:
    """A quadratic model of the log-likelihood in the strengths, with all else refitted.

    Every absent edge gets a score test. The most promising are then modelled together with the
    present ones, in a matrix that the sweep operator keeps solved for the current graph.

    Args:
        failed: (pairs,) the edges whose toggle was fitted at an earlier graph, and did not pay.
            They are left out of the path, and come last among the hopeful.

    Attributes:
        changes: (pairs,) the change in log-likelihood from inserting or deleting each edge.
        variances: (pairs,) of each edge's estimate, were it in the graph.
        whole: The information in all edges that are modelled, and in the other parameters.
    """

    def __init__(self, fitter: Fitter, fit: Fit, penalty: Penalty, failed: Graph) -> None:
        self._failed = failed
        self._fit, self._charge, self._count = fit, penalty, fitter.edges
        information, slopes = fitter.information(fit), fit.gradient[: fitter.edges]
        self.variances = 1 / (information.of_each_edge() + 1e-9)
        self.changes = 0.5 * slopes**2 * self.variances
        promise = np.where(fit.graph, np.inf, self.changes - penalty.of_toggles(fit.graph))
        count = int(fit.graph.sum()) + _SHORTLIST + 2 * fitter.space.nodes
        self._edges = edges = np.sort(np.argsort(-promise, kind="stable")[:count])
        self.whole = listed, matrix = fitter.curvature(fit, edges, information)

        count, slope = len(edges), fit.gradient[listed]
        others = np.flatnonzero((listed >= fitter.edges) & ~fitter.at_bounds(fit)[listed])
        factor = factorise(matrix[np.ix_(others, others)] + _NODE_RIDGE * np.eye(len(others)))[0]
        right = np.column_stack([matrix[others, :count], slope[others]])
        cross = linalg.solve_triangular(factor, right, lower=True)
        table = np.column_stack([matrix[:count, :count], slope[:count]]) - cross[:, :-1].T @ cross
        table[:, :count] += _EDGE_RIDGE * np.eye(count)
        table[:, -1] += table[:, :count] @ fit.x[edges]
        for place in np.flatnonzero(fit.graph[edges]).tolist():
            _sweep(table, place)
        self._table = table
        self.changes[edges] = _changes(table)
        self.variances[edges] = np.maximum(1 / table.diagonal(), -table.diagonal())

    @property
    def estimates(self) -> Floats:
        """(pairs,) each edge's strength, were it in the graph."""
        fit, count = self._fit, self._count
        signs = np.sign(np.where(fit.graph, fit.x[:count], fit.gradient[:count]))
        return signs * np.sqrt(2 * abs(self.changes) * self.variances)

    def curvature(self, graph: Graph) -> Curvature | None:
        """The information for a fit of `graph`, if all of its edges were modelled."""
        listed, matrix = self.whole
        if graph[self._edges].sum() < graph.sum():
            return None
        kept = np.append(graph[self._edges], np.ones(len(listed) - len(self._edges), bool))
        return Curvature(listed[kept], matrix[np.ix_(kept, kept)])

    def path(self) -> list[Graph]:
        """The graphs that a greedy search of the quadratic model passes through."""
        table, graph, path = self._table.copy(), self._fit.graph, []
        for _ in range(2 * len(table)):
            gains = _changes(table) - self._charge.of_toggles(graph)[self._edges]
            gains[self._failed[self._edges]] = -np.inf
            place = int(np.argmax(gains))
            if not gains[place] > 1e-9:
                break
            _sweep(table, place)
            path.append(graph := toggled(graph, self._edges[place]))
        return path

    def hopeful(self) -> Ints:
        """The edges whose toggle would raise the score if the model erred twofold, best first."""
        costs = self._charge.of_toggles(self._fit.graph)
        order = np.lexsort((costs - self.changes, self._failed))
        best_case = 1.0 + self.changes * np.where(self.changes > 0, 2.0, 0.5)
        return order[(best_case > costs)[order]]

    def swaps(self) -> list[Graph]:
        """Graphs with one edge put in place of another that does much the same, best first."""
        table, graph, edges = self._table, self._fit.graph, self._edges
        present, absent = np.flatnonzero(graph[edges]), np.flatnonzero(~graph[edges])
        pivots, cross = table.diagonal()[present], table[np.ix_(absent, present)]
        slopes = table[absent, -1:] - cross * table[present, -1] / pivots
        curvatures = table.diagonal()[absent, None] - cross**2 / pivots
        gains, losses = 0.5 * slopes**2 / curvatures, _changes(table)[present]
        costs = self._charge.of_toggles(graph)[edges]
        net = gains + losses - costs[absent, None] - costs[present]
        close = (net > 0.3 * losses - 1.0) & (gains > 1.2 * _changes(table)[absent, None])
        cells = np.argwhere(close)[np.argsort(-net[close], kind="stable")]
        return [toggled(graph, edges[[absent[row], present[column]]]) for row, column in cells[:9]]


def toggled(graph: Graph, edges: Ints | int) -> Graph:
    """The graph with the `edges` inserted where absent, and deleted where present."""
    other = graph.copy()
    other[edges] ^= True
    return other


def _sweep(table: Floats, place: int) -> None:
    """Move one strength into the regression or out of it. Those inside have a negative pivot."""
    pivot, row, column = table[place, place], table[place].copy(), table[:, place].copy()
    table -= np.outer(column, row / pivot)
    table[place], table[:, place] = row / abs(pivot), column / abs(pivot)
    table[place, place] = -1 / pivot


def _changes(table: Floats) -> Floats:
    return 0.5 * table[:, -1] ** 2 / table.diagonal()
