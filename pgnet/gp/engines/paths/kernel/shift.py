"""Moving a curve d(t) out of all paths at once, and into something that the nodes' readings share.

Small reading noise pins a hidden driver down given the paths, and the paths given the driver. A
shift gets round that: the driver rises by d, and each node's path falls by its loading times d, so
that the readings see no change. Every equation is linear in d and couples points at most two apart,
so the whole of d can be drawn at once.
"""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.delay import source_shares
from pgnet.gp.engines.paths.kernel.node import add_row
from pgnet.gp.engines.paths.kernel.state import Grid, State
from pgnet.gp.engines.paths.kernel.update import show_source
from pgnet.jit import hot, kernel


@hot
def fitted(state: State, i: int, g: int) -> float:
    """Node i's expected reading at point g: its level, its offset, its path and the drivers."""
    total = state.weights[i, -1] + state.offset[i, g] + state.paths[i, g]
    for column in range(-1 - len(state.driver_own), -1):
        total += state.weights[i, column] * state.design[g, column]
    return float(total)


@kernel
def falls_of(grid: Grid, amounts: Floats) -> Floats:
    """(P, G) how far each path falls for a unit of d: by `amounts` (P,), unless it is clamped."""
    falls = np.empty(grid.clamp.shape)
    for i, amount in enumerate(amounts):
        for g in range(len(grid.step)):
            falls[i, g] = amount if np.isnan(grid.clamp[i, g]) else 0.0
    return falls


@hot
def _rule(step: float, decay: float) -> tuple[float, float]:
    """The factors on x[g] and on x[g-1] in the trapezoid rule, and zeros where a series starts."""
    return (decay / 2 + 1 / step, decay / 2 - 1 / step) if step else (0.0, 0.0)


@kernel
def shift_energy(grid: Grid, state: State, loadings: Floats, falls: Floats) -> Floats:
    """(G, 4) the energy of d from all nodes' equations, starts and readings, as `add_row` has it.

    Node i's expected readings gain `loadings[i]` d, and its path loses `falls[i]` d.
    """
    size = len(grid.step)
    energy = np.zeros((size, 4))
    for i, own in enumerate(state.own):
        decay, precision = np.exp(own[k.DECAY]), np.exp(-2 * own[k.NOISE])
        here, before = np.zeros(size), np.zeros(size)  # the driving noise's slopes in d[g], d[g-1]
        for g in range(1, size):
            late, early = _rule(grid.step[g], decay)
            here[g], before[g] = -late * falls[i, g], -early * falls[i, g - 1]
        for column, source in enumerate(grid.sources):
            for g in range(1, size if state.active[i, column] else 0):
                late, early = source_shares(grid, state.delay[0], source, g)
                here[g] += state.weights[i, column] * late * falls[source, g]
                before[g] += state.weights[i, column] * early * falls[source, g - 1]
        for g in range(size):
            now, last = state.whitening[i, 0, g], state.whitening[i, 1, g]
            if now:
                between, residual = now * before[g] - last * here[g - 1], state.residuals[i, g]
                add_row(energy, g, now * here[g], between, -last * before[g - 1], -residual)
            elif not grid.step[g]:
                away, spread = state.paths[i, g], np.exp(own[k.DRIVE])
                if grid.priors.start_level:
                    away += state.weights[i, -1] - state.start[i]
                    spread = np.exp(own[k.START])
                add_row(energy, g, falls[i, g] / spread, 0.0, 0.0, away / spread)
            count = grid.counts[i, g]
            if count:
                seen, error = (
                    loadings[i] - falls[i, g],
                    grid.sums[i, g] - count * fitted(state, i, g),
                )
                energy[g, 0] += precision * count * seen**2
                energy[g, 3] += precision * error * seen
    return energy


@kernel
def shift_paths(grid: Grid, state: State, falls: Floats, shift: Floats) -> None:
    """Lower the paths by `falls` (P, G) times `shift` (G,), with the residuals and the design."""
    for i, own in enumerate(state.own):
        decay, last_fall, last_change = np.exp(own[k.DECAY]), 0.0, 0.0
        for g in range(len(shift)):
            fall, (late, early) = falls[i, g] * shift[g], _rule(grid.step[g], decay)
            change = late * fall + early * last_fall
            state.paths[i, g] -= fall
            state.residuals[i, g] -= state.whitening[i, 0, g] * change
            state.residuals[i, g] += state.whitening[i, 1, g] * last_change
            last_fall, last_change = fall, change
    for column in range(len(grid.sources)):
        show_source(grid, state, column)
