"""The normal law of one hidden driver h on the grid, given an energy that the nodes put on it.

A driver obeys dh/dt = -decay h + u, where u forgets at its `rate`. With v = u / sd(u), the pair
(h, v) is a Markov chain whose steps are exact at any length, so a driver may be as fast as it
likes. In the order h[0], v[0], h[1], v[1], ... the precision is a band.
"""

from typing import Any

import numpy as np

from pgnet.arrays import Floats
from pgnet.jit import hot, kernel

_BANDS = 5  # the nodes tie h[g] to h[g-2], which is four entries away
_JITTER = 1e-11  # on each step's variance, which would otherwise vanish in rounding
WHITE = 1e9  # a rate that forgets within any step


@hot
def _step_rows(step: float, slow: float, fast: float, rows: Floats) -> None:
    """Fill in `rows` (2, 4), which take (h[g-1], v[g-1], h[g], v[g]) to two standard normals.

    The law of h is symmetric in the decay and the rate, so h is given the `slow` one of the two.
    A `step` of 0 is the start of a series, which is in the stationary law.
    """
    link, keep_h, keep_v, passed = np.sqrt(slow / (slow + fast)), 0.0, 0.0, 0.0
    if step:
        keep_h, keep_v = np.exp(-slow * step), np.exp(-fast * step)
        apart = max((fast - slow) * step, 1e-12)
        passed = -slow / link * step * keep_h * np.expm1(-apart) / apart
    deviation_v = np.sqrt(1 - keep_v**2 + _JITTER)
    common = (link - keep_v * (keep_h * link + passed)) / deviation_v
    variance_h = 1 - keep_h**2 - 2 * keep_h * passed * link - passed**2
    deviation_h = np.sqrt(max(variance_h - common**2, 0.0) + _JITTER)
    rows[0, 0], rows[0, 1], rows[0, 2], rows[0, 3] = (
        0.0,
        -keep_v / deviation_v,
        0.0,
        1 / deviation_v,
    )
    rows[1, 0], rows[1, 1], rows[1, 2], rows[1, 3] = -keep_h, -passed, 1.0, 0.0
    for at in range(4):
        rows[1, at] = (rows[1, at] - common * rows[0, at]) / deviation_h


@kernel
def driver_law(
    step: Floats, decay: float, rate: float, size: float, energy: Floats
) -> tuple[Floats, float]:
    """The law of a driver with the standard deviation `size`, under an `energy` (G, 4) on h.

    Returns its factor for `draw_driver`, and the log of the prior mean of exp(-energy).
    """
    band, rows = np.zeros((2 * len(step), _BANDS + 1)), np.empty((2, 4))
    value, log_scale = 0.0, 0.0
    for g, h in enumerate(step):
        if g == 0 or h != step[g - 1]:
            _step_rows(h, min(decay, rate), max(decay, rate), rows)
            log_scale = np.log(rows[0, 3] * rows[1, 2] / size**2)
        value += log_scale
        first = 0 if h else 2
        for a in range(first, 4):
            for b in range(first, a + 1):
                both = rows[0, a] * rows[0, b] + rows[1, a] * rows[1, b]
                band[2 * g - 2 + a, a - b] += both / size**2
        for lag in range(3):
            band[2 * g, 2 * lag] += energy[g, lag]
        band[2 * g, _BANDS] = energy[g, 3]
    return band, value + _factorise(band)


@hot
def _factorise(band: Floats) -> float:
    """Cholesky's method in place. Returns the log integral of exp(-energy), up to a constant.

    Column j of `band` is the precision j entries left of the diagonal, and the last column is the
    linear term. They become the factor with its diagonal inverted, and factor^-1 times that term.
    """
    total = 0.0
    for n in range(len(band)):
        reach, diagonal, linear = min(n, _BANDS - 1), band[n, 0], band[n, _BANDS]
        for j in range(reach, 0, -1):
            entry = band[n, j]
            for far in range(j + 1, reach + 1):
                entry -= band[n, far] * band[n - j, far - j]
            band[n, j] = entry = entry * band[n - j, 0]
            diagonal, linear = diagonal - entry**2, linear - entry * band[n - j, _BANDS]
        band[n, 0] = 1 / np.sqrt(diagonal)
        band[n, _BANDS] = linear * band[n, 0]
        total += band[n, _BANDS] ** 2 / 2 + np.log(band[n, 0])
    return total


@kernel
def draw_driver(band: Floats, rng: Any) -> Floats:
    """(G,) a draw of h from the law that `driver_law` gave."""
    both = np.empty(len(band))
    for n in range(len(band) - 1, -1, -1):
        rest = band[n, _BANDS] + rng.standard_normal()
        for j in range(1, min(_BANDS, len(band) - n)):
            rest -= band[n + j, j] * both[n + j]
        both[n] = rest * band[n, 0]
    return both[::2].copy()
