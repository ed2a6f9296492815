"""A posterior as the DataTree that ArviZ takes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import xarray as xr

from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.likelihood import for_all_series
from pgnet.jit import Floats

_PREDICTED_CELLS = 10**7  # over all draws; larger tables get fewer draws
_SAMPLE = ("chain", "draw")


def parameters(fitted: Fitted) -> xr.Dataset:
    """The draws, with named coordinates."""
    settings = fitted.settings
    nodes, joint = list(settings.data.nodes), " -> " if settings.directed else " - "
    edges = [joint.join(nodes[end] for end in pair) for pair in settings.pairs]
    found: dict[str, tuple[tuple[str, ...], Floats]] = {}
    for name in ("weight", *("effect" if name == "effects" else name for name in fitted.draws)):
        value = fitted.of(name)
        if name in ("weight", "strength"):
            found[name] = ((*_SAMPLE, "edge"), value)
        elif name == "effect":
            found[name] = ((*_SAMPLE, "node", "input"), value)
        elif name == "shocks":
            found[name] = ((*_SAMPLE, "node", "other"), value)
        elif (value == value[..., :1]).all():  # the nodes share it
            found[name] = (_SAMPLE, value[..., 0])
        else:
            found[name] = ((*_SAMPLE, "node"), value)
    coords = dict(zip(_SAMPLE, map(np.arange, fitted.shape), strict=True))
    labels = {"node": nodes, "edge": edges} | ({"other": nodes} if "shocks" in found else {})
    labels |= {"input": list(settings.data.input_names)} if "effect" in found else {}
    return xr.Dataset(found, coords | labels)


def row_terms(fitted: Fitted) -> Floats:
    """(draws of all chains, rows): each row's log density, given the earlier ones of its series."""
    terms = [fitted.likelihood.innovations(for_all_series(values))[1] for values in fitted.each()]
    return fitted.settings.baseline.weight * np.array(terms)


def build(
    fitted: Fitted, prior: Fitted | None, statistics: Mapping[str, Floats], seed: int
) -> xr.DataTree:
    """Every group. Readings are those that the network sees, without their baseline."""
    data, rng = fitted.likelihood.data, np.random.default_rng(seed)
    posterior = parameters(fitted)
    if (fitted.draws["strength"] == 0).any():
        posterior["edge_count"] = (posterior["strength"] != 0).sum("edge")
    draws = {name: posterior[name] for name in _SAMPLE}
    cells = {"row": np.arange(len(data.times)), "node": list(data.nodes)}
    labels = {
        "time": data.to_labels(data.times),
        "series": np.array(data.series_names)[data.series],
    }
    groups = {
        "posterior": posterior,
        "sample_stats": xr.Dataset({n: (_SAMPLE, v) for n, v in statistics.items()}, draws),
        "observed_data": xr.Dataset({"y": (("row", "node"), data.values)}, cells),
        "constant_data": xr.Dataset(
            {n: ("row", v) for n, v in labels.items()}, {"row": cells["row"]}
        ),
        "posterior_predictive": _predicted(fitted, rng).assign_coords(cells),
        "log_likelihood": _log_likelihood(fitted).assign_coords(draws),
    }
    if prior is not None:
        groups["prior"] = parameters(prior)
        groups["prior_predictive"] = _predicted(prior, rng).assign_coords(cells)
    return xr.DataTree.from_dict(groups)


def _predicted(fitted: Fitted, rng: np.random.Generator) -> xr.Dataset:
    data, (chains, draws) = fitted.likelihood.data, fitted.shape
    count = min(draws, max(_PREDICTED_CELLS // (chains * data.values.size), 10))
    tables = []
    for values in fitted.each(count):
        white = np.where(data.seen, rng.standard_normal(data.values.shape), np.nan)
        fresh = fitted.likelihood.on(replace(data, values=white))
        tables.append(fresh.coloured(for_all_series(values)).data.values)
    cells = np.reshape(tables, (chains, count, *data.values.shape))
    coords = {"chain": np.arange(chains), "draw": np.linspace(0, draws - 1, count).astype(int)}
    return xr.Dataset({"y": ((*_SAMPLE, "row", "node"), cells)}, coords)


def _log_likelihood(fitted: Fitted) -> xr.Dataset:
    """One term for each series, which are independent; for a lone series, one for each row."""
    data, terms = fitted.likelihood.data, row_terms(fitted).reshape(*fitted.shape, -1)
    if len(data.series_names) == 1:
        rows = np.flatnonzero(data.seen.any(axis=1))
        note = {"terms": "each row given the earlier ones: compare models with pgnet.compare"}
        return xr.Dataset({"y": ((*_SAMPLE, "row"), terms[..., rows], note)}, {"row": rows})
    totals = np.add.reduceat(terms, np.flatnonzero(np.diff(data.series, prepend=-1)), axis=2)
    note = {"terms": "each whole series, so loo leaves one series out"}
    return xr.Dataset({"y": ((*_SAMPLE, "series"), totals, note)}, {"series": [*data.series_names]})
