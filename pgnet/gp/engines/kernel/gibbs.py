"""Gibbs sweeps over the links under the sparse prior, where the log-likelihood is quadratic."""

import math
from typing import Any

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.gp.model.kernel import graph_prior as g
from pgnet.gp.model.kernel.graph_prior import GraphPrior, log_add
from pgnet.jit import entry, kernel, runtime

DRAW, REDRAW, REPLAY = range(3)  # what a sweep does
ODDS, CHANCE = range(2)  # the rows of its record


@kernel
def sweep(
    theta: Floats,
    slope: Floats,
    block: Ints,
    model: tuple[Floats, GraphPrior, Floats, int],
    task: int,
    record: Floats,
    rng: Any,
) -> float:
    """Update the `block`'s links in turn, in place. Returns the log density of doing just that.

    Args:
        slope: Of the log-likelihood. It is kept up to date within the block.
        model: The curvature, the prior, its choice, and whether every link is forced to switch.
        task: DRAW draws whether each link exists, and a value for a new one. REDRAW also draws
            the values of those that stay. Both add each link's conditional log odds and
            probability to `record` (2, links). REPLAY takes the values in `record[0]`.
    """
    curvature, prior, choice, forced = model
    total, counts = 0.0, g.count_present(theta, prior)
    for link in block:
        old, own, slab = theta[link], curvature[link, link], choice[g.kind(prior, link)]
        size, variance, pool = slab[g.SIZE], slab[g.WIDTH] ** 2, prior.pool[link]
        pull, precision = slope[link] + own * old, own + 1 / variance
        above, below = pull + size / variance, pull - size / variance
        positive = slab[g.LOG_POSITIVE] + 0.5 * above**2 / precision
        either = log_add(positive, slab[g.LOG_NEGATIVE] + 0.5 * below**2 / precision)
        factor = either - 0.5 * (size**2 / variance + math.log(precision * variance))
        learned = math.isnan(prior.odds[link])
        counts[pool] -= learned and old != 0.0
        odds = g.log_odds(prior, choice, link, counts[pool]) + factor

        new = record[0, link]
        if task != REPLAY:
            # The same random numbers are used whatever is drawn, so that chains on nearly equal
            # likelihoods stay together.
            chance, uniform = 1 / (1 + math.exp(-odds)), rng.random()
            centre = above if rng.random() < math.exp(positive - either) else below
            new = centre / precision + rng.standard_normal() / math.sqrt(precision)
            if old != 0.0 if forced else uniform >= chance:
                new = 0.0
            elif old != 0.0 and task == DRAW:
                new = old
            record[ODDS, link] += odds
            record[CHANCE, link] += chance
        if not forced and task != REDRAW:
            total -= log_add(0.0, odds if new == 0.0 else -odds)
        counts[pool] += learned and new != 0.0
        if new != old:
            if new != 0.0:
                total += g.log_slab(new, slab)[0] + (pull - 0.5 * own * new) * new - factor
            for other in block:
                slope[other] -= curvature[link, other] * (new - old)
            theta[link] = new
    return total


@entry
def gibbs(state: Any, fields: Any, draws: int, sweeps: int, rng: Any) -> tuple[Floats, Floats]:
    """Draws (draws, links) that are `sweeps` apart, and the means (2, links) of the record.

    `state` holds the links, the slope there, the curvature and the prior's choice. All but the
    curvature move in place.
    """
    (theta, slope, curvature, choice), prior = state, GraphPrior(*fields)
    out, record = np.empty((draws, len(theta))), np.zeros((2, len(theta)))
    every, model = np.arange(len(theta)), (curvature, prior, choice, runtime(0))
    for draw in range(draws):
        for _ in range(sweeps):
            # Many edges hold the slab in place, so it needs more chances to move than they do.
            g.update_choice(theta, prior, choice, rng)
            sweep(theta, slope, every, model, runtime(REDRAW), record, rng)
        for link in every:
            out[draw, link] = theta[link]
    return out, record / (draws * sweeps)
