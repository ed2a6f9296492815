"""The mean response of a fitted network to inputs and knock-outs that it has not seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from pgnet.data import cells
from pgnet.errors import InputError
from pgnet.gp.fitted import Fitted
from pgnet.gp.inputs import check_ranges, find_name, interventions
from pgnet.jit import Floats

_DRAWS = 50  # from each chain


def predict(
    fitted: Fitted,
    effects: Floats,
    held: Floats,
    times: Any,
    inputs: Mapping[Any, Any],
    knockouts: Any,
    prob: float,
) -> pd.DataFrame:
    """See `Regulation.predict`. `effects` and `held` are in the data's units."""
    data, targets = fitted.settings.data, fitted.settings.targets
    times = data.to_numbers(times)
    if (np.diff(times) <= 0).any() or not 0 < prob < 1:
        raise InputError("`times` must rise, and `prob` must lie between 0 and 1.")
    given = np.zeros((len(times), len(data.input_names)))
    for name, values in inputs.items():
        column = pd.Series(
            np.atleast_1d(values), name=find_name(name, data.input_names, "an input")
        )
        if len(column) not in (1, len(times)) or column.isna().any():
            raise InputError(f"Input {name!r} needs one number, or one for each of the times.")
        given[:, data.input_names.index(column.name)] = cells.numbers(column, ".")
    check_ranges(given, data.input_names, targets)
    (out, gain), held = interventions(given, data.input_names, data.nodes, targets), held.copy()
    listed = [knockouts] if isinstance(knockouts, str) else knockouts
    for name in listed:
        at = data.nodes.index(find_name(name, data.nodes, "a node that was fitted"))
        out[:, at], held[at] = True, listed[name] if isinstance(listed, Mapping) else held[at]

    picked = np.linspace(0, fitted.shape[1] - 1, min(_DRAWS, fitted.shape[1])).astype(int)
    pushes = np.concatenate(effects[:, picked])
    paths = [
        _path(values, given @ push.T, out, gain, held, times)
        for values, push in zip(fitted.each(_DRAWS), pushes, strict=True)
    ]
    lower, middle, upper = np.quantile(
        paths, (0.5 - prob / 2, 0.5, 0.5 + prob / 2), axis=0
    ).reshape(3, -1)
    index = pd.MultiIndex.from_product([data.to_labels(times), data.nodes], names=["time", "node"])
    return pd.DataFrame({"median": middle, "lower": lower, "upper": upper}, index).reset_index()


def _path(
    values: Mapping[str, Floats], drive: Floats, out: Any, gain: Floats, held: Floats, times: Floats
) -> Floats:
    """(times, P) in the data's units, from rest."""
    mean, scale, size = values["mean"], values["scale"], len(held)
    coupling, path, last = (
        values["coupling"] * scale[:, None] / scale,
        np.zeros((len(times), size)),
        None,
    )
    for at, gap in enumerate(np.diff(times)):
        drift = np.zeros((size + 1, size + 1))
        drift[:size] = np.column_stack([coupling * gain[at] - np.diag(values["decay"]), drive[at]])
        drift[:size][out[at]] = 0.0
        if last is None or not np.array_equal(last[0], gap * drift):
            last = gap * drift, linalg.expm(gap * drift)[:size]
        path[at + 1] = last[1] @ np.append(np.where(out[at], held - mean, path[at]), 1.0)
    return mean + path
