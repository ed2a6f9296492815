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
    Where the model has shocks, they are a rival to each driver, and join the sketch if they win.
    """
    best = Sketch.of(replace(model, hidden=0, shocks=False))
    # With more, a factor analysis of the nodes would have more unknowns than correlations.
    most = min(limits.MOST_DRIVERS, (len(model.data.nodes) - 1) // 2)
    while best.model.hidden < (most if count is None else count):
        rivals = [_one_more(best, white) for white in ((True,) if only_white else (True, False))]
        if count is None:
            rivals = [one for one in rivals if not only_white or _is_white(one)]
            rivals += [_with_shocks(best)] if model.shocks and not best.model.shocks else []
        found = max(rivals, key=lambda one: one.evidence, default=best)
        if count is None and not evidence.favours(found.evidence - best.evidence):
            return best
        best = found
    return best


def _one_more(sketch: Sketch, white: bool) -> Sketch:
    start = _next_start(sketch, white)
    return Sketch.of(replace(sketch.model, hidden=start.shape[1], driver_start=start), peaks=1)


def _with_shocks(sketch: Sketch) -> Sketch:
    """The sketch with correlated shocks. It keeps its arrows, or the shocks would take them all."""
    model = replace(sketch.model, shocks=True, driver_start=driver_start(sketch))
    return Sketch.of(model, sketch.fit.graph, peaks=1)


def _is_white(sketch: Sketch) -> bool:
    return bool(driver_start(sketch)[-2:].min() > 0)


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
