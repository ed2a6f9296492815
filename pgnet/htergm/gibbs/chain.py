"""One Markov chain of the Gibbs sampler, in the form that `pgnet.mcmc.loop` runs."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.random import Generator

from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.kernel import sweep
from pgnet.htergm.gibbs.kernel.emission import Room
from pgnet.htergm.gibbs.kernel.state import Given, State
from pgnet.htergm.gibbs.plan import Budget
from pgnet.mcmc.loop import Block

_RESERVE = 50  # sweeps whose share of elimination rows a chain may spend in advance


class TooDenseError(Exception):
    """The exact likelihood costs too much on the graphs that a chain has reached."""


class Chain:
    """A chain whose step is one Gibbs sweep over the graphs and the learned parameters.

    Attributes:
        tally: (pairs, T, 4) the sums over sweeps that `kernel.state` lists.
        tracked: The positions of the pairs whose edges and strengths are kept in each draw.
    """

    def __init__(
        self, given: Given, state: State, rng: Generator, budget: Budget, run: SimpleNamespace
    ) -> None:
        """All chains of a sample share `run`, and stop sweeping once `run.ended` is set."""
        self._given, self._state, self._rng, self._budget = given, state, rng, budget
        self._room, self._run = Room.of(given), run
        self._pairs = np.array(np.triu_indices(len(state.strength), 1))
        self.tally = np.zeros((self._pairs.shape[1], len(state.bias), 4))
        self.tracked = np.arange(len(self.tally))
        self._rows = self._sweeps = 0
        state.work[0] = _RESERVE * budget.rows

    @property
    def most_steps(self) -> int:
        """The sweeps that the budget allows, at the mean cost of the eliminations so far."""
        return self._budget.most_sweeps(self._rows / self._sweeps)

    def warm_up(self) -> None:
        """Sweep until the warm-up is complete. A second call does nothing."""
        while self._sweeps < self._budget.warm_up:
            self._sweep(self._budget.thinning)

    def advance(self, draws: int, thinning: int) -> Block:
        """Take `draws` draws, `thinning` sweeps apart. The probabilities are (pairs, T)."""
        before, kept = self.tally[..., k.ON].copy(), []
        for _ in range(draws):
            self._sweep(thinning)
            kept.append(self._draw())
        # A block's means serve only the Monte Carlo error, for which three digits are plenty.
        means = ((self.tally[..., k.ON] - before) / (draws * thinning)).astype(np.float16)
        return Block(means, {name: np.array([draw[name] for draw in kept]) for name in kept[0]})

    def _sweep(self, sweeps: int) -> None:
        if self._run.ended:
            raise InterruptedError
        work, rows = self._state.work, self._budget.rows
        work[0] = before = min(work[0], _RESERVE * rows) + sweeps * rows
        sweep.run(self._given, self._state, self._room, self._rng, sweeps, self.tally)
        self._rows, self._sweeps = self._rows + before - work[0], self._sweeps + sweeps
        if work[1]:
            raise TooDenseError

    def _draw(self) -> dict[str, Any]:
        """The learned parameters, the number of edges (T,), and the tracked edges (pair, T)."""
        given, state, (one, other) = self._given, self._state, self._pairs[:, self.tracked]
        sized = given.strength != k.FIXED
        learned = (*(given.transition[:, 1] > 0), sized, sized, given.bias == k.VARYING)
        draw = {
            name: value
            for name, value, kept in zip(k.SCALARS, state.scalars, learned, strict=True)
            if kept
        }
        if sized:
            draw[k.SCALARS[k.SIZE]] = np.exp(state.scalars[k.SIZE])
            draw["strength"] = state.strength[one, other].astype("f4")
        if given.bias != k.FIXED:
            draw["bias"] = state.bias.mean(axis=0)
        return draw | {
            "edges": state.graphs.edges[:-1, :3].sum(axis=1),
            "edge": state.graphs.edge[:, one, other].T,
        }
