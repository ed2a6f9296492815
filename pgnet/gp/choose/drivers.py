"""How many hidden drivers there are: one more, for as long as the evidence favours it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pgnet.gp.choose import evidence
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.sketch import Sketch
from pgnet.gp.model.parameters import DRIVER_PARAMETERS
from pgnet.gp.model.statement import Model
from pgnet.jit import Floats

_WHITE, _SLOW = (1.5, 2.0), (-1.2, 1.5)  # a driver's log decay and log rate at the start, per gap


def with_drivers(model: Model, count: int | None, only_white: bool) -> Sketch:
    """The sketch of a model with `count` hidden drivers, or with the likeliest number.

    `only_white` is for a part of the nodes, to which a slow node that was left out is a driver.
    """
    best = Sketch.of(replace(model, hidden=0))
    # With more, a factor analysis of the nodes would have more unknowns than correlations.
    most = min(limits.MOST_DRIVERS, (len(model.data.nodes) - 1) // 2)
    for hidden in range(1, (most if count is None else count) + 1):
        starts = [_next_start(best, white) for white in ((True,) if only_white else (True, False))]
        rivals = (replace(model, hidden=hidden, driver_start=start) for start in starts)
        found = max((Sketch.of(rival, peak=0) for rival in rivals), key=lambda one: one.score)
        if count is None:
            gain = found.score - _occam(found) - (best.score - _occam(best))
            slow = driver_start(found)[-2:].min() < _WHITE[0] - 1
            if not evidence.favours(gain) or (only_white and slow):
                break
        best = found
    return best


def driver_start(sketch: Sketch) -> Floats:
    """(P + 2, hidden) the sketch's drivers, as `Model.driver_start` holds them."""
    space = sketch.fitter.space
    if not sketch.model.hidden:
        return np.zeros((space.nodes + 2, 0))
    loadings, *speeds = (sketch.values[name] for name in DRIVER_PARAMETERS)
    return np.vstack([loadings / space.spread[:, None], np.log(np.array(speeds) * space.gap)])


def _next_start(sketch: Sketch, white: bool) -> Floats:
    """The sketch's drivers and one more, on the largest principal component that they leave.

    A `white` one is looked for in the changes from row to row, and a slow one in the readings.
    """
    data, known = sketch.model.likelihood.data, driver_start(sketch)
    table = pd.DataFrame(data.values / sketch.fitter.space.spread)[data.seen.any(axis=1)]
    by_series = table.groupby(data.series[table.index])
    cells = (by_series.diff() / 2**0.5 if white else table - by_series.transform("mean")).fillna(0)
    basis = np.linalg.qr(known[:-2]).Q
    left = cells.to_numpy() - cells.to_numpy() @ basis @ basis.T
    variances, axes = np.linalg.eigh(left.T @ left / len(left))
    loadings = axes[:, -1] * np.sqrt(max(variances[-1] - np.median(variances), 0.01))
    return np.column_stack([known, [*loadings, *(_WHITE if white else _SLOW)]])


def _occam(sketch: Sketch) -> float:
    """What integrating the drivers' parameters out costs, by Laplace's method, in log density."""
    space = sketch.fitter.space
    if not sketch.model.hidden:
        return 0.0
    listed, curvature = sketch.fitter.curvature(sketch.fit, np.flatnonzero(sketch.fit.graph))
    widths = np.zeros(space.size)
    for name in DRIVER_PARAMETERS:
        widths[space.slices[name]] = space.blocks[name].own
    own = np.flatnonzero(widths[listed])
    relative = curvature[np.ix_(own, own)] * np.outer(*[widths[listed][own]] * 2)
    return 0.5 * float(np.log(np.linalg.eigvalsh(relative).clip(1)).sum())
