"""One node's path and weights, integrated out given all other paths.

Its own equations, its readings and its targets' equations are all normal in its path, and couple
points at most two apart. So the path's precision is a band, and the cost is linear in the grid.
"""

from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.gp.engines.paths.kernel.delay import source_shares
from pgnet.gp.engines.paths.kernel.state import DECAY, DRIVE, NOISE, RATE, START, Grid, State
from pgnet.jit import hot, kernel

_HELD = 100.0  # one over the deviation of a node that is clamped


class Band(NamedTuple):
    """The normal law of a node's path x and its offsets, with its weights and its level at zero.

    Each series' offset, if there are any, adds one row to the Cholesky factor of the band.
    """

    whitening: Floats  # (2, G)
    rows: Floats  # (G + 2, 3) the factors of x[g], x[g-1] and x[g-2] in the whitened equations
    trust: Floats  # (G,) the precision of the readings at each point
    pins: Floats  # (G,) the precision with which readings, clamps and starts fix level plus x
    pinned: float  # the sum of those precisions times the values that they fix it to
    root: Floats  # (G + 2, 3) the Cholesky factor of x's precision, with its diagonal inverted
    pulled: Floats  # (G + offsets,) root^-1 times the energy's linear term
    ties: Floats  # (G,) the factor's row for the offset of each point's series
    offsets: Floats  # (offsets, 2) that row's inverted diagonal, and the readings' total precision
    value: float  # the log density, with x and the offsets integrated out


@hot
def whiten(step: Floats, clamp: Floats, rate: float, density: float, out: Floats) -> None:
    """Fill in `State.whitening` (2, G), for noise with a `rate` and a `density` at frequency zero.

    Its means over the steps are taken as a Markov chain whose spectrum has the true height and
    curvature at that frequency.
    Where the node has a `clamp`, or a series starts, there is no such noise.
    """
    last = spread = share = 0.0
    for g in range(len(step)):
        h, before, shared = step[g], spread, share
        if h == 0 or not np.isnan(clamp[g]):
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
def add_row(outside: Floats, g: int, a: float, b: float, c: float, aim: float) -> None:
    """Add (a x[g] + b x[g-1] + c x[g-2] - aim)^2 / 2 to an energy (G, 4).

    Its columns are the precision's diagonal, the two bands below it, and the linear term.
    """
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
    outside, shares = np.zeros((len(grid.step), 4)), np.empty((len(grid.step), 2))
    for g in range(len(shares) if column >= 0 else 0):
        shares[g, 0], shares[g, 1] = source_shares(grid, state.delay[0], grid.sources[column], g)
    for target in range(len(state.paths) if column >= 0 else 0):
        weight, whitening = state.weights[target, column], state.whitening[target]
        for g in range(1, len(outside) if state.active[target, column] else 0):
            a, c = weight * whitening[0, g], -weight * whitening[1, g]
            aim = state.residuals[target, g]
            aim += a * state.design[g, column] + c * state.design[g - 1, column]
            between = a * shares[g, 1] + c * shares[g - 1, 0]
            add_row(outside, g, a * shares[g, 0], between, c * shares[g - 1, 1], aim)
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
    """The law of node i's path at the parameters `own`, given its targets' energy `outside`."""
    size, step, decay = len(grid.step), grid.step, np.exp(own[DECAY])
    whitening, rows, pins = np.empty((2, size)), np.zeros((size + 2, 3)), np.empty(size)
    rate = np.exp(own[RATE]) if grid.smooth else np.inf
    density = 2 * decay * (1 + decay / rate) * np.exp(2 * own[DRIVE])
    whiten(step, grid.clamp[i], rate, density, whitening)
    precision, energy, linear = np.exp(-2 * own[NOISE]), np.zeros((size, 4)), np.empty(size)
    trust, normaliser, misfit, scale, pace = np.empty(size), 0.0, 0.0, 1.0, 0.0
    for g in range(size):
        now, last, before, pin, aim = whitening[0, g], whitening[1, g], pace, 0.0, 0.0
        if now:
            pace = 1 / step[g]
            rows[g, 0], rows[g, 2] = now * (decay / 2 + pace), last * (before - decay / 2)
            rows[g, 1] = now * (decay / 2 - pace) - last * (decay / 2 + before)
        elif step[g] or grid.priors.start_level:
            rows[g, 0] = _HELD if step[g] else np.exp(-own[START])
            pin, aim = rows[g, 0] ** 2, grid.clamp[i, g] if step[g] else state.start[i]
        else:
            rows[g, 0] = np.exp(-own[DRIVE])
        add_row(energy, g, rows[g, 0], rows[g, 1], rows[g, 2], 0.0)
        count = grid.counts[i, g]
        trust[g] = precision * count
        energy[g, 0] += trust[g]
        pins[g] = pin + trust[g]
        linear[g] = pin * aim + precision * grid.sums[i, g]
        misfit += (pin * aim**2 + precision * grid.squares[i, g]) / 2
        normaliser, scale = normaliser - count * own[NOISE], scale * rows[g, 0]
        if not 1e-100 < scale < 1e100:
            normaliser, scale = normaliser + np.log(scale), 1.0
    root, pulled, pinned = np.zeros((size + 2, 3)), np.empty(size + len(grid.spans)), 0.0
    normaliser += np.log(scale)
    if grid.weight < 1:
        # The readings that the baseline used up take their share of the log determinant with
        # them. The node's own is used for that, as if it had no parents.
        normaliser -= (1 - grid.weight) * (normaliser + factorise(energy, root, pulled))
    for g in range(size):
        for part in range(4):
            energy[g, part] += outside[g, part]
        energy[g, 3] += linear[g]
        pinned += linear[g]
    value = normaliser - misfit + factorise(energy, root, pulled)
    ties, offsets = np.empty(size), np.empty((len(grid.spans), 2))
    for series, (first, end) in enumerate(grid.spans):
        curvature, slope, total, one, two = grid.priors.offset**-2, 0.0, 0.0, 0.0, 0.0
        for g in range(first, end):
            weight = trust[g]
            ties[g] = (weight - root[g, 1] * one - root[g, 2] * two) * root[g, 0]
            one, two, total = ties[g], one, total + weight
            curvature += weight - one**2
            slope += precision * grid.sums[i, g] - one * pulled[g]
        offsets[series, 0], offsets[series, 1] = 1 / np.sqrt(curvature), total
        pulled[size + series] = slope / np.sqrt(curvature)
        value += (slope**2 / curvature - np.log(curvature)) / 2
    return Band(whitening, rows, trust, pins, pinned, root, pulled, ties, offsets, value)


@hot
def carry(spans: Ints, band: Band, design: Floats, factors: int, drivers: int, out: Floats) -> None:
    """Fill in `out` (2, G + 2 + offsets, columns), from which the columns' Gram matrix follows.

    The first part is the whitened design z. The second is root^-1 rows^T z, two rows further on.
    With path and offsets integrated out, the Gram matrix is the first's less the second's, plus
    that of `on_readings`. The design ends in so many `factors`, which are white already, so many
    `drivers`, and the level.
    """
    size, white, seen, width = len(design), out[0], out[1], design.shape[1]
    first_driver = width - 1 - drivers
    for j in range(width):
        white[0, j] = white[size, j] = white[size + 1, j] = seen[0, j] = seen[1, j] = 0.0
    for g in range(1, size):
        now, last = band.whitening[0, g], band.whitening[1, g]
        for j in range(width):
            white[g, j] = now * design[g, j] - last * design[g - 1, j]
        for j in range(first_driver - factors, width):
            white[g, j] = design[g, j] if now and j < first_driver else 0.0
    for g in range(size):
        inverse = band.root[g, 0]
        a, b = band.rows[g, 0] * inverse, band.rows[g + 1, 1] * inverse
        c = band.rows[g + 2, 2] * inverse
        near, far = band.root[g, 1] * inverse, band.root[g, 2] * inverse
        here, one, two = white[g], white[g + 1], white[g + 2]
        before, last, new = seen[g], seen[g + 1], seen[g + 2]
        for j in range(width):
            new[j] = a * here[j] + b * one[j] + c * two[j] - near * last[j] - far * before[j]
        for j in range(first_driver, width - 1):
            new[j] -= band.trust[g] * design[g, j] * inverse
        new[width - 1] -= band.pins[g] * inverse
    for series, (first, end) in enumerate(spans):
        new, (inverse, total) = seen[size + 2 + series], band.offsets[series]
        for j in range(width):
            white[size + 2 + series, j] = new[j] = 0.0
        for g in range(first, end):
            tie, row = band.ties[g] * inverse, seen[g + 2]
            for j in range(width):
                new[j] -= tie * row[j]
            for j in range(first_driver, width - 1):
                new[j] -= band.trust[g] * design[g, j] * inverse
        new[width - 1] -= total * inverse


@kernel
def on_readings(band: Band, design: Floats, drivers: int) -> Floats:
    """The Gram matrix of the design's last columns, the `drivers` and the level, given the path."""
    gram, first = np.zeros((drivers + 1, drivers + 1)), design.shape[1] - 1 - drivers
    gram[drivers, drivers] = band.pins.sum()
    for a in range(drivers):
        for g in range(len(design)):
            weighted = band.trust[g] * design[g, first + a]
            for b in range(drivers):
                gram[a, b] += weighted * design[g, first + b]
            gram[a, drivers] += weighted
        gram[drivers, a] = gram[a, drivers]
    return gram
