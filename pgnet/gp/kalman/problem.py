"""What the two filters take and give: one group of series, in units of each node's scale."""

import math
from typing import NamedTuple

from pgnet.arrays import Flags, Floats, Ints
from pgnet.jit import hot

# The tasks: what a filter does besides summing the log-likelihood.
VALUE, GRADIENT, WHITEN, COLOUR = range(4)

LOG_2PI = math.log(2 * math.pi)

# A recursion whose variances move by less than this, relative to their size, has reached its
# fixed point to rounding, and is not repeated while the gap and the missing cells stay the same.
SETTLED_FORWARD = 2e-15
SETTLED_BACKWARD = 1e-13


class Problem(NamedTuple):
    """The inputs. An optional one that is absent has length 0.

    K hidden drivers count as further nodes, after the P that were read, in `values`, `stiffness`,
    `rate`, `offset` and `regimes`.
    """

    order: int
    steps: Ints  # this group's part of the layout, as are the next three
    seen: Flags
    gaps: Floats
    segments: Ints
    values: Floats  # (rows, P) padded, with 0 in missing cells
    stiffness: Floats  # (P, P) K
    rate: Floats  # (P,)
    noise: Floats  # (P,) variances
    offset: Floats  # (P,) variances, optional
    shocks: Floats  # (P, P), optional
    start_mean: Floats  # (series, P), optional
    start_cov: Floats  # (P, P), optional
    row_noise: Floats  # (P,) g, optional: a row's errors have covariance diag(noise) + g g^T
    inputs: Floats  # (rows, inputs + 1) over the gap before each row, then 1; or no columns
    effects: Floats  # (P, inputs) B, optional
    regimes: Floats  # (regimes, 2, P) as in the layout, with held levels in units of x
    delay: Floats  # (1,), optional
    drivers: Floats  # (P, K) L, optional: what one unit of each driver's node adds to x


class Gradient(NamedTuple):
    """The gradient of the log-likelihood in each input of that name. It starts as zeros.

    `Problem.values` is replaced by a = Sigma^-1 values, the negative of their gradient. The caller
    adds the sum of a^2 / 2 to `noise`.
    """

    stiffness: Floats
    rate: Floats
    noise: Floats
    offset: Floats
    shocks: Floats
    start_mean: Floats
    start_cov: Floats
    row_noise: Floats
    effects: Floats
    held: Floats  # (P,) in the level of a node, wherever it is held
    delay: Floats
    drivers: Floats


@hot
def noise_density(rate: float, order: int) -> float:
    """q = 2 sqrt(pi) rate^(2 order - 1) Gamma(order) / Gamma(order - 1/2)."""
    density = 2.0 * rate
    for lower in range(1, order):
        density *= rate * rate * lower / (lower - 0.5)
    return density
