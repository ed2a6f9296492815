"""From an engine's draws to the tables of a result, in the table's own names and units."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pgnet.arrays import Floats
from pgnet.gp.engines.draws import Draws
from pgnet.gp.model import priors
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.parameters import NODE_PARAMETERS, ParameterSpace, reverse_pairs
from pgnet.gp.model.statement import Model

type Quantities = dict[str, Floats]

MOST_NODES_IN_FULL = 150  # for tables of shocks, draws from the prior, and a sample's likelihood
_INTERVAL = (0.05, 0.95)
_CLEAR_SHOCK = 0.05  # a partial correlation that counts as one
_SHOCK_DRAWS = 1000
_STEP, _AXES_AT_ONCE = 1e-7, 200  # for the delta method; the step is in standard errors


def describe(found: Draws, with_errors: bool = True) -> dict[str, Any]:
    """The fields that every `Estimate` has, but for its method."""
    model, fitted = found.space.model, Fitted.at(found.space, found.theta)
    drawn, sampled = _quantities(fitted, found.theta), fitted.shape != (1, 1)
    means = {name: values.mean(axis=0) for name, values in drawn.items()}
    errors = {name: values.std(axis=0) for name, values in drawn.items()}
    if found.axes is not None:
        errors = _delta_method(found.space, found.theta[0, 0], found.axes, means)

    links = {"weight": means["weight"], "probability": found.probability}
    if sampled:
        lower, upper = np.quantile(drawn["weight"], _INTERVAL, axis=0)
        links |= {"weight_lower": lower, "weight_upper": upper}
    links |= _columns(means, errors, ("weight", "strength"), with_errors)
    links |= {} if found.errors is None else {"probability_se": found.errors}
    links["log_odds"] = found.log_odds
    nodes, count = pd.Index(model.data.nodes, name="node"), len(model.pairs)
    pairs = _listed(links, slice(count), nodes.rename("source"), nodes, model.pairs)
    if model.directed:
        pairs["gain"] = found.theta[..., :count].mean(axis=(0, 1), dtype=float)
        pairs["either"] = _either(model, found.probability[:count], found.both_ways)
    names = pd.Index(model.data.input_names, name="input")
    inputs = _listed(links, slice(count, None), names, nodes, model.input_links)

    shown = [name for name in NODE_PARAMETERS if name != "mean" or not model.has_baseline]
    in_full = len(nodes) <= MOST_NODES_IN_FULL or not sampled
    loglik = model.likelihood.value_at(fitted.typical) if in_full else np.nan
    shocks = pd.DataFrame(fitted.average["shocks"], nodes, nodes) if model.factors else None
    return {
        "loglik": model.baseline.weight * loglik,
        "problem": found.problem,
        "directed": model.directed,
        "parameters": pd.DataFrame(_columns(means, errors, shown, with_errors), nodes),
        "shocks": shocks,
        "_fitted": fitted,
        "_pairs": pairs,
        "_inputs": inputs if len(names) else None,
        "_shock_edges": _shock_edges(nodes, drawn, errors) if "partial" in drawn else None,
    }


def _quantities(fitted: Fitted, theta: Floats) -> Quantities:
    """All that the tables report, for each of the draws of all chains: each (draws, ...)."""
    model, nodes = fitted.model, len(fitted.model.data.nodes)
    found = {name: fitted.of(name) * np.ones(nodes) for name in NODE_PARAMETERS}
    found |= {name: fitted.of(name) for name in ("weight", "strength")}
    if len(model.input_links):
        given, node = model.input_links.T
        effects = fitted.effects_in_table_units()[..., node, given]
        lasting = priors.EFFECT_UNIT * theta[..., len(model.pairs) :][..., : len(node)]
        found["weight"] = np.concatenate([found["weight"], effects], axis=-1)
        found["strength"] = np.concatenate([found["strength"], lasting], axis=-1)
    found = {name: np.concatenate(values) for name, values in found.items()}
    if model.factors and nodes <= MOST_NODES_IN_FULL:
        shocks = np.array([v["shocks"] for v in fitted.each(_SHOCK_DRAWS // fitted.shape[0])])
        precision, (one, other) = np.linalg.inv(shocks), np.triu_indices(nodes, 1)
        sizes = np.sqrt(precision[:, one, one] * precision[:, other, other])
        found["correlation"] = shocks[:, one, other]
        found["partial"] = -precision[:, one, other] / sizes
    return found


def _delta_method(space: ParameterSpace, theta: Floats, axes: Floats, at: Quantities) -> Quantities:
    """The standard errors of the quantities `at` theta, whose covariance is axes^T axes."""
    variances = {name: np.zeros(len(value)) for name, value in at.items()}
    if not np.isfinite(axes).all():
        return {name: variance + np.nan for name, variance in variances.items()}
    for some in itertools.batched(axes, _AXES_AT_ONCE):
        moved = theta + _STEP * np.array([some])
        for name, values in _quantities(Fitted.at(space, moved), moved).items():
            variances[name] += (((values - at[name]) / _STEP) ** 2).sum(axis=0)
    return {name: np.sqrt(variance) for name, variance in variances.items()}


def _columns(means: Quantities, errors: Quantities, names: Any, with_errors: bool) -> Quantities:
    """Each of the `names`, followed by its standard error as `<name>_se`."""
    parts = {"": means, "_se": errors} if with_errors else {"": means}
    return {name + ending: part[name] for name in names for ending, part in parts.items()}


def _listed(links: Quantities, rows: slice, sources: Any, nodes: Any, ends: Any) -> pd.DataFrame:
    """Some `rows` of the links' columns, indexed by the names of their `ends` (n, 2)."""
    names = [sources.name, "target"]
    index = pd.MultiIndex([sources, nodes], ends.T, names=names, verify_integrity=False)
    return pd.DataFrame({name: column[rows] for name, column in links.items()}, index)


def _either(model: Model, probability: Floats, both_ways: Floats) -> Floats:
    """(edges,) the probability of an arrow in at least one of the two directions."""
    back = reverse_pairs(model.pairs)
    reverse = probability[back] * (back >= 0)
    return (probability + reverse - both_ways).clip(np.maximum(probability, reverse), 1)


def _shock_edges(nodes: pd.Index, drawn: Quantities, errors: Quantities) -> pd.DataFrame:
    """Each pair's partial correlation of shocks, and the probability that it is clear."""
    (one, other), weight = np.triu_indices(len(nodes), 1), drawn["partial"].mean(axis=0)
    probability = (drawn["partial"] * np.sign(weight) > _CLEAR_SHOCK).mean(axis=0)
    if len(drawn["partial"]) == 1:
        with np.errstate(divide="ignore"):
            probability = special.ndtr((abs(weight) - _CLEAR_SHOCK) / errors["partial"])
    ends = {"source": nodes[one].astype("str"), "target": nodes[other].astype("str")}
    sizes = {"weight": weight, "probability": probability}
    return pd.DataFrame(ends | sizes | {"strength": drawn["correlation"].mean(axis=0)})
