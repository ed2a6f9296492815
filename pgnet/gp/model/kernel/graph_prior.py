"""The sparse prior on strengths, and Gibbs sweeps under it where the log-likelihood is quadratic.

A strength is exactly 0, or comes from a slab: a normal around +size or -size.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pgnet.jit import Floats, Ints, entry, kernel, runtime

LOG_WEIGHT, SIZE, WIDTH, LOG_POSITIVE, LOG_NEGATIVE = range(5)  # the columns of `slabs`
FLIP, REPLAY, REDRAW = range(3)  # what a sweep does


class Spikes(NamedTuple):
    """The prior on the graph and its strengths."""

    odds: Floats  # (edges,) log odds: inf where required, and NaN where they are learned
    graphs: Floats  # (learned + 1,) the log prior of one graph with that many such edges
    slabs: Floats  # (slabs, 5) all edges share one of these


@kernel
def _log_add(one: float, other: float) -> float:
    return max(one, other) + math.log1p(math.exp(-abs(one - other)))


@kernel
def log_slab(strength: float, slab: Floats) -> tuple[float, float]:
    """The slab's log density and its slope."""
    above, below = (strength - slab[SIZE]) / slab[WIDTH], (strength + slab[SIZE]) / slab[WIDTH]
    positive = slab[LOG_POSITIVE] - 0.5 * above**2
    total = _log_add(positive, slab[LOG_NEGATIVE] - 0.5 * below**2)
    slope = (math.exp(positive - total) * (below - above) - below) / slab[WIDTH]
    return total - math.log(slab[WIDTH] * math.sqrt(2 * math.pi)), slope


@kernel
def _count(theta: Floats, spikes: Spikes) -> int:
    count = 0
    for edge in range(len(spikes.odds)):
        count += theta[edge] != 0.0 and math.isnan(spikes.odds[edge])
    return count


@kernel
def log_prior(theta: Floats, spikes: Spikes, slab: Floats) -> float:
    """Of the graph and its strengths, which stand first in theta."""
    total = spikes.graphs[_count(theta, spikes)]
    for edge, odds in enumerate(spikes.odds):
        if theta[edge] != 0.0:
            total += log_slab(theta[edge], slab)[0] + (odds if math.isfinite(odds) else 0.0)
    return float(total)


@kernel
def draw_slab(theta: Floats, spikes: Spikes, rng: Any) -> Floats:
    """A slab given the strengths, by the largest log probability after Gumbel noise."""
    best, chosen = -math.inf, 0
    for at, slab in enumerate(spikes.slabs):
        noisy = (
            slab[LOG_WEIGHT] + log_prior(theta, spikes, slab) - math.log(-math.log(rng.random()))
        )
        if noisy > best:
            best, chosen = noisy, at
    return spikes.slabs[chosen]


@kernel
def sweep(
    theta: Floats,
    slope: Floats,
    block: Ints,
    model: tuple[Floats, Spikes, Floats],
    task: int,
    record: Floats,
    rng: Any,
) -> float:
    """Update the `block`'s strengths in turn, in place. Returns the log density of doing just that.

    `model` is the curvature, the prior and the slab. The `slope` of the log-likelihood is kept up
    to date within the block. FLIP draws whether each edge exists, and a strength for a new one.
    REDRAW also draws the strengths of those that stay. Both add each edge's log odds to `record`.
    REPLAY makes the choices that lead to `record`.
    """
    curvature, spikes, slab = model
    total, count, variance = 0.0, _count(theta, spikes), slab[WIDTH] ** 2
    for edge in block:
        old, own, odds = theta[edge], curvature[edge, edge], spikes.odds[edge]
        pull, precision = slope[edge] + own * old, own + 1 / variance
        above, below = pull + slab[SIZE] / variance, pull - slab[SIZE] / variance
        positive = slab[LOG_POSITIVE] + 0.5 * above**2 / precision
        either = _log_add(positive, slab[LOG_NEGATIVE] + 0.5 * below**2 / precision)
        factor = either - 0.5 * (slab[SIZE] ** 2 / variance + math.log(precision * variance))
        learned = math.isnan(odds)
        if learned:
            count -= old != 0.0
            odds = spikes.graphs[count + 1] - spikes.graphs[count]
        odds += factor

        if task == REPLAY:
            new = record[edge]
        else:
            new, record[edge] = 0.0, record[edge] + odds
            if rng.random() * (1 + math.exp(-odds)) < 1:
                new = old
                if old == 0.0 or task == REDRAW:
                    centre = above if rng.random() < math.exp(positive - either) else below
                    new = centre / precision + rng.standard_normal() / math.sqrt(precision)
        total -= _log_add(0.0, odds if new == 0.0 else -odds)
        count += learned and new != 0.0
        if new != old:
            if new != 0.0:
                total += log_slab(new, slab)[0] + (pull - 0.5 * own * new) * new - factor
            for other in block:
                slope[other] -= curvature[edge, other] * (new - old)
            theta[edge] = new
    return total


@entry
def gibbs(
    theta: Floats, slope: Floats, curvature: Floats, fields: Any, counts: tuple[int, int], rng: Any
) -> tuple[Floats, Floats]:
    """Draws (draws, edges) under a quadratic log-likelihood, and each edge's mean log odds.

    `counts` are the draws, and the sweeps for each. `theta` and its `slope` move in place.
    """
    spikes, (draws, sweeps) = Spikes(*fields), counts
    out, odds, every = np.empty((draws, len(theta))), np.zeros(len(theta)), np.arange(len(theta))
    for draw in range(draws):
        slab = draw_slab(theta, spikes, rng)
        for _ in range(sweeps):
            sweep(theta, slope, every, (curvature, spikes, slab), runtime(REDRAW), odds, rng)
        for edge in every:
            out[draw, edge] = theta[edge]
    for edge in every:
        odds[edge] /= draws * sweeps
    return out, odds
