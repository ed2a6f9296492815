"""The update of the hidden drivers. Their loadings are drawn with each node's other weights."""

from typing import Any

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.driver_law import WHITE, draw_driver, driver_law
from pgnet.gp.engines.paths.kernel.shift import falls_of, shift_energy, shift_paths
from pgnet.gp.engines.paths.kernel.state import Grid, State
from pgnet.jit import entry, hot, kernel

_PROPOSALS = 4
_SIZE = 2  # in a proposal, the log of the driver's deviation follows those of its rate and decay
# A proposal runs along one of these. The last two are the ridges on which the driver's memory, and
# the size of a slow driver's changes, stay the same.
_DIRECTIONS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 0.25], [0.5, -0.5, 0], [0, 0.6, -0.3]])


@entry
def sweep_drivers(grid: Grid, state: State, rng: np.random.Generator) -> None:
    """Draw each driver three times: with the paths held, partly shifted, and wholly shifted.

    The first moves far where the readings are noisy, the last where they are precise, and the
    second where nodes differ in that.
    """
    shares = np.zeros((3, len(state.own)))
    for i, own in enumerate(state.own):
        change = -np.exp(2 * own[k.DRIVE]) * np.expm1(-np.exp(own[k.DECAY]))  # roughly, in a gap
        shares[1, i], shares[2, i] = change / (change + np.exp(2 * own[k.NOISE])), 1.0
    for driver in range(len(state.driver_own)):
        for share in shares:
            redraw_driver(grid, state, driver, share, rng)


@kernel
def redraw_driver(grid: Grid, state: State, driver: int, shares: Floats, rng: Any) -> None:
    """Draw a driver, its parameters and its loadings' common size, while the paths give way.

    Each node's path makes up for its share (P,) of the change that the driver brings to it.
    """
    column = driver - len(state.driver_own) - 1
    loadings, old = state.weights[:, column].copy(), state.design[:, column].copy()
    falls = falls_of(grid, loadings * shares)
    energy = shift_energy(grid, state, loadings, falls)
    for g in range(len(old)):  # from an energy of the change to one of the new values
        energy[g, 3] += energy[g, 0] * old[g]
        for lag in range(1, min(g, 2) + 1):
            energy[g, 3] += energy[g, lag] * old[g - lag]
            energy[g - lag, 3] += energy[g, lag] * old[g]
    band, size = _update_own(grid, state.driver_own[driver], loadings, energy, rng)
    new = draw_driver(band, rng)
    shift_paths(grid, state, falls, new - old)
    for g in range(len(new)):
        state.design[g, column] = new[g] / size
    for i in range(len(loadings)):
        state.weights[i, column] *= size


@kernel
def _update_own(
    grid: Grid, own: Floats, loadings: Floats, energy: Floats, rng: Any
) -> tuple[Floats, float]:
    """Metropolis steps in a driver's log rate and decay `own`, and in a factor on its loadings.

    Its values are integrated out. Returns the factor, and the law of the values times the factor.
    """
    prior = grid.priors.drivers
    swap = _log_prior(prior, own[k.DECAY], own[k.RATE]) - _log_prior(
        prior, own[k.RATE], own[k.DECAY]
    )
    if grid.smooth and rng.random() * (1 + np.exp(-swap)) < 1:  # only the prior tells the two apart
        own[k.RATE], own[k.DECAY] = own[k.DECAY], own[k.RATE]
    now, best, kept = np.array([own[k.RATE], own[k.DECAY], 0.0]), -np.inf, energy
    squares = np.dot(loadings, loadings) / grid.priors.driver_loading**2
    for turn in range(1 + _PROPOSALS):
        reach = (turn > 0) * rng.standard_normal() * 3 * np.exp(-3 * rng.random())
        trial = now + reach * _DIRECTIONS[int(rng.random() * len(_DIRECTIONS))]
        rate, size = np.exp(trial[k.RATE]) if grid.smooth else WHITE, np.exp(trial[_SIZE])
        band, value = driver_law(grid.step, np.exp(trial[k.DECAY]), rate, size, energy)
        value = grid.power * value + len(loadings) * trial[_SIZE] - squares * size**2 / 2
        value += _log_prior(prior, trial[k.RATE], trial[k.DECAY])
        if turn == 0 or -rng.standard_exponential() < value - best:
            now, best, kept = trial, value, band
    own[k.RATE], own[k.DECAY] = now[k.RATE], now[k.DECAY]
    return kept, np.exp(now[_SIZE])


@hot
def _log_prior(prior: Floats, log_rate: float, log_decay: float) -> float:
    """The log density of a driver's parameters under `Priors.drivers`, up to a constant."""
    rate = (log_rate - prior[k.RATE, k.CENTRE]) / prior[k.RATE, k.OWN]
    decay = (log_decay - prior[k.DECAY, k.CENTRE]) / prior[k.DECAY, k.OWN]
    return float(-(rate**2 + decay**2) / 2)
