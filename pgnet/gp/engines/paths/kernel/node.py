"""One node's path and weights, integrated out given all other paths.

Its own equations, its readings and its targets' equations are all normal in its path, and couple
points at most two apart. So the path's precision is a band, and the cost is linear in the grid.
"""

from typing import NamedTuple

import numpy as np

from pgnet.gp.engines.paths.kernel.state import DECAY, DRIVE, NOISE, RATE, START, Grid, State
from pgnet.jit import Floats, hot, kernel

_HELD = 100.0  # one over the deviation of a node that is clamped


class Band(NamedTuple):
    """A node's path x has the energy |rows x - aim - whitened design . weights|^2 / 2, and more."""

    whitening: Floats  # (2, G)
    rows: Floats  # (G + 2, 3) the factors of x[g], x[g-1] and x[g-2]
    aim: Floats  # (G,)
    root: Floats  # (G + 2, 3) the Cholesky factor of x's precision, with its diagonal inverted
    pulled: Floats  # (G,) root^-1 times the energy's linear term
    value: float  # the log density with all weights zero


@hot
def whiten(step: Floats, free: Floats, rate: float, density: float, out: Floats) -> None:
    """(2, G) for the steps' means of noise with that rate, and that density at frequency zero.

    The means are taken as a Markov chain whose spectrum has the true height and curvature there.
    Where `free` is a number, or a series starts, there is no such noise.
    """
    last = spread = share = 0.0
    for g in range(len(step)):
        h, before, shared = step[g], spread, share
        if h == 0 or not np.isnan(free[g]):
            out[0, g] = out[1, g] = last = spread = share = 0.0
        elif g > 1 and h == last == step[g - 2] and out[0, g - 2]:
            out[0, g], out[1, g] = out[0, g - 1], out[1, g - 1]
        else:
            z = min(max(rate * h, 1e-9), 1e9)
            width = np.sqrt(1 + 2 / (z * np.tanh(z / 2)))  # (1 + correlation) / (1 - correlation)
            spread, share = np.sqrt(density / (h * width)), np.sqrt((width - 1) / (width + 1))
            last = h
            out[0, g] = 1 / (spread * np.sqrt(1 - (share * shared) ** 2))
            out[1, g] = out[0, g] * share * shared * spread / before if before else 0.0


@hot
def driving(own: Floats, smooth: bool) -> tuple[float, float]:
    """The rate and the density of a node's driving noise."""
    decay, rate = np.exp(own[DECAY]), np.exp(own[RATE]) if smooth else np.inf
    return rate, 2 * decay * (1 + decay / rate) * np.exp(2 * own[DRIVE])


@hot
def add_row(outside: Floats, g: int, a: float, b: float, c: float, aim: float) -> None:
    """Add (a x[g] + b x[g-1] + c x[g-2] - aim)^2 / 2 to a band (G, 3) beside its linear term."""
    one, two = max(g - 1, 0), max(g - 2, 0)
    outside[g, 0] += a * a
    outside[g, 1] += a * b
    outside[g, 2] += a * c
    outside[g, 3] += a * aim
    outside[one, 0] += b * b
    outside[one, 1] += b * c
    outside[one, 3] += b * aim
    outside[two, 0] += c * c
    outside[two, 3] += c * aim


@kernel
def from_targets(grid: Grid, state: State, column: int) -> Floats:
    """(G, 4) the energy that a source's targets put on its path; nothing for the column -1."""
    outside, late, early = np.zeros((len(grid.step), 4)), 0.5 - state.delay[0], 0.5 + state.delay[0]
    for target in range(len(state.paths) if column >= 0 else 0):
        if state.active[target, column]:
            weight, gain = state.weights[target, column], grid.gain[grid.sources[column]]
            now, last, before = state.whitening[target, 0], state.whitening[target, 1], 0.0
            for g in range(1, len(outside)):
                rest = state.errors[target, g] + weight * state.design[g, column]
                a, c = weight * now[g] * gain[g], -weight * last[g] * gain[g - 1]
                aim = now[g] * rest - last[g] * before
                add_row(outside, g, a * late, a * early + c * late, c * early, aim)
                before = rest
    return outside


@hot
def factorise(energy: Floats, root: Floats, pulled: Floats) -> float:
    """Fill in the Cholesky factor and root^-1 times the linear term. Returns the log integral."""
    total, scale, one, two, last, before = 0.0, 1.0, 0.0, 0.0, 0.0, 0.0
    for g in range(len(energy)):
        root[g, 2] = far = energy[g, 2] * two
        root[g, 1] = near = (energy[g, 1] - far * root[g - 1, 1]) * one
        root[g, 0] = inverse = 1 / np.sqrt(energy[g, 0] - near**2 - far**2)
        pulled[g] = (energy[g, 3] - near * last - far * before) * inverse
        one, two, last, before = inverse, one, pulled[g], last
        total, scale = total + last**2 / 2, scale * inverse
        if not 1e-100 < scale < 1e100:
            total, scale = total + np.log(scale), 1.0
    return total + np.log(scale)


@hot
def draw_along(root: Floats, pulled: Floats, rng: np.random.Generator, path: Floats) -> None:
    """A draw from the normal law that `factorise` gave."""
    one = two = 0.0
    for g in range(len(path) - 1, -1, -1):
        rest = pulled[g] + rng.standard_normal() - root[g + 1, 1] * one - root[g + 2, 2] * two
        path[g] = rest * root[g, 0]
        one, two = path[g], one


@kernel
def band_of(grid: Grid, state: State, i: int, own: Floats, outside: Floats) -> Band:
    """Node i's, at those parameters."""
    size, step = len(grid.step), grid.step
    whitening, rows, aim = np.empty((2, size)), np.zeros((size + 2, 3)), np.zeros(size)
    rate, density = driving(own, grid.smooth)
    whiten(step, grid.clamp[i], rate, density, whitening)
    half, precision, start = np.exp(own[DECAY]) / 2, np.exp(-2 * own[NOISE]), np.exp(-own[START])
    energy, total, scale, pace = outside.copy(), 0.0, 1.0, 0.0
    for g in range(size):
        now, last, before = whitening[0, g], whitening[1, g], pace
        if now:
            pace = 1 / step[g]
            rows[g, 0], rows[g, 2] = now * (half + pace), last * (before - half)
            rows[g, 1] = now * (half - pace) - last * (half + before)
        else:
            rows[g, 0] = _HELD if step[g] else start
            aim[g] = rows[g, 0] * (grid.clamp[i, g] if step[g] else state.start[i])
        add_row(energy, g, rows[g, 0], rows[g, 1], rows[g, 2], aim[g])
        count, offset = grid.counts[i, g], state.offset[i, g]
        energy[g, 0] += precision * count
        energy[g, 3] += precision * (grid.sums[i, g] - count * offset)
        squares = grid.squares[i, g] - offset * (2 * grid.sums[i, g] - count * offset)
        total -= (aim[g] ** 2 + precision * squares) / 2 + count * own[NOISE]
        scale *= rows[g, 0]
        if not 1e-100 < scale < 1e100:
            total, scale = total + np.log(scale), 1.0
    root, pulled = np.zeros((size + 2, 3)), np.empty(size)
    total += np.log(scale) + factorise(energy, root, pulled)
    return Band(whitening, rows, aim, root, pulled, total)


@hot
def carry(band: Band, design: Floats, out: Floats) -> None:
    """out (2, G + 2, columns): the whitened design z, then root^-1 rows' z, two rows further on.

    With the path integrated out, the columns' Gram matrix is that of the first less the second's.
    """
    size, white, seen, width = len(design), out[0], out[1], design.shape[1]
    for j in range(width):
        white[0, j] = white[size, j] = white[size + 1, j] = seen[0, j] = seen[1, j] = 0.0
    for g in range(1, size):
        now, last = band.whitening[0, g], band.whitening[1, g]
        for j in range(width):
            white[g, j] = now * design[g, j] - last * design[g - 1, j]
    for g in range(size):
        inverse = band.root[g, 0]
        a, b = band.rows[g, 0] * inverse, band.rows[g + 1, 1] * inverse
        c = band.rows[g + 2, 2] * inverse
        near, far = band.root[g, 1] * inverse, band.root[g, 2] * inverse
        here, one, two = white[g], white[g + 1], white[g + 2]
        before, last, new = seen[g], seen[g + 1], seen[g + 2]
        for j in range(width):
            new[j] = a * here[j] + b * one[j] + c * two[j] - near * last[j] - far * before[j]
