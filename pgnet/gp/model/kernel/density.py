"""The log-likelihood and its gradient as a function of theta, for Python and for other kernels."""

from typing import Any, NamedTuple

import numpy as np

from pgnet.gp.kalman.likelihood import Parameters, compiled
from pgnet.gp.kalman.problem import GRADIENT
from pgnet.gp.model.kernel.coordinates import Chart, parameters, pull_back
from pgnet.jit import Floats, entry, link

_filter = link(compiled())


class Surface(NamedTuple):
    """A table and a chart. Entries take it as a plain tuple, which numba recognises faster."""

    layout: Any  # the fields of a Layout
    table: Floats
    chart: Any  # the fields of a Chart
    directed: bool
    weight: float  # of the log-likelihood


@entry
def height(fields: Any, theta: Floats) -> tuple[float, Floats]:
    """The weighted log-likelihood and its gradient; -inf and zeros where it is unstable."""
    surface = Surface(*fields)
    chart, gradient = Chart(*surface.chart), np.zeros(len(theta))
    given, root = parameters(theta, chart)
    settings = (chart.order, surface.directed, GRADIENT, np.zeros((0, 0)))
    value, bars = _filter(surface.layout, surface.table, given[:], *settings)
    if np.isfinite(value):
        pull_back(gradient, chart, given, root, Parameters(*bars))
    for at in range(len(gradient)):
        gradient[at] *= surface.weight
    return surface.weight * value, gradient
