"""The log density and its gradient as a function of theta, for Python and for other kernels."""

from typing import Any, NamedTuple

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.kalman.likelihood import Parameters, compiled
from pgnet.gp.kalman.problem import GRADIENT
from pgnet.gp.model.kernel.coordinates import Coordinates, assemble, for_filters, pull_back
from pgnet.jit import entry, link

_filter = link(compiled())


class Density(NamedTuple):
    """A table and its model. Entries take it as a plain tuple, which numba recognises faster."""

    layout: Any  # the fields of a Layout
    table: Floats
    coordinates: Any  # the fields of a Coordinates
    weight: float  # of the log-likelihood
    precision: Floats  # of the normal prior on the last coordinates
    tails: float  # the degrees of freedom of the loadings' prior


@entry
def log_density(fields: Any, theta: Floats) -> tuple[float, float, Floats]:
    """The weighted log-likelihood, the log prior of all but the links, and their sum's gradient.

    Where the system is unstable, they are -inf and zeros.
    """
    density = Density(*fields)
    where = Coordinates(*density.coordinates)
    found = assemble(theta, where, np)
    task = (where.order, where.directed, GRADIENT, np.zeros((0, 0)))
    loglik, bars = _filter(density.layout, density.table, for_filters(found, where)[:], *task)
    if not np.isfinite(loglik):
        return -np.inf, 0.0, np.zeros(len(theta))
    gradient, prior = pull_back(theta, where, found, Parameters(*bars)), 0.0
    for at in range(len(gradient)):
        gradient[at] *= density.weight
    for at in where.loadings:
        prior -= 0.5 * (density.tails + 1) * np.log1p(theta[at] ** 2 / density.tails)
        gradient[at] -= (density.tails + 1) * theta[at] / (density.tails + theta[at] ** 2)
    first = len(theta) - 1 - len(density.precision)
    for row in range(len(density.precision)):
        pull = 0.0
        for column in range(len(density.precision)):
            pull += density.precision[row, column] * theta[first + column]
        prior -= 0.5 * pull * theta[first + row]
        gradient[first + row] -= pull
    return density.weight * loglik, prior, gradient
