"""Where a chain starts its hidden drivers."""

import numpy as np

from pgnet.gp.engines.paths.grid import Layout
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.model.statement import Model
from pgnet.jit import Floats


def start_drivers(model: Model, layout: Layout) -> tuple[Floats, Floats]:
    """The drivers' values (G, hidden), and their log rates and log decays (hidden, 2).

    The values are the readings' regression on the loadings of `Model.driver_start`. Without that,
    they are the readings' principal components, and the parameters are at their priors' centres.
    """
    grid, readings = layout.grid, np.nan_to_num(layout.rows.readings)
    values = np.zeros((len(grid.step), model.hidden))
    own = np.tile(grid.priors.drivers[:, k.CENTRE], (model.hidden, 1))
    if not model.hidden:
        return values, own
    if model.driver_start is None:
        loadings = np.linalg.eigh(readings.T @ readings).eigenvectors[:, ::-1][:, : model.hidden]
    else:
        loadings, (own[:, k.DECAY], own[:, k.RATE]) = np.split(model.driver_start, [-2])
    scores = np.linalg.lstsq(loadings, readings.T)[0].T
    values[layout.rows.points, : scores.shape[1]] = scores / scores.std(axis=0).clip(1e-9)
    return values, own
