"""The choice of one node's parents, in a regression whose weights are integrated out."""

from typing import Any, NamedTuple

import numpy as np

from pgnet.arrays import Flags, Floats, Ints
from pgnet.jit import hot, kernel


class Regression(NamedTuple):
    """The weights w have the log density (right + signs pull)' w - w' (Gram + ridge) w / 2."""

    columns: Floats  # (2, rows, C) the Gram matrix is that of the first less that of the second
    corner: Floats  # (n, n) adds to the Gram matrix of the last n columns, which are no candidates
    power: float  # of the likelihood: it multiplies the Gram matrix, and `right` includes it
    right: Floats  # (C,)
    precision: Floats  # (C,) of the prior
    ridge: Floats  # (C,) the prior precision, plus the curvature that feedback loops add
    pull: Floats  # (C,) the prior's precision times its mean, for the sign +1
    signs: Floats  # (C,) of the chosen columns' prior means
    gram: Floats  # (C, C) with the rows that `known` marks
    known: Flags


@kernel
def learn_rows(regression: Regression, chosen: Ints) -> None:
    """Fill in the Gram matrix's rows for the `chosen` columns."""
    new, columns = chosen[~regression.known[chosen]], regression.columns
    if len(new):
        picked = np.empty((2, columns.shape[1], len(new)))
        for g in range(columns.shape[1]):
            for a in range(len(new)):
                picked[0, g, a], picked[1, g, a] = columns[0, g, new[a]], -columns[1, g, new[a]]
        rows = np.dot(picked.reshape(-1, len(new)).T, columns.reshape(-1, columns.shape[2]))
        first = rows.shape[1] - len(regression.corner)
        for a, j in enumerate(new):
            regression.known[j] = True
            for k in range(len(regression.corner) if j >= first else 0):
                rows[a, first + k] += regression.corner[j - first, k]
            for k in range(rows.shape[1]):
                regression.gram[j, k] = regression.power * rows[a, k]


@kernel
def project(regression: Regression, chosen: Ints) -> tuple[Floats, float]:
    """root^-1 [Gram rows, right] for the chosen columns, and their log Bayes factor against none.

    The chosen columns of the result hold the Cholesky factor, transposed.
    """
    learn_rows(regression, chosen)
    size, total = len(regression.right), 0.0
    out = np.empty((len(chosen), size + 1))
    for a, j in enumerate(chosen):
        row = out[a]
        for k in range(size):
            row[k] = regression.gram[j, k]
        row[j] = max(row[j], 0.0) + regression.ridge[j]
        row[size] = regression.right[j] + regression.signs[j] * regression.pull[j]
        total -= regression.pull[j] ** 2 / regression.precision[j] / 2
        for b in range(a):
            factor, other = out[b, j], out[b]
            for k in range(size + 1):
                row[k] -= factor * other[k]
        inverse = 1 / np.sqrt(row[j])
        for k in range(size + 1):
            row[k] *= inverse
        total += row[size] ** 2 / 2 + np.log(inverse * np.sqrt(regression.precision[j]))
    return out, total


@kernel
def _gains(regression: Regression, own: Floats, odds: Floats, chosen: Ints) -> Floats:
    """(2, candidates) the log odds of adding each to the chosen columns, and of its sign +1."""
    projected = project(regression, chosen)[0]
    left, right = own.copy(), regression.right.copy()
    for row in projected:
        for j in range(len(odds)):
            left[j] -= row[j] ** 2
            right[j] -= row[j] * row[-1]
    gains = np.empty((2, len(odds)))
    for j in range(len(odds)):
        prior, pull = regression.precision[j], regression.pull[j]
        precision = max(left[j], 0.0) + regression.ridge[j]
        gains[1, j] = lean = 2 * right[j] * pull / precision
        occam = np.sqrt(prior / precision) * (1 + np.exp(-abs(lean))) / 2
        fit = (abs(right[j]) + pull) ** 2 / precision - pull**2 / prior
        gains[0, j] = odds[j] + np.log(occam) + fit / 2
    for j in chosen:
        if j < len(odds):
            gains[0, j] = -np.inf
    return gains


@hot
def draw_sign(log_odds: float, rng: Any) -> float:
    """A random sign, where +1 has the given `log_odds`."""
    return 1.0 if rng.random() * (1 + np.exp(-log_odds)) < 1 else -1.0


@hot
def _pick(gains: Floats, rng: Any) -> int:
    best, top = 0, -np.inf
    for j in range(len(gains)):
        if gains[j] > top - 15:
            score = gains[j] - np.log(rng.standard_exponential())
            if score > top:
                best, top = j, score
    return best


@kernel
def _redraw_one(regression: Regression, own: Floats, odds: Floats, active: Flags, rng: Any) -> None:
    """Draw one parent anew among all candidates, so that look-alikes take turns."""
    free = np.flatnonzero(active[: len(odds)] & np.isfinite(odds))
    if len(free):
        active[free[int(rng.random() * len(free))]] = False
        gains = _gains(regression, own, odds, np.flatnonzero(active))
        new = _pick(gains[0], rng)
        active[new], regression.signs[new] = True, draw_sign(gains[1, new], rng)


@kernel
def choose(
    regression: Regression, odds: Floats, active: Flags, forward: bool, rng: Any, chances: Floats
) -> None:
    """Update `active` (C,), whose first columns have the prior log `odds`; the rest stay on.

    Each candidate is switched by Gibbs sampling, and its conditional probability is put into
    `chances`. Unless `forward`, all steps are taken in the reverse order.
    """
    own, columns, signs = np.zeros(len(active)), regression.columns, regression.signs
    for g in range(columns.shape[1]):
        for j in range(len(own)):
            own[j] += columns[0, g, j] ** 2 - columns[1, g, j] ** 2
    for j in range(len(own)):
        own[j] *= regression.power
    if forward:
        _redraw_one(regression, own, odds, active, rng)
    gains = _gains(regression, own, odds, np.flatnonzero(active))
    for turn in range(len(odds)):
        j = turn if forward else len(odds) - 1 - turn
        current, was = gains, active[j]
        if was:
            active[j] = False
            current = _gains(regression, own, odds, np.flatnonzero(active))
        chances[j] = 1 / (1 + np.exp(-current[0, j]))
        active[j], sign = rng.random() < chances[j], signs[j]
        if active[j]:
            signs[j] = draw_sign(current[1, j], rng)
            if not was or (signs[j] != sign and regression.pull[j]):
                gains = _gains(regression, own, odds, np.flatnonzero(active))
        elif was:
            gains = current
    if not forward:
        _redraw_one(regression, own, odds, active, rng)


@kernel
def draw_weights(regression: Regression, chosen: Ints, rng: Any) -> Floats:
    """(C,) from their posterior, and zero outside the chosen columns."""
    projected, weights = project(regression, chosen)[0], np.zeros(len(regression.right))
    for a in range(len(chosen) - 1, -1, -1):
        rest = projected[a, -1] + rng.standard_normal()
        for j in chosen[a + 1 :]:
            rest -= projected[a, j] * weights[j]
        weights[chosen[a]] = rest / projected[a, chosen[a]]
    return weights
