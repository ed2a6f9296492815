"""The sparse prior on the links, for every engine. `priors` has its numbers.

A link is exactly 0, or comes from a *slab*: a normal law around +size or -size. The links of a
*pool* exist with one unknown chance, which has a beta law and is integrated out. Which slab and
which beta law hold, for edges and for inputs, is unknown too: those four rows are the *choice*.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pgnet.arrays import Floats, Ints
from pgnet.jit import hot, kernel

LOG_WEIGHT, SIZE, WIDTH, LOG_POSITIVE, LOG_NEGATIVE = range(5)  # the columns of a slab
BETA_A, BETA_B = 1, 2  # those of a beta law, after its weight
EDGE, EFFECT = 0, 1  # the kinds of link, and their slabs' rows in a choice
SHARE = 2  # added to a kind, the row of its beta law
_PROPOSALS = 8


class GraphPrior(NamedTuple):
    """The prior on which links exist, and on their coordinates."""

    odds: Floats  # (links,) log odds: inf where required, and NaN where they are learned
    pool: Ints  # (links,)
    pool_kind: Ints  # (pools,)
    pool_size: Ints  # (pools,) how many of its links have learned odds
    options: Floats  # (n, 5) the options for each row of a choice in turn
    first_option: Ints  # (5,) where those of each row begin, and where the last end

    @classmethod
    def of(cls, belief: Floats, pools: tuple[Ints, Ints], options: list[Floats]) -> "GraphPrior":
        """From the links' beliefs, the pools of each kind, and a table for each row of a choice."""
        counts = [own.max(initial=-1) + 1 for own in pools]
        pool = np.append(pools[EDGE], counts[EDGE] + pools[EFFECT])
        return cls(
            special.logit(belief),
            pool,
            np.repeat([EDGE, EFFECT], counts),
            np.bincount(pool[np.isnan(belief)], minlength=sum(counts)),
            np.vstack([np.pad(table, ((0, 0), (0, 5 - table.shape[1]))) for table in options]),
            np.cumsum([0, *map(len, options)]),
        )

    def likeliest_choice(self) -> Floats:
        """(4, 5) the choice that a chain starts from."""
        tables = np.split(self.options, self.first_option[1:-1])
        return np.array([table[table[:, LOG_WEIGHT].argmax()] for table in tables])

    def draw(self, rng: np.random.Generator) -> Floats:
        """(links,) coordinates from the prior, before it is conditioned on stability."""
        tables = np.split(self.options, self.first_option[1:-1])
        choice = np.array([rng.choice(t, p=special.softmax(t[:, LOG_WEIGHT])) for t in tables])
        shares = rng.beta(*choice[SHARE + self.pool_kind, BETA_A : BETA_B + 1].T)[self.pool]
        chance = np.where(np.isnan(self.odds), shares, special.expit(self.odds))
        slab, uniform = choice[self.pool_kind[self.pool]].T, rng.random((2, len(chance)))
        centre = np.where(uniform[0] < np.exp(slab[LOG_POSITIVE]), slab[SIZE], -slab[SIZE])
        return (uniform[1] < chance) * rng.normal(centre, slab[WIDTH])


@hot
def log_add(one: float, other: float) -> float:
    """log(exp(one) + exp(other))."""
    return max(one, other) + math.log1p(math.exp(-abs(one - other)))


@hot
def log_slab(value: float, slab: Floats) -> tuple[float, float]:
    """A slab's log density at `value`, and its slope."""
    above, below = (value - slab[SIZE]) / slab[WIDTH], (value + slab[SIZE]) / slab[WIDTH]
    positive = slab[LOG_POSITIVE] - 0.5 * above**2
    total = log_add(positive, slab[LOG_NEGATIVE] - 0.5 * below**2)
    slope = (math.exp(positive - total) * (below - above) - below) / slab[WIDTH]
    return total - math.log(slab[WIDTH] * math.sqrt(2 * math.pi)), slope


@hot
def kind(prior: GraphPrior, link: int) -> int:
    """EDGE or EFFECT."""
    return int(prior.pool_kind[prior.pool[link]])


@kernel
def count_present(theta: Floats, prior: GraphPrior) -> Ints:
    """(pools,) how many links with learned odds exist. The links stand first in theta."""
    counts = np.zeros(len(prior.pool_size), np.int64)
    for link in range(len(prior.odds)):
        counts[prior.pool[link]] += theta[link] != 0.0 and math.isnan(prior.odds[link])
    return counts


@hot
def log_odds(prior: GraphPrior, choice: Floats, link: int, others: int) -> float:
    """The prior log odds of a link, given how many `others` of its pool exist."""
    if not math.isnan(prior.odds[link]):
        return float(prior.odds[link])
    law, absent = choice[SHARE + kind(prior, link)], prior.pool_size[prior.pool[link]] - 1 - others
    return math.log((law[BETA_A] + others) / (law[BETA_B] + absent))


@hot
def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@hot
def _log_part(theta: Floats, prior: GraphPrior, counts: Ints, row: int, option: Floats) -> float:
    """The factors of the prior that involve one row of the choice, with `option` in that row."""
    total, a, b = option[LOG_WEIGHT], option[BETA_A], option[BETA_B]
    for link in range(len(prior.odds) if row < SHARE else 0):
        if theta[link] != 0.0 and kind(prior, link) == row:
            total += log_slab(theta[link], option)[0]
    for pool, count in enumerate(counts):
        if prior.pool_kind[pool] == row - SHARE:
            total += _log_beta(a + count, b + prior.pool_size[pool] - count) - _log_beta(a, b)
    return float(total)


@kernel
def log_prior(theta: Floats, prior: GraphPrior, choice: Floats) -> float:
    """The log density of the choice, the graph and its links, up to a constant."""
    total, counts = 0.0, count_present(theta, prior)
    for row in range(len(choice)):
        total += _log_part(theta, prior, counts, row, choice[row])
    for link, odds in enumerate(prior.odds):
        total += odds if theta[link] != 0.0 and math.isfinite(odds) else 0.0
    return total


@kernel
def update_choice(theta: Floats, prior: GraphPrior, choice: Floats, rng: Any) -> None:
    """Metropolis steps in each row of `choice`, in place, given the links."""
    counts = count_present(theta, prior)
    for row in range(len(choice)):
        first, count = (
            prior.first_option[row],
            prior.first_option[row + 1] - prior.first_option[row],
        )
        current = _log_part(theta, prior, counts, row, choice[row])
        for _ in range(_PROPOSALS if count > 1 else 0):
            option = prior.options[first + int(rng.random() * count)]
            proposed = _log_part(theta, prior, counts, row, option)
            if math.log(rng.random()) < proposed - current:
                current = proposed
                for column in range(len(option)):
                    choice[row, column] = option[column]
