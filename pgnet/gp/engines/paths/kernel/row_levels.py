"""The levels of normalised rows: a white driver whose loadings are fixed.

Rows at one time have a level each, so the levels belong to rows and not to points of the grid. The
other kernels never see them: they are taken out of the grid's readings.
"""

from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.paths.kernel.node import draw_along, factorise
from pgnet.gp.engines.paths.kernel.shift import falls_of, fitted, shift_energy, shift_paths
from pgnet.gp.engines.paths.kernel.state import NOISE, Grid, State
from pgnet.jit import entry


class Rows(NamedTuple):
    """The table's N rows, in the kernel's units."""

    points: Ints  # (N,) where each is on the grid
    readings: Floats  # (N, P) NaN where missing
    loadings: Floats  # (P,) on a row's level, which is standard normal; zeros if there is none


@entry
def sweep_row_levels(
    grid: Grid, state: State, rows: Rows, levels: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Shift the paths against the `levels` (N,), and then draw each level given the paths.

    Returns `Grid.sums` and `Grid.squares` without the new levels. The `grid` is without the old.
    """
    size, falls = len(grid.step), falls_of(grid, rows.loadings)
    energy = shift_energy(grid, state, rows.loadings, falls)
    for row, g in enumerate(rows.points):
        energy[g, 0] += 1.0
        energy[g, 3] -= levels[row]
    root, pulled, shift = np.zeros((size + 2, 3)), np.empty(size), np.empty(size)
    factorise(energy, root, pulled)
    draw_along(root, pulled, rng, shift)
    shift_paths(grid, state, falls, shift)

    sums, squares = np.zeros(falls.shape), np.zeros(falls.shape)
    pulls = rows.loadings * np.exp(-2 * state.own[:, NOISE])
    for row, g in enumerate(rows.points):
        precision, linear = 1.0, 0.0
        for i, reading in enumerate(rows.readings[row]):
            if not np.isnan(reading):
                precision += pulls[i] * rows.loadings[i]
                linear += pulls[i] * (reading - fitted(state, i, g))
        levels[row] = linear / precision + rng.standard_normal() / np.sqrt(precision)
        for i, reading in enumerate(rows.readings[row]):
            if not np.isnan(reading):
                left = reading - rows.loadings[i] * levels[row]
                sums[i, g] += left
                squares[i, g] += left**2
    return sums, squares
