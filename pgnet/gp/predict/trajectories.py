"""Tables of fitted paths, forecasts and residuals, in the terms of the user's own table."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from pgnet.arrays import Floats, Ints
from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp.model.findings import listed
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.readings import relative_depth
from pgnet.gp.model.statement import Model
from pgnet.gp.predict.smoother import smooth

_DRAWS, _FEW_DRAWS, _MOST_WORK = 200, 24, 200.0
_LAGS = 5


def at_times(fitted: Fitted, times: Any, prob: float, noise: bool, seed: int) -> pd.DataFrame:
    """Bands at `times` in every series; by default, at each series' own."""
    data = fitted.model.data
    if times is None:
        series, clock = np.unique([data.series, data.times], axis=1)
        return _bands(fitted, series.astype(np.int64), clock, prob, noise, seed)
    clock, count = data.to_numbers(times), len(data.series_names)
    series = np.arange(count).repeat(len(clock))
    return _bands(fitted, series, np.tile(clock, count), prob, noise, seed)


def ahead(fitted: Fitted, steps: int, prob: float, seed: int) -> pd.DataFrame:
    """Bands for readings at the usual gap, after each series' last row."""
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise InputError(f"`steps` must be a whole number from 1 up, not {steps!r}.")
    data = fitted.model.data
    ends = data.times[np.append(np.diff(data.series) != 0, True)]
    times = ends[:, None] + np.median(data.gaps) * np.arange(1, steps + 1)
    return _bands(fitted, np.arange(len(ends)).repeat(steps), times.ravel(), prob, True, seed)


def filled(fitted: Fitted) -> pd.DataFrame:
    """The table, with the path's mean in each missing cell."""
    data = fitted.model.data
    # Under a warp, the mean in the table's units also needs the paths' spread.
    draws = _DRAWS if fitted.model.readings.warped else min(_DRAWS, math.prod(fitted.shape))
    paths = smooth(fitted, data.series, data.times, draws, False, 0)
    mean = in_table_units(fitted.model, data.series, data.times, *paths)["mean"]
    return _wide(data, np.where(data.seen, data.values, mean))


def rough(fitted: Fitted) -> Floats | None:
    """(2, N, P) warped means and deviations at the table's rows from few draws, if it is quick."""
    data = fitted.model.data
    if fitted.likelihood.work > _MOST_WORK:
        return None
    try:
        return np.array(smooth(fitted, data.series, data.times, _FEW_DRAWS, False, 0))
    except InputError:  # a system at the edge of stability must not cost the user their results
        return None


def residuals(fitted: Fitted) -> pd.DataFrame:
    """Standardised one-step errors, which under the model are independent standard normals."""
    data = fitted.likelihood.data
    errors = fitted.likelihood.innovations(for_all_series(fitted.typical))[0]
    return _wide(data, np.where(data.seen, errors, np.nan))


def checks(fitted: Fitted) -> pd.DataFrame:
    """For each node, whether its residuals are autocorrelated (Box-Pierce) or heavy-tailed."""
    data, errors = fitted.model.data, residuals(fitted).reset_index(drop=True)
    white, lagged = (errors / errors.std()).groupby(data.series), []
    for lag in range(1, _LAGS + 1):
        products = errors / errors.std() * white.shift(lag)
        lagged.append((products.sum() / np.sqrt(products.count())).fillna(0.0))
    tails = stats.kurtosistest(errors, nan_policy="omit", alternative="greater").pvalue
    table = pd.DataFrame({
        "sd": errors.std(),
        "autocorrelation": (errors * errors.groupby(data.series).shift()).mean() / errors.var(),
        "memory_p": stats.chi2.sf(sum(z**2 for z in lagged), _LAGS),
        "excess_kurtosis": errors.kurt(),
        "tails_p": tails,
    })  # fmt: skip
    table["ok"] = ~(table[["memory_p", "tails_p"]].min(axis=1) < 0.01 / len(table))
    return table.rename_axis("node")


def verdict(fitted: Fitted) -> str:
    """Whether the model describes the table, in one or two sentences."""
    if fitted.likelihood.work > _MOST_WORK:
        return (
            "The fit to the table was not checked, as that would be slow: see `residual_checks()`."
        )
    with warnings.catch_warnings(action="ignore"):  # SciPy's, on tests of very few readings
        table = checks(fitted)
    failed = table.index[~table["ok"]]
    if not len(failed):
        if fitted.model.widening > 1:
            return (
                "The model fits roughly: its residuals pass every check, but absent edges scatter."
            )
        return "The model fits: no node's residuals are autocorrelated or heavy-tailed."
    tails = table.loc[failed, "tails_p"] < table.loc[failed, "memory_p"]
    parts = {"autocorrelated": failed[~tails], "heavy-tailed": failed[tails]}
    found = "; ".join(f"{what} in {listed(nodes)}" for what, nodes in parts.items() if len(nodes))
    return f"The model fits only roughly. Its residuals are {found}."


def in_table_units(
    model: Model, series: Ints, times: Floats, mean: Floats, sd: Floats, prob: float = 0.9
) -> dict[str, Floats]:
    """The `mean`, `sd`, `lower` and `upper` (rows, P) of values that are normal once warped."""
    reach, depth = stats.norm.ppf(0.5 + prob / 2) * sd, relative_depth(model.data, series, times)
    ends = model.readings.inverse(np.array([mean - reach, mean + reach]))
    parts = zip(
        ("mean", "sd", "lower", "upper"), (*model.readings.moments(mean, sd), *ends), strict=True
    )
    return {name: depth * values for name, values in parts}


def _labels(data: Data, series: Ints, times: Floats) -> dict[str, Any]:
    return {"series": np.array(data.series_names)[series], "time": data.to_labels(times)}


def _wide(data: Data, values: Floats) -> pd.DataFrame:
    index = pd.MultiIndex.from_frame(pd.DataFrame(_labels(data, data.series, data.times)))
    return pd.DataFrame(values, index, list(data.nodes))


def _bands(
    fitted: Fitted, series: Ints, times: Floats, prob: float, noise: bool, seed: int
) -> pd.DataFrame:
    if not 0 < prob < 1:
        raise InputError(f"`prob` must be between 0 and 1, not {prob}.")
    data, count = fitted.model.data, len(fitted.model.data.nodes)
    paths = smooth(fitted, series, times, _DRAWS, noise, seed)
    bands = in_table_units(fitted.model, series, times, *paths, prob)
    table = pd.DataFrame(_labels(data, series.repeat(count), times.repeat(count)))
    nodes = np.tile(data.nodes, len(times))
    return table.assign(node=nodes, **{name: values.ravel() for name, values in bands.items()})
