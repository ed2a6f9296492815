"""One chain of the path sampler. Its functions return what they change, so they run anywhere."""

from typing import NamedTuple

import numpy as np

from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.state import Grid, State
from pgnet.gp.engines.paths.kernel.sweep import sweep
from pgnet.jit import Floats

_SETTLING = 25  # sweeps without edges, in which shocks and inputs get the first claim on the data


class Draw(NamedTuple):
    """What is kept of a state."""

    weights: Floats
    own: Floats
    centres: Floats
    delay: Floats


class Chain(NamedTuple):
    """A state, and its random numbers."""

    state: State
    rng: np.random.Generator


def begin(rng: np.random.Generator, grid: Grid, inputs: Floats) -> Chain:
    """A chain without edges, whose paths follow the readings."""
    (size, points), sources, priors = grid.counts.shape, len(grid.sources), np.array(k.PRIORS)
    shocks = rng.normal(size=(points, grid.shocks))
    design = np.hstack([np.zeros((points, sources)), inputs, shocks, np.ones((points, 1))])
    active = np.tile(np.arange(design.shape[1]) >= sources + grid.inputs, (size, 1))
    centres = rng.normal(priors[:, 0], 0.3 * priors[:, 1])
    centres[k.DECAY] = min(centres[k.DECAY], np.log(0.5 * k.FASTEST / grid.usual_step))
    state = State(
        paths=np.zeros((size, points)),
        design=design,
        weights=np.zeros(active.shape),
        active=active,
        errors=np.zeros((size, points)),
        whitening=np.zeros((size, 2, points)),
        own=np.tile(centres, (size, 1)),
        centres=centres,
        start=np.zeros(size),
        offset=np.zeros((size, points)),
        shared=np.array(k.SHARED_PRIORS)[:, 0].copy(),
        loading=np.full((size + 1, grid.shocks), 0.02),
        delay=rng.uniform(0.1, 0.4, 1) * grid.delayed,
    )
    for _ in range(_SETTLING):
        sweep(grid, state, rng, np.empty(grid.belief.shape), False)
    return Chain(state, rng)


def advance(
    chain: Chain, grid: Grid, sweeps: int, every: int
) -> tuple[Chain, Floats, list[Draw], int]:
    """The chain after that many sweeps, the mean chances, and a draw from `every` so many.

    A sweep that ends in an unstable network is undone. The last result counts those.
    """
    state, (chances, total) = _copy(chain.state), np.zeros((2, *grid.belief.shape))
    draws, undone = [], 0
    for count in range(sweeps):
        trial, offered = _copy(state), np.empty_like(chances)
        sweep(grid, trial, chain.rng, offered, True)
        if _is_stable(grid, trial):
            state, chances = trial, offered
        else:
            chances, undone = state.active[:, : chances.shape[1]].astype(float), undone + 1
        total += chances
        if count % every == 0:
            draws.append(Draw(state.weights.astype("f4"), state.own, state.centres, state.delay))
    return Chain(state, chain.rng), (total / sweeps).astype("f4"), draws, undone


def _copy(state: State) -> State:
    return State._make(map(np.array, state))


def _is_stable(grid: Grid, state: State) -> bool:
    """In every regime. Only loops can make a network unstable, so other nodes are dropped first."""
    inside = np.arange(len(grid.sources))
    coupling = state.weights[grid.sources, : len(inside)]
    while not (looped := coupling.any(axis=0) & coupling.any(axis=1)).all():
        coupling, inside = coupling[np.ix_(looped, looped)], inside[looped]
    decay = np.diag(np.exp(state.own[grid.sources[inside], k.DECAY]))

    def settles(coupling: Floats) -> bool:
        return bool((np.linalg.eigvals(decay - coupling).real > 0).all())

    if not np.isfinite(state.paths).all():
        return False
    if len(grid.regimes) > 1 and settles(abs(coupling)):  # so do all weaker networks
        return True
    return all(settles(coupling * gain[inside]) for gain in grid.regimes)
