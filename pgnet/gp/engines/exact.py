"""Tune and run the chains over graphs, on the exact likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from pgnet.errors import InputError
from pgnet.gp.engines.information import Design, Information
from pgnet.gp.engines.kernel import walk
from pgnet.gp.engines.mode import NO_DENSITY
from pgnet.gp.model.kernel.density import height
from pgnet.gp.model.kernel.graph_prior import Spikes
from pgnet.gp.model.objective import Objective
from pgnet.jit import Floats

_FINDING, _TUNING = (4, 4, 6, 6, 10, 10, 20), (10, 15, 15, 20, 30)  # iterations between adjustments
_GLIDES_TAKEN, _JUMPS_TAKEN = 0.75, 0.6
_BATCH = 25  # iterations between two looks at the progress bar, or for Ctrl-C


class Stretch(NamedTuple):
    """Consecutive draws of one chain, or of each with a further first axis."""

    theta: Floats  # (draws, coordinates + 1)
    statistics: dict[str, Floats]  # each (draws,)
    odds: Floats  # (edges,) a continuous measure of the evidence for each


class Chain:
    """One chain, which starts from the required edges alone."""

    def __init__(
        self, objective: Objective, spikes: Spikes, start: Floats, seed: np.random.SeedSequence
    ) -> None:
        space = objective.space
        self._surface, self._design, self._spikes = objective.surface, Design(objective), spikes
        self._precision, self._rng = space.precision(), np.random.default_rng(seed)
        self._free = np.flatnonzero(spikes.odds != np.inf)
        self.theta = space.theta(space.split(start + 0.3 * self._rng.normal(size=space.size)))
        self.theta[: len(spikes.odds)] = 1e-3 / space.nodes * (spikes.odds == np.inf)
        self.loglik = np.array([height(self._surface, self.theta)[0]])
        if not np.isfinite(self.loglik[0]):
            raise InputError(NO_DENSITY)
        self._curvature, self._bend = np.zeros((0, 0)), 1.0
        self._step, self._block = 0.3, float(space.nodes)

    def tune(self, windows: tuple[int, ...], eager: bool) -> None:
        """Adjust the curvature, the step and the block after each window of iterations."""
        average, sums = np.zeros(()), np.full(2, 20.0)
        for number, length in enumerate(windows):
            found = Information(self._design, self.theta).matrix(np.arange(len(self._spikes.odds)))
            average = found if eager else average + (found - average) / (number + 1)
            self._curvature = self._bend * average
            rows = self._advance(length, eager)[1]
            total, pace = rows.sum(axis=0), 1.0 if eager else 0.6
            taken = (total[walk.TAKEN] + 2 * _JUMPS_TAKEN) / (total[walk.JUMPS] + 2)
            self._block *= np.exp(3 * pace * (taken - _JUMPS_TAKEN))
            self._block = float(np.clip(self._block, 1, max(0.5 * len(self._free) + 0.6, 1)))
            self._step *= np.exp(1.5 * pace * (total[walk.ACCEPTANCE] / length - _GLIDES_TAKEN))
            self._step = min(self._step, 1.0)
            if not eager:  # the information is rough where cells are missing or series short
                sums += total[walk.BENT], total[walk.MODELLED] / self._bend
                self._bend = float(np.clip(sums[0] / sums[1], 0.5, 2.0))
            self.loglik = rows[length // 2 :, walk.LOGLIK]

    def _advance(self, iterations: int, eager: bool) -> tuple[Floats, Floats, Floats]:
        tuning = self._curvature, float(self._step), round(self._block), eager
        fields = self._surface, tuple(self._spikes), self._precision, *tuning
        found = walk.advance(fields, self.theta, self._free, iterations, self._rng)
        self.theta = found[0][-1].copy()
        return found

    def run(self, iterations: int, tick: Callable[[], None]) -> Stretch:
        """The next draws."""
        parts = []
        for done in range(0, iterations, _BATCH):
            parts.append(self._advance(min(_BATCH, iterations - done), False))
            for _ in parts[-1][0]:
                tick()
        theta, rows, odds = zip(*parts, strict=True)
        columns = dict(zip(walk.STATISTICS[: walk.BENT], np.concatenate(rows).T, strict=False))
        columns["step_size"] = np.full(iterations, self._step)
        return Stretch(np.concatenate(theta), columns, np.mean(odds, axis=0))


def warmed_up(
    objective: Objective, spikes: Spikes, seeds: list[np.random.SeedSequence], pool: Parallel
) -> list[Chain]:
    """Chains in the bulk of the posterior, each tuned on its own.

    They start on both peaks of the rate and the decay. One that ends up far below the best has
    found a peak without weight, and goes on from where the best one is.
    """
    starts = objective.space.starts()
    chains = [Chain(objective, spikes, starts[n % len(starts)], s) for n, s in enumerate(seeds)]
    pool(delayed(chain.tune)(_FINDING, True) for chain in chains)
    pool(delayed(chain.tune)(_TUNING[-2:], False) for chain in chains)
    best = max(chains, key=lambda chain: chain.loglik.mean())
    spread = np.mean([chain.loglik.std() for chain in chains])
    for chain in chains:
        if chain.loglik.mean() < best.loglik.mean() - 3 - spread:
            chain.theta = best.theta.copy()
    pool(delayed(chain.tune)(_TUNING, False) for chain in chains)
    return chains
