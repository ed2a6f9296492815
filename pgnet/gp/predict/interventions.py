"""The mean response of a fitted network to inputs and knock-outs that it has not seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from pgnet.arrays import Flags, Floats
from pgnet.data import cells
from pgnet.errors import InputError
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.inputs import check_ranges, find_name, held_levels, interventions
from pgnet.gp.model.likelihood import Likelihood, for_all_series
from pgnet.gp.model.parameters import Values
from pgnet.gp.model.spectra import mass_matrix

_DRAWS = 50  # from each chain
# The most `Likelihood.work`, over all draws of the parameters, at which the series' average offset
# is drawn (three passes of the filter for each), and at which its mean is taken (one pass).
_WORK_TO_DRAW, _WORK_FOR_MEAN = 1000.0, 5000.0


def predict(
    fitted: Fitted, times: Any, inputs: Mapping[Any, Any], knockouts: Any, prob: float
) -> pd.DataFrame:
    """The median and a credible band of a usual series' mean path; see `Estimate.predict`."""
    model = fitted.model
    data, targets, baseline = model.data, model.targets, model.baseline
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
    held, readings = held_levels(data, targets), model.readings
    listed = [knockouts] if isinstance(knockouts, str) else knockouts
    chosen = np.zeros(len(held), bool)  # whether the caller gave a node's level
    for name in listed:
        at = data.nodes.index(find_name(name, data.nodes, "a node that was fitted"))
        out[:, at], chosen[at] = True, isinstance(listed, Mapping)
        held[at] = listed[name] if isinstance(listed, Mapping) else held[at]

    firsts = np.flatnonzero(data.opens)
    level = baseline.at(data.series[firsts], data.times[firsts]).mean(axis=0)  # of a usual series
    level += model.terms.at(data, data.series, data.times).mean(axis=0)
    if readings.warped:  # a level beyond the readings, such as 0, may have no logarithm
        curved = [warp.name != "none" for warp in readings.warps]
        inside = held.clip(np.nanmin(data.values, axis=0), np.nanmax(data.values, axis=0))
        held = readings.forward(np.where(curved, inside, held))
    held = (held - level) * baseline.stretch
    sets, rng, paths = list(fitted.each(_DRAWS)), np.random.default_rng(0), []
    shifted = "offset" in sets[0] and bool(data.input_names)
    work = fitted.likelihood.work * len(sets) if shifted else np.inf
    for values in sets:
        if work <= _WORK_FOR_MEAN:
            likelihood, drawn = fitted.likelihood, len(sets) > 1 and work <= _WORK_TO_DRAW
            shift = _average_offset(likelihood, values, rng if drawn else None)
            values["mean"] = values["mean"] + shift
            # In the filter, a knock-out of the table reads as its level plus the series' offset.
            known = (likelihood.data.seen & ~np.isnan(likelihood.drive.held)).any(axis=0)
            held = np.where(known & ~chosen, likelihood.held + shift, held)
        paths.append(_path(values, given, out, gain, held, times))
    shares = 0.5 - prob / 2, 0.5, 0.5 + prob / 2
    bands = readings.inverse(level + np.quantile(paths, shares, axis=0) / baseline.stretch)
    if len(paths) == 1:
        bands[::2] = np.nan
    lower, middle, upper = bands.reshape(3, -1)
    index = pd.MultiIndex.from_product([data.to_labels(times), data.nodes], names=["time", "node"])
    return pd.DataFrame({"median": middle, "lower": lower, "upper": upper}, index).reset_index()


def _average_offset(
    likelihood: Likelihood, values: Values, rng: np.random.Generator | None
) -> Floats:
    """(P,) a draw of the series' average offset given the readings; without `rng`, its mean.

    The offsets b have the mean offset^2 times each series' sum of Sigma^-1 (y - mu). A draw is one
    from their prior, plus that mean for y, less that for readings simulated with it (Matheron's
    rule). A series counts for the nodes that it has readings of.
    """
    data, given = likelihood.data, for_all_series(values)
    counted = np.logical_or.reduceat(data.seen, np.flatnonzero(data.opens))
    pull, prior = likelihood.pull(given, data.values), np.zeros(counted.shape)
    if rng is not None:
        prior = values["offset"] * rng.standard_normal(counted.shape) * counted
        white = rng.standard_normal(data.seen.shape)
        readings = likelihood.simulate(given._replace(offset=np.zeros((0, 0))), white)
        pull -= likelihood.pull(given, readings + prior[data.series])
    total: Floats = prior.sum(axis=0) + values["offset"] ** 2 * pull.sum(axis=0)
    return total / np.maximum(counted.sum(axis=0), 1)


def _path(
    values: Values, inputs: Floats, out: Flags, gain: Floats, held: Floats, times: Floats
) -> Floats:
    """(times, P) the mean path from rest, with no noise.

    Over each gap, the nodes `out` stay at the readings `held`, and inhibitors leave the share
    `gain` of a node's effects. No covariance is needed, so it suits networks too large to filter.
    """
    size, last = len(held), None
    effects = inputs @ values.get("effects", np.zeros((size, 0))).T
    path, held = np.zeros((len(times), size)), (held - values["mean"]) / values["scale"]
    for at, gap in enumerate(np.diff(times)):
        drift = np.zeros((size + 1, size + 1))
        coupling = values["coupling"] * gain[at] * ~out[at, :, None]
        drift[:size, :size] = coupling - np.diag(values["decay"])
        drift[:size, size] = effects[at]
        drift[:size][out[at]] = 0.0
        if "delay" in values:
            mass = mass_matrix(values | {"coupling": coupling})
            drift[:size] = np.linalg.solve(mass, drift[:size])
        if last is None or not np.array_equal(last[0], gap * drift):
            last = gap * drift, linalg.expm(gap * drift)[:size]
        path[at + 1] = last[1] @ np.append(np.where(out[at], held, path[at]), 1.0)
    return values["mean"] + values["scale"] * path
