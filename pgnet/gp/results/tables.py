"""The tables that every fit, search and sample of a fixed network hands to its result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgnet.gp.model.fitted import Fitted
from pgnet.jit import Floats

_NAMES = ("rate", "decay", "mean", "scale", "noise")
_INTERVAL = (0.05, 0.95)


def describe(
    fitted: Fitted,
    values: Mapping[str, Floats],
    errors: Mapping[str, Floats],
    links: Mapping[str, Floats],
) -> dict[str, Any]:
    """The fields of an `Estimate`. `links` has the columns for the pairs, then for the pushes."""
    settings = fitted.settings
    data, columns = settings.data, {}
    for name in _NAMES:
        if name != "mean" or settings.baseline.rest is data:
            columns[name] = values[name]
            columns |= {f"{name}_se": errors[name]} if errors else {}
    table = np.column_stack([column * np.ones(len(data.nodes)) for column in columns.values()])
    names, count = pd.Index(data.nodes, name="node"), len(settings.pairs)

    def listed(sources: Any, label: str, ends: Any, rows: slice) -> pd.DataFrame:
        index = pd.MultiIndex(
            [sources, names], ends.T, names=[label, "target"], verify_integrity=False
        )
        return pd.DataFrame({name: column[rows] for name, column in links.items()}, index)

    inputs = listed(data.input_names, "input", settings.pushes, slice(count, None))
    for name in inputs.filter(like="weight"):
        inputs[name] /= settings.baseline.stretch[settings.pushes[:, 1]]
    return {
        "directed": settings.directed,
        "time_unit": data.time_unit,
        "parameters": pd.DataFrame(table, names, list(columns)),
        "shocks": pd.DataFrame(values["shocks"], names, names) if "shocks" in values else None,
        "adjustments": settings.adjustments,
        "_fitted": fitted,
        "_pairs": listed(names, "source", settings.pairs, slice(count)),
        "_inputs": inputs if data.input_names else None,
    }


def describe_draws(
    fitted: Fitted, weights: Floats, strengths: Floats, probability: Floats, **more: Floats
) -> dict[str, Any]:
    """`describe` with means and deviations, from the links' draws (chain, draw, links)."""
    lower, upper = np.quantile(weights, _INTERVAL, axis=(0, 1))
    links = {
        "weight": weights.mean(axis=(0, 1)),
        "probability": probability,
        "weight_lower": lower,
        "weight_upper": upper,
        "weight_se": weights.std(axis=(0, 1)),
        "strength": strengths.mean(axis=(0, 1)),
        "strength_se": strengths.std(axis=(0, 1)),
    }
    names = [*_NAMES, *fitted.draws.keys() & {"shocks"}]
    values = {name: fitted.of(name).mean(axis=(0, 1)) for name in names}
    errors = {name: fitted.of(name).std(axis=(0, 1)) for name in _NAMES}
    return describe(fitted, values, errors, links | more)
