"""Laplace's method for a large network, without ever fitting all of its pairs at once.

A greedy search finds the likely edges, and one gradient there gives each other pair a score test.
The most promising pairs are then modelled together. The rest are absent from the draws, and each
gets its probability from its own test.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines import gaussian
from pgnet.gp.engines.curvature import measured_curvature, spectral_curvature
from pgnet.gp.engines.search.neighbours import Neighbourhood
from pgnet.gp.engines.search.rough import from_no_edges, search_of
from pgnet.gp.model import priors
from pgnet.gp.model.estimates import log_with_edge, log_without_edge
from pgnet.gp.model.kernel import graph_prior as g
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.statement import Model
from pgnet.progress import Progress

# Besides the search's edges, so many pairs are modelled together: all pairs of 50 nodes, or more.
_FURTHER_PAIRS, _FURTHER_TO_A_NODE = 1225, 4


class Screened(NamedTuple):
    """The Gaussian in the links that passed the screen, and the score tests of all pairs."""

    space: ParameterSpace  # of the model with only those links
    prior: g.GraphPrior  # on them, with the others counted as absent
    gaussian: gaussian.Gaussian
    links: Ints  # where they stand among the whole model's
    estimates: Floats  # (pairs,)
    variances: Floats  # (pairs,)

    def log_odds(self, probabilities: Floats) -> Floats:
        """(pairs,) each pair's by its own test, under the prior that the modelled links suggest.

        `probabilities` (links,) are those of the modelled links.
        """
        count, slabs = len(self.space.model.pairs), priors.edge_slabs(False)
        edges, estimates, variances = self.links[:count], self.estimates, self.variances
        likely = edges[probabilities[:count] > 0.5]
        fits = [log_with_edge(estimates[likely], variances[likely], slab).sum() for slab in slabs]
        weights = special.log_softmax(slabs[:, g.LOG_WEIGHT] + fits)
        with_edge = np.full(len(estimates), -np.inf)
        for weight, slab in zip(weights, slabs, strict=True):
            with_edge = np.logaddexp(with_edge, weight + log_with_edge(estimates, variances, slab))
        (law,) = priors.edge_shares(False, 1)
        present = probabilities[:count][np.isnan(self.space.model.belief)].sum()
        absent = self.prior.pool_size[0] - present
        share = (law[g.BETA_A] + present) / (law[g.BETA_B] + absent)
        return np.log(share) + with_edge - log_without_edge(estimates, variances)


def screen(model: Model, progress: Progress) -> Screened:
    """The Gaussian at a fit of the likely links of an undirected model."""
    progress.stage("Searching for the likely edges", None)
    fitter, penalty = search_of(model)
    fit = max(from_no_edges(fitter, penalty), key=lambda one: one.loglik - penalty(one.graph))
    tests, count = Neighbourhood(fitter, fit, penalty, penalty.required), len(model.pairs)
    kept = fit.graph[:count] | ~np.isnan(model.belief)
    further = max(_FURTHER_PAIRS, _FURTHER_TO_A_NODE * fitter.space.nodes)
    kept[np.argsort(np.where(kept, np.inf, -tests.changes[:count]))[:further]] = True
    links = np.append(np.flatnonzero(kept), np.arange(count, fitter.edges))

    fewer = replace(model, pairs=model.pairs[kept], belief=model.belief[kept])
    flat = Objective(replace(fewer, saved_baseline=model.baseline)).with_link_precision(0.0)
    prior = fewer.graph_prior._replace(pool_size=model.graph_prior.pool_size)
    space, theta = flat.space, fitter.theta(fit.x)
    others = np.linalg.solve(space.mixing, theta[fitter.edges : -1])
    z = np.append(theta[links] / space.width, others)

    progress.stage("Edge probabilities", None)
    curvature = spectral_curvature(flat, z, progress)
    likely = gaussian.likely_links(flat, z, curvature, prior)
    method = gaussian.Method(prior, measured_curvature, gaussian.FEW_REFITS)
    found = gaussian.around(flat, likely, z, curvature, method, progress)
    return Screened(space, prior, found, links, tests.estimates[:count], tests.variances[:count])
