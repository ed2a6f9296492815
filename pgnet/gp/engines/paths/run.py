"""A sample of a directed network from start to finish."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp.engines.choice import Plan
from pgnet.gp.engines.mode import CHOOSING
from pgnet.gp.engines.paths import grid as grids
from pgnet.gp.engines.paths.chain import Chain, Draw, advance, begin
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.state import Grid
from pgnet.gp.engines.paths.prepare import prepare
from pgnet.gp.engines.paths.report import Found, report
from pgnet.gp.model.statement import Settings
from pgnet.gp.results.regulation import Regulation
from pgnet.jit import Floats
from pgnet.parallel import Workers

_BATCH, _LEAST_BATCHES = 50, 12  # sweeps in a batch, and batches in a chain
_GROUPS = 5  # of a chain's batches, for Monte Carlo errors
_AIM, _MEAN_ERROR = 0.025, 0.05
# Work is in microseconds of one core, roughly.
_RUN_WORK, _MOST_SWEEP_WORK, _MOST_BATCHES = 240e6, 3e6, 200
_MOST_CELLS = 15_000_000  # of the weights in all draws that are kept
_DECAY_IN_A_STEP, _FINEST = 0.55, 6
_MEMORIES_TO_REST, _LONGEST_LEAD = 5, 40


def sweep_work(grid: Grid) -> float:
    """Of one sweep."""
    return grid.counts.size * (0.4 + 0.003 * grid.belief.shape[1]) + 150


def sample(settings: Settings, plan: Plan, belief: Floats, pool: Workers) -> Regulation:
    """Sample with each link's `belief`, or NaN for the learned one. A pair is two arrows."""
    directed = settings.directed
    if not directed:
        belief = np.append(belief[: len(settings.pairs)], belief)
        pairs = np.vstack([settings.pairs, settings.pairs[:, ::-1]])
        settings = replace(settings, directed=True, pairs=pairs)
    if sweep_work(grids.build(settings.data, settings, belief, 2, 0)[0]) > _MOST_SWEEP_WORK:
        raise InputError(
            f"{len(settings.data.nodes):,} nodes and {len(settings.data.times):,} rows are too "
            "many for a directed network: name the `regulators`, or choose fewer nodes."
        )
    pool.progress.stage(CHOOSING, None)
    settings, data = prepare(settings)
    pilot, *rngs = np.random.default_rng(plan.seed).spawn(plan.chains + 1)
    pool.progress.stage("Choosing the grid (the first run compiles)", None)
    grid, inputs = _fitting_grid(data, settings, belief, pilot)

    chains: list[Any] = list(pool.map("Warming up", begin, rngs, grid, inputs))
    keep = int(np.clip(_MOST_CELLS // (plan.chains * chains[0].state.weights.size), 10, plan.draws))
    least = max(_LEAST_BATCHES, -(-5 * keep // (4 * _BATCH)))
    most = max(
        least, min(int(_RUN_WORK / (sweep_work(grid) * _BATCH * plan.chains)), _MOST_BATCHES)
    )
    every = max(4 * least * _BATCH // (5 * keep), 1)
    batches, draws, undone = list[Floats](), list[Iterable[list[Draw]]](), list[int]()
    paths = deque[list[Floats]](maxlen=_LEAST_BATCHES // 2)
    while True:
        stage = f"Sampling, round {len(batches) + 1} of {least} to {most}"
        ends, chances, drawn, failed = zip(
            *pool.map(stage, advance, chains, grid, _BATCH, every), strict=True
        )
        chains = list[Chain](ends)
        batches.append(np.array(chances))
        draws.append(drawn)
        paths.append(
            [(c.state.paths + c.state.offset)[:, grid.points].T.astype("f4") for c in chains]
        )
        undone.append(sum(failed))
        first = len(batches) // 5  # the rest is warm-up
        if len(batches) >= least:
            probability, error = _estimate(batches[first:])
            if error.max(initial=0.0) <= _AIM or len(batches) >= most:
                break

    kept = []
    for own in zip(*draws[first:], strict=True):
        joined = [draw for batch in own for draw in batch]
        kept.append([joined[at] for at in np.linspace(0, len(joined) - 1, keep).astype(int)])
    likely, problem = probability >= 0.5, None
    if np.mean(undone[first:]) > 0.9 * _BATCH * plan.chains:
        problem = "nearly every move made the network unstable"
    elif likely.any() and (mean := error[likely].mean()) > _MEAN_ERROR:
        problem = f"the chains have not mixed, and likely edges are uncertain by {mean:.2f}"
    found = Found(kept, probability, error, problem, np.concatenate(list(paths)))
    return report(settings, data, grid, found, plan, directed)


def _fitting_grid(
    data: Data, settings: Settings, belief: Floats, rng: np.random.Generator
) -> tuple[Grid, Floats]:
    """A grid whose steps suit the nodes' usual decay, as a short chain finds it."""
    grid, inputs = grids.build(data, settings, belief, 2, 0)
    state = advance(begin(rng, grid, inputs), grid, _BATCH // 2, _BATCH)[0].state
    decay = np.exp(state.centres[k.DECAY])
    fineness = int(np.clip(np.ceil(decay / _DECAY_IN_A_STEP), 2, _FINEST))
    lead = min(int(_MEMORIES_TO_REST * fineness / decay), _LONGEST_LEAD)
    return grids.build(data, settings, belief, fineness, lead * (settings.begin == "rest"))


def _estimate(batches: list[Floats]) -> tuple[Floats, Floats]:
    """The probabilities and their Monte Carlo errors, from batches (chains, P, candidates)."""
    stacked = np.array(batches)
    groups = np.concatenate([part.mean(axis=0) for part in np.array_split(stacked, _GROUPS)])
    errors = groups.std(axis=0, ddof=1, dtype=float) / np.sqrt(len(groups))
    return stacked.mean(axis=(0, 1), dtype=float), errors
