"""Which likelihood is sampled, and for how long. It depends on sizes, never on the clock."""

from typing import NamedTuple

import numpy as np

from pgnet.errors import InputError
from pgnet.htergm.gibbs.kernel.elimination import MOST_NODES
from pgnet.htergm.panel import Panel

# Work is in microseconds of one core, roughly.
ROW_WORK = 0.025  # for a row of an elimination table
EXACT_WORK = 25_000  # the most for a sweep's eliminations, before the pseudo-likelihood takes over
_DRAW_WORK, _MOST_THINNING = 300, 20
_RUN_WORK, _RUN_SWEEPS = (300e6, 1300e6), 65_000  # after which chains are not run on
_QUICK_WORK, _MOST_WORK = 30_000, 600_000  # for a sweep
_MOST_PAIR_EPOCHS = 1_500_000
TOO_DENSE = "The graphs are too dense for the exact likelihood: use method='pseudo'."


class Plan(NamedTuple):
    """The arguments of `HTERGM.sample` that steer it."""

    method: str
    draws: int
    chains: int
    seed: int
    workers: int


def sweep_work(panel: Panel) -> float:
    """Of a sweep, without eliminations."""
    samples, size = panel.spins.shape
    return size * (size - 1) / 2 * (0.16 * len(panel.epochs) + 0.003 * samples) + 10


def is_quick(panel: Panel) -> bool:
    """Whether sampling takes minutes at most."""
    return sweep_work(panel) <= _QUICK_WORK


def check(method: str, panel: Panel) -> None:
    """Refuse, before any long work, what cannot be sampled."""
    (samples, size), epochs = panel.spins.shape, len(panel.epochs)
    if method not in ("auto", "exact", "pseudo"):
        raise InputError(f"The method must be 'auto', 'exact' or 'pseudo', not {method!r}.")
    if method == "exact" and size > MOST_NODES:
        raise InputError(
            f"The exact likelihood takes up to {MOST_NODES} nodes: use method='pseudo'."
        )
    if sweep_work(panel) > _MOST_WORK or size * (size - 1) // 2 * epochs > _MOST_PAIR_EPOCHS:
        raise InputError(
            f"{size:,} nodes, {epochs:,} epochs and {samples:,} rows are too many to sample: use "
            "the relaxation (--method relax), or fewer nodes or epochs."
        )


def methods(plan: Plan, panel: Panel) -> list[str]:
    """The likelihoods to try, until one can be computed on the graphs that the chains meet."""
    if plan.method != "auto":
        return [plan.method]
    return ["exact", "pseudo"] if len(panel.kept) <= MOST_NODES else ["pseudo"]


def thinning(panel: Panel) -> int:
    """Sweeps for a draw, at first. Small problems get more, since they cost nothing."""
    return int(np.clip(_DRAW_WORK / sweep_work(panel), 1, _MOST_THINNING))


def may_go_on(plan: Plan, every: int, work: float, rows: float) -> bool:
    """Whether chains with `every` sweeps a draw may double their length.

    A sweep takes that `work`, and that many `rows` of eliminations. Larger tables get more time.
    """
    sweeps, most = 2 * every * plan.draws, np.clip(_RUN_SWEEPS * work, *_RUN_WORK)
    total = sweeps * plan.chains * (work + ROW_WORK * rows)
    return sweeps <= 4000 or (sweeps <= 200_000 and total <= most)
