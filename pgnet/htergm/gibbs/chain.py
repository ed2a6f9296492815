"""One chain, and what it keeps of its sweeps."""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.kernel import sweep
from pgnet.htergm.gibbs.kernel.emission import Room
from pgnet.htergm.gibbs.kernel.state import Given, State
from pgnet.jit import Floats, Ints

BATCHES = 5
_RESERVE = 50  # sweeps whose allowance a chain may spend in advance


class TooDenseError(Exception):
    """The exact likelihood costs too much on the graphs that a chain has reached."""


class Chain:
    """Sweeps, with sums of the edges over all of them, and draws from some."""

    def __init__(
        self,
        given: Given,
        state: State,
        rng: np.random.Generator,
        allowance: int,
        stop: threading.Event,
    ) -> None:
        """`allowance` is the mean number of elimination rows that a sweep may take."""
        self.given, self.state, self.rng, self.stop = given, state, rng, stop
        self._room, self._allowance = Room.of(given), allowance
        self._pairs = np.triu_indices(len(state.strength), 1)
        self.tally = np.zeros((len(self._pairs[0]), len(state.bias), 4))
        self.batches = list[Floats]()  # the edges' means over equal stretches
        self.draws = defaultdict[str, list[Any]](list)
        self.rows = self.sweeps = 0
        state.work[0] = _RESERVE * allowance

    def advance(self, sweeps: int) -> None:
        """Make that many sweeps."""
        if self.stop.is_set():
            raise TooDenseError
        work = self.state.work
        work[0] = before = min(work[0], _RESERVE * self._allowance) + sweeps * self._allowance
        sweep.run(self.given, self.state, self._room, self.rng, sweeps, self.tally)
        self.rows, self.sweeps = self.rows + before - work[0], self.sweeps + sweeps
        if work[1]:
            raise TooDenseError

    def warm_up(self, draws: int, every: int, tick: Callable[[], None]) -> Floats:
        """Sweep as for that many draws, and forget all but each pair's (pairs,) sum of edges."""
        for _ in range(draws):
            self.advance(every)
            tick()
        seen = self.tally[..., k.ON].sum(axis=1)
        self.tally[:] = 0.0
        return seen

    def sample(self, draws: int, every: int, tracked: Ints, tick: Callable[[], None]) -> None:
        """Add draws that are `every` sweeps apart, with the paths of the `tracked` pairs.

        If there were some before, every other is then dropped, and batches are joined in pairs.
        """
        one, other = (ends[tracked] for ends in self._pairs)
        for batch in np.array_split(range(draws), BATCHES):
            before = self.tally[..., k.ON].copy()
            for _ in batch:
                self.advance(every)
                for name, value in self._draw(one, other).items():
                    self.draws[name].append(value)
                tick()
            self.batches.append(
                ((self.tally[..., k.ON] - before) / (len(batch) * every)).astype("f4")
            )
        if len(self.batches) > BATCHES:
            self.batches = [
                (a + b) / 2 for a, b in zip(self.batches[::2], self.batches[1::2], strict=True)
            ]
            for values in self.draws.values():
                del values[::2]

    def _draw(self, one: Ints, other: Ints) -> dict[str, Any]:
        given, state = self.given, self.state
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
