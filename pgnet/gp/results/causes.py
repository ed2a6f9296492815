"""Tables of the causes other than edges that a result allows for."""

import numpy as np
import pandas as pd

from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.statement import Model
from pgnet.gp.model.terms import covariate_columns


def outliers(model: Model) -> pd.DataFrame:
    """One row for each reading that was set aside."""
    data, (rows, nodes) = model.data, model.readings.outliers.T
    return pd.DataFrame({
        "row": data.rows[rows],
        "series": np.array(data.series_names)[data.series[rows]],
        "time": data.to_labels(data.times[rows]),
        "node": np.array(data.nodes)[nodes],
        "reading": data.values[rows, nodes],
        "whole_row": model.readings.whole_rows(data)[rows],
    })  # fmt: skip


def baseline(model: Model) -> pd.DataFrame:
    """One row for each covariate, cycle or step, and each node."""
    data, terms = model.data, model.terms
    names = covariate_columns(data)[1]
    found = np.zeros((0, len(data.nodes))) if terms.coefficients is None else terms.coefficients
    slopes, waves, steps = np.split(found, [len(names), len(found) - len(terms.steps)])
    peaks = np.arctan2(waves[1::2], waves[::2]) / (2 * np.pi) % 1 * terms.periods[:, None]
    kinds = ["covariate"] * len(slopes) + ["cycle"] * len(peaks) + ["step"] * len(steps)
    labels = [*names, *(f"period {p:.4g}" for p in terms.periods), *terms.step_labels(data)]
    return pd.DataFrame({
        "kind": np.repeat(kinds, len(data.nodes)),
        "term": np.repeat(labels, len(data.nodes)),
        "node": np.tile(data.nodes, len(kinds)),
        "size": np.vstack([slopes, np.hypot(waves[::2], waves[1::2]), steps]).ravel(),
        "peak": np.vstack([np.nan * slopes, peaks, np.nan * steps]).ravel(),
    })  # fmt: skip


def drivers(fitted: Fitted) -> pd.DataFrame:
    """One row for each hidden driver and each node, the slowest driver first."""
    model, nodes = fitted.model, fitted.model.data.nodes
    drawn = np.zeros((1, 0, len(nodes)))
    memory = np.zeros(0)
    if model.hidden:
        drawn, typical = np.concatenate(fitted.aligned_drivers["drivers"]).mT, fitted.average
        memory = 1 / typical["driver_decay"] + (model.order - 1) / typical["driver_rate"]
    strengths = drawn / np.nanstd(model.adjusted.values, axis=0)
    return pd.DataFrame({
        "driver": np.arange(1, model.hidden + 1).repeat(len(nodes)),
        "node": np.tile(nodes, model.hidden),
        "loading": (drawn.mean(axis=0) / model.baseline.stretch).ravel(),
        "strength": strengths.mean(axis=0).ravel(),
        "strength_se": strengths.std(axis=0).ravel() if len(drawn) > 1 else np.nan,
        "memory": memory.repeat(len(nodes)),
    })  # fmt: skip
