"""The mean response of a fitted network to inputs and knock-outs that it has not seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from pgnet.data import cells
from pgnet.errors import InputError
from pgnet.gp.model.fitted import Fitted, Values
from pgnet.gp.model.inputs import check_ranges, find_name, held_levels, interventions
from pgnet.jit import Flags, Floats

_DRAWS = 50  # from each chain


def predict(
    fitted: Fitted, times: Any, inputs: Mapping[Any, Any], knockouts: Any, prob: float
) -> pd.DataFrame:
    """See `Estimate.predict`."""
    data, targets, baseline = (
        fitted.settings.data,
        fitted.settings.targets,
        fitted.settings.baseline,
    )
    times = data.to_numbers(times)
    if (np.diff(times) <= 0).any() or not 0 < prob < 1:
        raise InputError("`times` must rise, and `prob` must lie between 0 and 1.")
    given = np.zeros((len(times), len(data.input_names)))
    for name, values in inputs.items():
        name = find_name(name, data.input_names, "an input")
        column = pd.Series(np.atleast_1d(values), name=name)
        if len(column) not in (1, len(times)) or column.isna().any():
            raise InputError(f"Input {name!r} needs one number, or one for each of the times.")
        given[:, data.input_names.index(name)] = cells.numbers(column, ".")
    check_ranges(given, data.input_names, targets)
    out, gain = interventions(given, data.input_names, data.nodes, targets)
    held = held_levels(data, targets)
    listed = [knockouts] if isinstance(knockouts, str) else knockouts
    for name in listed:
        at = data.nodes.index(find_name(name, data.nodes, "a node that was fitted"))
        out[:, at], held[at] = True, listed[name] if isinstance(listed, Mapping) else held[at]

    firsts = np.flatnonzero(np.diff(data.series, prepend=-1))
    level = baseline.at(data.series[firsts], data.times[firsts]).mean(axis=0)  # of a usual series
    held = (held - level) * baseline.stretch
    paths = [_path(values, given, out, gain, held, times) for values in fitted.each(_DRAWS)]
    shares = 0.5 - prob / 2, 0.5, 0.5 + prob / 2
    bands = level + np.quantile(paths, shares, axis=0) / baseline.stretch
    if len(paths) == 1:
        bands[::2] = np.nan
    lower, middle, upper = bands.reshape(3, -1)
    index = pd.MultiIndex.from_product([data.to_labels(times), data.nodes], names=["time", "node"])
    return pd.DataFrame({"median": middle, "lower": lower, "upper": upper}, index).reset_index()


def _path(
    values: Values, inputs: Floats, out: Flags, gain: Floats, held: Floats, times: Floats
) -> Floats:
    """(times, P) from rest. It needs no covariance, so it suits networks too large to filter."""
    size, last = len(held), None
    pushes = inputs @ values.get("effects", np.zeros((size, 0))).T
    path, held = np.zeros((len(times), size)), (held - values["mean"]) / values["scale"]
    for at, gap in enumerate(np.diff(times)):
        drift = np.zeros((size + 1, size + 1))
        drift[:size, :size] = values["coupling"] * gain[at] - np.diag(values["decay"])
        drift[:size, size] = pushes[at]
        drift[:size][out[at]] = 0.0
        if last is None or not np.array_equal(last[0], gap * drift):
            last = gap * drift, linalg.expm(gap * drift)[:size]
        path[at + 1] = last[1] @ np.append(np.where(out[at], held, path[at]), 1.0)
    return values["mean"] + values["scale"] * path
