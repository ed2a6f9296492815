"""One mode of a symmetric network in closed form: dx/dt = -k x + u, with the state (x, u, u', ...).

Several modes are computed side by side, one in each vector lane.
"""

import math

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.kalman.lanes import WIDTH, load, registers, splat, store, where_small
from pgnet.gp.kalman.problem import noise_density
from pgnet.gp.kalman.storage import blank, unset, zeros
from pgnet.jit import kernel, runtime

_INVERSE_FACTORIALS = np.array([1 / math.factorial(k) for k in range(24)])
_SERIES_TERMS = 17


@kernel
def stationary(decays: Floats, rate: float, order: int) -> Floats:
    """(4, order lanes): Pi's first row, its derivatives in k and in rate, and Pi's diagonal.

    `decays` is (1, lanes). With d = (k, rate, rate, ...), the Lyapunov equation is
    (d_i + d_j) Pi_ij = Pi_(i+1)j + Pi_i(j+1), plus q in the last cell.
    """
    side = order + 1
    cells = blank(runtime(3), side * side, runtime(WIDTH))
    result = zeros(runtime(4), order * WIDTH)
    density = noise_density(rate, order)
    store(cells[0], order * side + order - 1, 0, splat(density))
    store(cells[2], order * side + order - 1, 0, splat(density * (2 * order - 1) / rate))
    for i in range(order - 1, -1, -1):
        for j in range(order - 1, -1, -1):
            cell, own = i * side + j, float((i == 0) + (j == 0))
            total = own * load(decays, 0, 0) + (2.0 - own) * rate
            for kind, slope in enumerate((0.0, own, 2.0 - own)):
                source = load(cells[kind], cell + side, 0) + load(cells[kind], cell + 1, 0)
                store(cells[kind], cell, 0, (source - slope * load(cells[0], cell, 0)) / total)
                if i == 0:
                    store(result, kind, j * WIDTH, load(cells[kind], cell, 0))
        store(result, 3, i * WIDTH, load(cells[0], i * side + i, 0))
    return result


@kernel
def transitions(gaps: Floats, decays: Floats, rate: float, order: int) -> tuple[Floats, Floats]:
    """The transition over each gap t: its first row (gaps, (order + 1) lanes), and its bands.

    The row is f_0 = exp(-k t) and f_j = t^j exp(-rate t) phi_j((rate - k) t), with
    phi_j(z) = sum of z^i / (i + j)!. One more is given than the row has, because
    df_j/dk = j f_(j+1) - t f_j. The bands (gaps, order) are exp(-rate t) t^s / s!.
    """
    top = unset(runtime(1), len(gaps), (order + 1) * WIDTH)[0]
    bands = np.empty((len(gaps), order))
    difference = rate - load(decays, 0, 0)
    inverse = 1.0 / difference
    exponentials, series = zeros(runtime(1), runtime(WIDTH)), registers()
    for index in range(len(gaps)):
        gap = gaps[index]
        for mode in range(WIDTH):
            if mode == 0 or decays[0, mode] != decays[0, mode - 1]:
                exponentials[0, mode] = math.exp(-decays[0, mode] * gap)
            else:
                exponentials[0, mode] = exponentials[0, mode - 1]
        # The recurrence in j cancels where z is small, so there the series takes over.
        z = difference * gap
        phi = splat(0.0)
        for term in range(_SERIES_TERMS, -1, -1):
            phi = phi * z + _INVERSE_FACTORIALS[term + order]
        for j in range(order, 0, -1):
            series[j] = phi
            phi = phi * z + _INVERSE_FACTORIALS[j - 1]
        value, power = load(exponentials, 0, 0), math.exp(-rate * gap)
        store(top, index, 0, value)
        for j in range(1, order + 1):
            bands[index, j - 1] = power * _INVERSE_FACTORIALS[j - 1]
            power *= gap
            value = where_small(z, power * series[j], (value - bands[index, j - 1]) * inverse)
            store(top, index, j * WIDTH, value)
    return top, bands
