"""Settle what the user left open, without letting a baseline take what the inputs explain."""

from dataclasses import replace

import numpy as np

from pgnet.data.container import Data
from pgnet.gp.choices import decide
from pgnet.gp.inputs import Response
from pgnet.gp.settings import Settings
from pgnet.gp.space import gaps_between_readings

_ASKED = 12  # nodes, spread over the table
_SHARED = 0.15  # of the variance, from which a course that inputs do not explain is taken out
_PACES = (2.0, 0.5, 0.125)  # of the responses that are tried, for a median gap


def prepare(settings: Settings) -> tuple[Settings, Data, np.ndarray]:
    """The settings with every choice made, the readings without their baseline, and that (N, P)."""
    data = settings.data
    shocks = settings.shocks is not False
    settings = replace(
        settings, order=min(settings.order, 2), open_order=False, shocks=shocks, normalised=False
    )
    response = _rough_response(data)
    rest = replace(settings, data=replace(data, values=data.values - response))
    asked = np.isin(range(len(data.nodes)), np.linspace(0, len(data.nodes) - 1, _ASKED).round())
    chosen = decide(replace(rest.keep_nodes(asked), directed=False, shocks=False))
    if data.input_names and settings.shared_response is None and chosen.shared_response:
        # The rough response leaves a trace in all series, which the network itself will explain.
        without = replace(chosen, shared_response=False, drift=0)
        before, after = (
            np.nanvar(s.baseline.rest.values, 0)
            for s in (without, replace(without, shared_response=True))
        )
        if np.mean((before - after) / np.nanvar(data.values[:, asked], 0)) < _SHARED:
            chosen = replace(chosen, shared_response=False)
    made = {name: getattr(chosen, name) for name in ("offsets", "shared_response", "drift", "long")}
    settings, baseline = replace(settings, **made), replace(rest, **made).baseline
    data = replace(data, values=baseline.rest.values + response)
    if settings.shared_response:  # what is left of the last series only mirrors the others
        kept = data.series < data.series[-1]
        data = replace(data.keep_rows(kept), series_names=data.series_names[:-1])
    return settings, data, baseline.at(data.series, data.times)


def _rough_response(data: Data) -> np.ndarray:
    """(N, P) each node's regression on the inputs, as nodes of a few paces would follow them."""
    count = len(data.input_names)
    fitted = np.zeros(data.values.shape)
    if count:
        gap, unit = np.median(gaps_between_readings(data)), np.eye(count)
        paces = _PACES if 2 * len(_PACES) * count < len(data.times) else _PACES[1:2]
        basis = np.hstack([Response(data, unit * pace / gap, unit).path for pace in paces])
        design = np.column_stack(
            [basis / np.maximum(abs(basis).max(axis=0), 1e-300), np.ones(len(basis))]
        )
        for at, (column, seen) in enumerate(zip(data.values.T, data.seen.T, strict=True)):
            # A ridge, so that something is left of a node with few readings.
            gram = design[seen].T @ design[seen] + np.diag(
                np.append(np.full(basis.shape[1], 0.01), 0)
            )
            fitted[:, at] = (
                design[:, :-1] @ np.linalg.solve(gram, design[seen].T @ column[seen])[:-1]
            )
    return fitted
