"""Which likelihood is sampled, and for how long. It depends on sizes, never on the clock."""

from typing import NamedTuple, Self

import numpy as np

from pgnet.errors import InputError, check_choice
from pgnet.htergm.gibbs.kernel.elimination import MOST_NODES
from pgnet.htergm.panel import Panel

# Work is counted in estimated microseconds of one core.
ROW_WORK = 0.025  # for one row of a table in variable elimination
EXACT_WORK = 25_000  # the most for a sweep's eliminations, before the pseudo-likelihood takes over
_DRAW_WORK, _MOST_THINNING = 300, 20  # cheap sweeps are thinned until a draw takes this work
_LEAST_WARM_UP, _MOST_WARM_UP = 300, 500  # the first in sweeps, the second in draws
# All chains together get the work of this many sweeps without eliminations, within these limits.
_RUN_SWEEPS, _RUN_WORK = 65_000, (300e6, 1300e6)
_CHAIN_SWEEPS = 4000, 200_000  # that one chain may always make, and may never pass
QUICK_WORK, _MOST_WORK = 30_000, 600_000  # of a sweep: for a run of minutes, and for any run
_MOST_PAIR_EPOCHS = 1_500_000
TOO_DENSE = "The graphs are too dense for the exact likelihood: use method='pseudo'."


class Plan(NamedTuple):
    """The arguments of `HTERGM.sample` that steer the chains."""

    method: str
    draws: int
    chains: int
    seed: int


def sweep_work(panel: Panel) -> float:
    """Estimated microseconds of one core for a sweep over all pairs, without eliminations."""
    samples, size = panel.spins.shape
    return size * (size - 1) / 2 * (0.16 * len(panel.epochs) + 0.003 * samples) + 10


def check(method: str, panel: Panel) -> None:
    """Raise an `InputError` if the method is unknown, or the table is too large for it."""
    (samples, size), epochs = panel.spins.shape, len(panel.epochs)
    check_choice("The method", method, "auto", "exact", "pseudo")
    if method == "exact" and size > MOST_NODES:
        raise InputError(
            f"The exact likelihood takes up to {MOST_NODES} nodes: use method='pseudo'."
        )
    if sweep_work(panel) > _MOST_WORK or size * (size - 1) // 2 * epochs > _MOST_PAIR_EPOCHS:
        raise InputError(
            f"{size:,} nodes, {epochs:,} epochs and {samples:,} rows are too many to sample: use "
            "the relaxation (--method relax), or fewer nodes or epochs."
        )


class Budget(NamedTuple):
    """How many sweeps a chain makes, and what they may cost."""

    thinning: int  # sweeps for each draw, at first
    warm_up: int  # sweeps
    rows: int  # of elimination tables, that a sweep may fill on average
    sweep_work: float  # without eliminations
    chain_work: float  # for all of one chain's sweeps after its warm-up

    @classmethod
    def of(cls, plan: Plan, panel: Panel) -> Self:
        """The budget for a table. Small tables get more sweeps, and large ones more time."""
        work = sweep_work(panel)
        thinning = int(np.clip(_DRAW_WORK / work, 1, _MOST_THINNING))
        draws = max(min(plan.draws // 2, _MOST_WARM_UP), _LEAST_WARM_UP // thinning)
        rows = int(EXACT_WORK / ROW_WORK) if plan.method == "auto" else 2**40
        total = np.clip(_RUN_SWEEPS * work, *_RUN_WORK)
        return cls(thinning, draws * thinning, rows, work, total / plan.chains)

    def most_sweeps(self, rows: float) -> int:
        """The longest that a chain may get, if a sweep fills `rows` rows of elimination tables."""
        return int(np.clip(self.chain_work / (self.sweep_work + ROW_WORK * rows), *_CHAIN_SWEEPS))
