"""How many hidden drivers there are: one more, for as long as the evidence favours it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from pgnet.arrays import Floats
from pgnet.gp.choose import evidence
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.sketch import Sketch
from pgnet.gp.choose.widening import from_lags
from pgnet.gp.model import priors
from pgnet.gp.model.parameters import DRIVER_PARAMETERS
from pgnet.gp.model.statement import Model

_WHITE, _SLOW = (1.5, 2.0), (-1.2, 1.5)  # a driver's log decay and log rate at the start, per gap
_DEPTH_LOADINGS = 0.15  # how much the loadings on an unknown depth differ, in standard deviations


def with_drivers(model: Model, count: int | None, only_white: bool, counts: bool) -> Sketch:
    """The sketch of a model with `count` hidden drivers, or with the likeliest number.

    `only_white` is for a part of the nodes, to which a slow node that was left out is a driver.
    Where the model has shocks, they are a rival to each driver, and join the sketch if they win.
    Among `counts` of unknown depth a first driver is expected, which is that depth.
    Drivers would also soak up misfit. So where one leaves some, the likelihood is widened first.
    """
    best = Sketch.of(replace(model, hidden=0, shocks=False))
    # With more, a factor analysis of the nodes would have more unknowns than correlations.
    most = min(limits.MOST_DRIVERS, (len(model.data.nodes) - 1) // 2)
    while best.model.hidden < (most if count is None else count):
        rivals, least = [], -np.inf if count else best.evidence - limits.DRIVER_LOG_ODDS
        if model.shocks and not (count or best.model.shocks):
            rivals.append(best.continued(replace(best.model, shocks=True)))
        for white in (True,) if only_white else (True, False):
            rival = _one_more(best, white)
            if count or not only_white or _is_white(rival):
                rivals.append(rival)
            if len(model.data.nodes) > limits.FEW_NODES and rival.evidence > least:
                break  # either start tends to end at the same driver, and a second is slow here
        found = max(rivals, key=lambda one: one.evidence, default=best)
        if counts and (best.model.hidden, found.model.hidden) == (0, 1):
            least += limits.DRIVER_LOG_ODDS - _as_depth(found)
        if found.evidence <= least:
            break
        if not count and model.widening == 1 and (misfit := from_lags(found)) > 1:
            return with_drivers(replace(model, widening=misfit), count, only_white, counts)
        best = found
    return best


def _one_more(sketch: Sketch, white: bool) -> Sketch:
    start = _next_start(sketch, white)
    return Sketch.of(replace(sketch.model, hidden=start.shape[1], driver_start=start), peaks=1)


def _as_depth(sketch: Sketch) -> float:
    """The further evidence for a lone driver, if it is expected to load on all nodes about alike.

    The two priors on the loadings are compared on a normal likelihood around the fitted ones.
    """
    space, (listed, curvature) = sketch.fitter.space, sketch.neighbours.whole
    own = np.isin(listed, np.r_[space.slices["drivers"]])
    covariance = np.linalg.inv(curvature + np.eye(len(listed)))[np.ix_(own, own)]
    loadings, each = driver_start(sketch)[:-2, 0], np.eye(space.nodes)
    usual, alike = priors.DRIVER_LOADING.own**2 * each, 0.5 + _DEPTH_LOADINGS**2 * each
    logs = [stats.multivariate_normal.logpdf(loadings, cov=covariance + p) for p in (alike, usual)]
    return evidence.averaged([logs[0] - logs[1], 0.0])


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
