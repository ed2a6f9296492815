"""A quick fit of a model with its likely edges, on the exact likelihood.

Hidden drivers and misfit can only be judged beside the edges: without them, any network looks like
a hidden driver.
"""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pgnet.arrays import Flags, Floats, Ints
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.quick_fit import asked_nodes
from pgnet.gp.engines.search.fitter import ROUGH, Fit, Fitter
from pgnet.gp.engines.search.greedy import climb_roughly
from pgnet.gp.engines.search.neighbours import Neighbourhood
from pgnet.gp.engines.search.rough import from_no_edges, search_of
from pgnet.gp.engines.search.scores import Penalty
from pgnet.gp.model.candidates import candidates
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.parameters import DRIVER_PARAMETERS, Values
from pgnet.gp.model.statement import Model


@dataclass(frozen=True, eq=False)
class Sketch:
    """The graph that a greedy search reaches, with the posterior mode of all else."""

    fitter: Fitter
    penalty: Penalty
    fit: Fit

    @classmethod
    def of(cls, model: Model, peaks: int = 2) -> Self:
        """The best of the searches from no edges, at so many of the space's starts."""
        fitter, penalty = search_of(model)
        fits = from_no_edges(fitter, penalty, peaks)
        return max((cls(fitter, penalty, fit) for fit in fits), key=lambda sketch: sketch.evidence)

    def continued(self, model: Model) -> Self:
        """The search taken on from here, in a `model` with more rows or more parameters."""
        fitter, penalty = search_of(model)
        graph, x = self.fit.graph, fitter.origins()[0].x.copy()
        for name, known in self.fitter.space.split(self.fit.x).items():
            if len(known):
                x[fitter.space.slices[name]] = known
            elif name == "factor_size":  # new shocks start small, or they would take every arrow
                x[fitter.space.slices[name]] = -1.0
        start = fitter.fit(graph, fitter.at(graph, x), None, ROUGH)[0]
        return type(self)(fitter, penalty, climb_roughly(fitter, penalty, graph, start))

    @property
    def model(self) -> Model:
        """The model that was fitted."""
        return self.fitter.space.model

    @functools.cached_property
    def neighbours(self) -> Neighbourhood:
        """What inserting or deleting each link would change."""
        return Neighbourhood(self.fitter, self.fit, self.penalty, self.penalty.required)

    @functools.cached_property
    def evidence(self) -> float:
        """The log marginal likelihood, up to a part that all models of the table have alike.

        The links are charged for, nearby graphs are summed over, and the loadings and speeds of
        drivers and shocks are integrated out by Laplace's method.
        """
        graph, space = self.fit.graph, self.fitter.space
        toggles = np.minimum(self.neighbours.changes - self.penalty.of_toggles(graph), 0.0)
        listed, curvature = self.neighbours.whole
        widths = np.zeros(space.size)
        for name in (*DRIVER_PARAMETERS, "loadings"):
            widths[space.slices[name]] = space.blocks[name].own
        own = np.flatnonzero(widths[listed])
        relative = curvature[np.ix_(own, own)] * np.outer(*[widths[listed][own]] * 2)
        occam = 0.5 * np.log(np.linalg.eigvalsh(relative).clip(1)).sum()
        return float(self.fit.loglik - self.penalty(graph) + np.logaddexp(0, toggles).sum() - occam)

    @functools.cached_property
    def values(self) -> Values:
        """The fitted parameters, by name."""
        return self.fitter.space.values(self.fitter.theta(self.fit.x))

    @functools.cached_property
    def errors(self) -> tuple[Floats, Flags, Ints]:
        """For the rows with readings: standardised one-step errors, their cells, and the series."""
        likelihood = self.model.likelihood
        data, errors = likelihood.data, likelihood.innovations(for_all_series(self.values))[0]
        # An error that only sets a row's or a series' flat level is near 0, and must stay so.
        errors /= np.sqrt((errors**2).sum(axis=0) / data.seen.sum(axis=0)).clip(1)
        rows = data.seen.any(axis=1)
        return errors[rows], data.seen[rows], data.series[rows]


def sketched_nodes(model: Model) -> Flags:
    """(P,) the nodes that a sketch is made of: all, unless that would be slow."""
    most = limits.MOST_SKETCHED_DIRECTED if model.directed else limits.MOST_SKETCHED
    if len(model.data.nodes) <= most:
        return np.ones(len(model.data.nodes), bool)
    return asked_nodes(model, limits.ASKED_NODES if model.directed else most)


def to_sketch(model: Model, nodes: Flags) -> Model:
    """The model on some `nodes` of its adjusted table, with every pair as a candidate.

    So what is chosen does not depend on the edges that the user gave or ruled out.
    """
    plain = model.without_priors().on_adjusted().keep_nodes(nodes)
    pairs = candidates(None, None, plain.data.nodes, model.directed)
    return replace(plain, pairs=pairs, belief=np.full(len(pairs), np.nan), edges_given=False)


def fewer_rows(model: Model) -> Model:
    """The model on as many series, or first rows of each, as drivers are counted on."""
    data = model.data
    rows = data.seen.any(axis=1)
    share = np.clip(limits.SKETCH_WORK / model.work, *np.divide(limits.SKETCH_ROWS, rows.sum()))
    if share >= 0.7:
        return model
    # Series are picked by their variance, so that their names do not matter.
    starts, lengths = np.flatnonzero(data.opens), np.bincount(data.series)
    ranked = np.argsort(np.add.reduceat(np.nansum(data.values**2, axis=1), starts), kind="stable")
    count = int(np.ceil(share * len(ranked)))
    picked = ranked[((np.arange(count) + 0.5) * len(ranked) / count).astype(int)]
    place = (np.arange(len(rows)) - starts[data.series]) / lengths[data.series]
    keep = np.isin(data.series, picked) & (place < share * len(ranked) / count)
    return replace(model, other_readings=np.where(keep[:, None], data.values, np.nan))
