"""Where a chain starts its hidden drivers."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.engines.paths.grid import Layout
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.model.parameters import ParameterSpace


def start_drivers(space: ParameterSpace, layout: Layout) -> tuple[Floats, Floats]:
    """The drivers' values (G, hidden), and their log rates and log decays (hidden, 2).

    The parameters are those that every engine starts from, and the values are the readings'
    regression on those loadings.
    """
    grid, rows, hidden = layout.grid, layout.rows, space.model.hidden
    values = np.zeros((len(grid.step), hidden))
    own = np.tile(grid.priors.drivers[:, k.CENTRE], (hidden, 1))
    if hidden:
        start = space.split(space.theta(space.split(space.starts()[0])))
        own[:, k.DECAY] += start["driver_decay"]
        own[:, k.RATE] += start["driver_rate"] if grid.smooth else 0.0
        loadings = start["drivers"].reshape(space.nodes, hidden)
        scores = np.linalg.lstsq(loadings, np.nan_to_num(rows.readings).T)[0].T
        values[rows.points] = scores / scores.std(axis=0).clip(1e-9)
    return values, own
