"""A posterior as the DataTree that ArviZ takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_base import from_dict

from pgnet.arrays import Floats
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.parameters import NODE_PARAMETERS
from pgnet.gp.results.tables import MOST_NODES_IN_FULL

_MOST_CELLS = 10**7  # of predicted readings over all draws; larger tables get fewer draws
_TABLE = ["row", "node"]


def build(
    fitted: Fitted, prior: Fitted | None, statistics: Mapping[str, Floats], seed: int
) -> xr.DataTree:
    """The DataTree with all its groups. Readings are as the network sees them."""
    data, rng, model = fitted.likelihood.data, np.random.default_rng(seed), fitted.model
    nodes, edges, times = list(data.nodes), model.edge_names, data.to_labels(data.times)
    coords: dict[str, Any] = {"node": nodes, "other": nodes, "edge": edges}
    coords["input"] = list(data.input_names)
    posterior = _parameters(fitted)
    if (posterior["strength"] == 0).any():
        posterior["edge_count"] = (posterior["strength"] != 0).sum(axis=-1)
    dims = {name: ["node"] for name, value in posterior.items() if value.ndim == 3}
    dims |= {"weight": ["edge"], "strength": ["edge"], "time": ["row"], "series": ["row"]}
    dims |= {"effect": ["node", "input"], "shocks": ["node", "other"], "y": _TABLE}
    dims |= {"drivers": ["node", "driver"], "driver_decay": ["driver"]}
    coords |= {"driver": list(range(1, model.hidden + 1))} if model.hidden else {}
    zone = getattr(times, "tz", None)  # netCDF has none, so such dates are given in UTC
    labels = {"time": np.asarray(times.tz_convert(None) if zone else times)}
    groups = {
        "posterior": posterior,
        "sample_stats": dict(statistics),
        "observed_data": {"y": data.values},
        "constant_data": labels | {"series": np.array(data.series_names)[data.series]},
    }
    groups |= {"prior": _parameters(prior)} if prior else {}
    tree = from_dict(groups, coords=coords, dims=dims)
    if zone:
        tree["constant_data"]["time"].attrs["note"] = f"in UTC; the table's zone is {zone}"
    tree["posterior_predictive"], tree["log_likelihood"] = _predicted(fitted, rng), _terms(fitted)
    if prior:
        tree["prior_predictive"] = _predicted(prior, rng)
    for group in tree.children.values():
        group.attrs.pop("created_at", None)  # the same result gives the same tree
    return tree


def _parameters(fitted: Fitted) -> dict[str, Floats]:
    """The draws that users know by name. One that all nodes share has no axis of nodes."""
    found = {name: fitted.of(name) for name in ("weight", "strength")}
    for name in [name for name in fitted.draws if name in (*NODE_PARAMETERS, "delay")]:
        value = fitted.of(name)
        found[name] = value[..., 0] if (value == value[..., :1]).all() else value
    if "start_mean" in fitted.draws:
        found["start_level"] = fitted.of("mean") + fitted.of("scale") * fitted.of("start_mean")
        found["start_spread"] = fitted.of("scale") * fitted.of("start_sd")
    if "effects" in fitted.draws:
        found["effect"] = fitted.effects_in_table_units()
    if fitted.model.hidden:
        found |= {name: fitted.aligned_drivers[name] for name in ("drivers", "driver_decay")}
    if fitted.model.shocks and len(fitted.model.data.nodes) <= MOST_NODES_IN_FULL:
        shocks = np.array([values["shocks"] for values in fitted.each()])
        found["shocks"] = shocks.reshape(fitted.shape + shocks.shape[1:])
    return found


def _predicted(fitted: Fitted, rng: np.random.Generator) -> xr.Dataset:
    """Tables drawn from the model, with readings in the cells that the data have."""
    data, (chains, draws) = fitted.likelihood.data, fitted.shape
    count = min(draws, max(_MOST_CELLS // (chains * data.values.size), 10))
    sets = map(for_all_series, fitted.each(count))
    tables = [fitted.likelihood.simulate(one, rng.standard_normal(data.seen.shape)) for one in sets]
    coords = {"chain": range(chains), "draw": np.linspace(0, draws - 1, count).astype(int)}
    coords |= {"row": range(len(data.times)), "node": list(data.nodes)}
    cells = np.reshape(tables, (chains, count, *data.values.shape))
    return xr.DataArray(cells, coords).to_dataset(name="y")


def _terms(fitted: Fitted) -> xr.Dataset:
    """The log-likelihood of each series, which are independent; for a lone series, of each row."""
    data, terms = fitted.likelihood.data, fitted.row_terms().reshape(*fitted.shape, -1)
    if len(data.series_names) == 1:
        labels = pd.Index(np.flatnonzero(data.seen.any(axis=1)), name="row")
        terms = terms[..., labels]
        note = "each row given the earlier ones: compare models with pgnet.compare"
    else:
        labels = pd.Index(data.series_names, object, name="series")
        terms = np.add.reduceat(terms, np.flatnonzero(data.opens), axis=2)
        note = "each whole series, so loo leaves one series out"
    coords = {"chain": range(fitted.shape[0]), "draw": range(fitted.shape[1]), labels.name: labels}
    return xr.DataArray(terms, coords, attrs={"terms": note}).to_dataset(name="y")
