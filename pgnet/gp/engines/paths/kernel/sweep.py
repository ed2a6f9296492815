"""The two halves of a sweep: the moves that can make a network unstable, and all others."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.delay import loop_factors, update_delay
from pgnet.gp.engines.paths.kernel.state import Grid, State
from pgnet.gp.engines.paths.kernel.update import Columns, node_of, show_source, update_node
from pgnet.gp.model.kernel import graph_prior as g
from pgnet.gp.model.kernel.graph_prior import GraphPrior
from pgnet.jit import entry, hot, kernel

_SIZE_STEPS = 3


@entry
def sweep_network(grid: Grid, state: State, edges: bool, rng: np.random.Generator) -> Floats:
    """Update each node and the delay. Returns each link's conditional probability.

    All steps run in one order or in exactly the reverse, with equal chances. That makes the whole
    reversible, so that undoing it where it ends in an unstable network leaves the posterior as it
    is. Without `edges`, only those that are certain are allowed.
    """
    prior, size = GraphPrior(*grid.priors.graph), len(state.paths)
    room = np.empty((2, len(grid.step) + 2 + len(grid.spans), state.design.shape[1]))
    every, odds = Columns(np.arange(room.shape[2]), state.design, room), np.empty(len(grid.link.T))
    counts, chances = g.count_present(state.links, prior), np.empty(len(state.links))
    forward, factors = rng.random() < 0.5, loop_factors(grid, state, state.delay[0])
    for turn in range(size + 1):
        i = turn if forward else size - turn
        if i == size:
            if edges and grid.priors.longest_delay:
                update_delay(grid, state, rng)
                factors = loop_factors(grid, state, state.delay[0])
                for column in range(len(grid.sources)):
                    show_source(grid, state, column)
            continue
        for j, link in enumerate(grid.link[i]):
            odds[j] = -np.inf
            if link >= 0:
                counts[prior.pool[link]] -= state.active[i, j] and np.isnan(prior.odds[link])
                if edges or j >= len(grid.sources) or prior.odds[link] == np.inf:
                    odds[j] = g.log_odds(prior, state.choice, link, counts[prior.pool[link]])
        node = node_of(grid, state, i, factors, rng)
        own_chances = update_node(grid, state, node, odds, every, forward, rng)
        for j, link in enumerate(grid.link[i]):
            if link >= 0:
                counts[prior.pool[link]] += state.active[i, j] and np.isnan(prior.odds[link])
                chances[link] = own_chances[j]
    return chances


@entry
def sweep_rest(grid: Grid, state: State, rng: np.random.Generator) -> None:
    """Update the common factors, and the parameters that nodes share."""
    priors, size = grid.priors, len(state.paths)
    for factor in range(len(state.factor_size)):
        _update_factor(grid, state, factor, rng)
    g.update_choice(state.links, GraphPrior(*priors.graph), state.choice, rng)
    for at, (centre, shared, own) in enumerate(priors.nodes):
        precision, total = shared**-2 + size / own**2, state.own[:, at].sum() / own**2
        state.centres[at] = _normal(centre / shared**2 + total, precision, rng)
    for i in range(size if priors.start_level else 0):
        weight = grid.power * np.exp(-2 * state.own[i, k.START])
        precision, total = priors.start_level**-2, 0.0
        for first in np.flatnonzero(grid.step == 0):
            precision += weight
            total += weight * (state.weights[i, -1] + state.paths[i, first])
        state.start[i] = _normal(total, precision, rng)


@hot
def _normal(linear: float, precision: float, rng: np.random.Generator) -> float:
    """A draw from the density exp(linear x - precision x^2 / 2)."""
    return float(linear / precision + rng.standard_normal() / np.sqrt(precision))


@kernel
def _update_factor(grid: Grid, state: State, factor: int, rng: np.random.Generator) -> None:
    """A common factor's value in each step, its size, and the variances of its loadings."""
    column, tails = grid.link.shape[1] + factor, grid.priors.tails
    loadings, (precision, linear) = state.weights[:, column], np.zeros((2, len(grid.step)))
    for i, loading in enumerate(loadings):
        for at in range(len(linear)):
            if state.whitening[i, 0, at]:
                state.residuals[i, at] += loading * state.design[at, column]
                precision[at] += loading**2
                linear[at] += loading * state.residuals[i, at]
    for at in range(len(linear)):
        state.design[at, column] = _normal(linear[at], precision[at] + 1 / grid.weight, rng)
    for i, loading in enumerate(loadings):
        for at in range(len(linear)):
            if state.whitening[i, 0, at]:
                state.residuals[i, at] -= loading * state.design[at, column]

    prior, best = grid.priors.factor_size, -np.inf
    for turn in range(1 + _SIZE_STEPS):
        move = (turn > 0) * rng.standard_normal() * 1.5 / np.sqrt(len(loadings) + 3)
        trial = state.factor_size[factor] + move
        score = -(((trial - prior[k.CENTRE]) / prior[k.OWN]) ** 2) / 2
        for loading in loadings:
            score -= trial + (tails + 1) / 2 * np.log1p(loading**2 * np.exp(-2 * trial) / tails)
        if -rng.standard_exponential() < score - best:
            best, state.factor_size[factor] = score, trial
    for i, loading in enumerate(loadings):
        squares = tails * np.exp(2 * state.factor_size[factor]) + loading**2
        state.loading_variance[i, factor] = squares / rng.chisquare(tails + 1)
