"""From the kernel's draws to a result in the model's own terms and the table's units."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from pgnet.data.container import Data
from pgnet.gp.fit import describe
from pgnet.gp.fitted import Fitted
from pgnet.gp.paths.chain import Draw
from pgnet.gp.paths.grid import Units, held_levels
from pgnet.gp.paths.kernel import state as k
from pgnet.gp.paths.kernel.state import Grid
from pgnet.gp.sampling.plan import Plan
from pgnet.gp.settings import FLAT, Settings
from pgnet.jit import Floats
from pgnet.results.regulation import Regulation

_MOST_SHOCKED = 150  # nodes, for which each draw's covariance is kept
_CLEAR = 0.05  # a partial correlation that counts as one
_TOO_FEW = 0.25  # the share of the expected edges that are likelier than not


class Found(NamedTuple):
    """What the chains gave."""

    draws: list[list[Draw]]
    probability: Floats  # (P, sources + inputs)
    error: Floats
    problem: str | None
    paths: Floats  # (some draws, N, P)
    baseline: Floats  # (N, P) what was taken out of the readings


def report(
    settings: Settings, data: Data, grid: Grid, found: Found, plan: Plan, directed: bool
) -> Regulation:
    """`data` are the readings that the chains saw."""
    units, sources = Units.of(data), len(grid.sources)
    stacked = (np.array([[draw[at] for draw in chain] for chain in found.draws]) for at in range(3))
    weights, own, centres = stacked
    decay, drive = np.exp(own[..., k.DECAY]), np.exp(own[..., k.DRIVE])
    rate = np.exp(own[..., k.RATE]) if grid.smooth else np.ones_like(decay)
    density = 2 * decay * (1 + grid.smooth * decay / rate) * drive**2
    memory = 1 + grid.smooth * np.exp(centres[..., k.DECAY] - centres[..., k.RATE])
    loadings = weights[..., sources + grid.inputs : -1] * np.sqrt(memory)[..., None, None]
    total = density + (loadings**2).sum(axis=-1)
    unit = np.sqrt(total / (4 * rate if grid.smooth else 2))  # of the model's x, in the kernel's

    source, target = settings.pairs.T
    column = np.searchsorted(grid.sources, source)
    gains = weights[..., target, column] / decay[..., target]
    draws = {
        "strength": gains
        * (unit / np.sqrt(decay))[..., source]
        / (unit / np.sqrt(decay))[..., target],
        "rate": rate / units.time,
        "decay": decay / units.time,
        "mean": units.centre + units.spread * _levels(grid, weights, decay),
        "scale": units.spread * unit,
        "noise": units.spread * np.exp(own[..., k.NOISE]),
    }
    if grid.shocks and len(data.nodes) <= _MOST_SHOCKED:
        loadings /= np.sqrt(total)[..., None]
        draws["shocks"] = np.where(np.eye(len(data.nodes)), 1.0, loadings @ loadings.mT)
    fitted = Fitted(settings, draws, {"offset": FLAT * units.spread} if grid.offsets else {})

    pairs = _columns(fitted.of("weight"), found, target, column)
    strengths = draws["strength"]
    pairs |= {
        "strength": strengths.mean((0, 1)),
        "strength_se": strengths.std((0, 1)),
        "gain": gains.mean((0, 1)),
    }
    pairs["either"] = _either(settings.pairs, gains != 0, pairs["probability"])
    values, errors = (
        {n: f(v, axis=(0, 1)) for n, v in draws.items() if n != "strength"}
        for f in (np.mean, np.std)
    )
    fields = describe(fitted, values, errors, pairs)
    if not directed:
        fields |= {"directed": False, "_pairs": _merged(fields["_pairs"], settings.pairs)}

    pushes = weights[..., sources : sources + grid.inputs]
    effects = pushes * units.spread[:, None] / (units.time * units.inputs)
    paths = np.full((2, *settings.data.values.shape), np.nan)
    paths[0, : len(data.times)] = (
        found.baseline + units.centre + units.spread * found.paths.mean(axis=0)
    )
    paths[1, : len(data.times)] = units.spread * found.paths.std(axis=0)
    plain = not data.input_names and len(data.nodes) <= _MOST_SHOCKED
    return Regulation(
        "paths",
        settings.baseline.weight * fitted.likelihood.value_at(fitted.centre()) if plain else np.nan,
        found.problem,
        **fields,
        remarks=_remarks(found, sources),
        _plan=plan._replace(method="paths", belief=None),
        _statistics={},
        _prior=None,
        _effects=effects,
        _paths=paths,
        _held=held_levels(data, settings),
        _inputs=_input_table(data, effects, pushes / decay[..., None], found, sources),
        _shocks=_shock_table(data, draws.get("shocks")),
    )


def _levels(grid: Grid, weights: Floats, decay: Floats) -> Floats:
    """Where the nodes settle without inputs. The sources' levels set all others."""
    coupling, constant = weights[..., : len(grid.sources)], weights[..., -1:]
    stiffness = (
        decay[..., grid.sources, None] * np.eye(len(grid.sources)) - coupling[..., grid.sources, :]
    )
    return (constant + coupling @ np.linalg.solve(stiffness, constant[..., grid.sources, :]))[
        ..., 0
    ] / decay


def _columns(weights: Floats, found: Found, *cells: Any) -> dict[str, Floats]:
    lower, upper = np.quantile(weights, (0.05, 0.95), axis=(0, 1))
    probability = found.probability[cells].clip(0, 1)
    return {
        "weight": weights.mean(axis=(0, 1)),
        "probability": probability,
        "weight_lower": lower,
        "weight_upper": upper,
        "weight_se": weights.std(axis=(0, 1)),
        "probability_se": found.error[cells],
        "log_odds": special.logit(probability),
    }


def _reverses(pairs: Any) -> Any:
    """Each pair's reverse among the pairs, or -1."""
    return pd.MultiIndex.from_arrays(pairs.T).get_indexer(pd.MultiIndex.from_arrays(pairs.T[::-1]))


def _either(pairs: Any, on: Any, probability: Floats) -> Floats:
    back = _reverses(pairs)
    other, both = (
        probability[back] * (back >= 0),
        (on & on[..., back]).mean(axis=(0, 1)) * (back >= 0),
    )
    return (probability + other - both).clip(np.maximum(probability, other), 1)


def _merged(table: pd.DataFrame, pairs: Any) -> pd.DataFrame:
    """One row a pair: the mean of its two weights, and the probability of an arrow either way."""
    forward = pairs[:, 0] < pairs[:, 1]
    means = (table + table.iloc[_reverses(pairs)].to_numpy())[forward] / 2
    merged = means[["weight", "strength"]].assign(probability=means["either"])
    return merged.assign(log_odds=special.logit(means["either"]))


def _input_table(
    data: Data, effects: Floats, gains: Floats, found: Found, sources: int
) -> pd.DataFrame:
    given, node = np.indices((len(data.input_names), len(data.nodes))).reshape(2, -1)
    names = {
        "input": pd.array(data.input_names, "str")[given],
        "target": pd.array(data.nodes, "str")[node],
    }
    columns = _columns(effects[..., node, given], found, node, sources + given)
    return pd.DataFrame(names | columns | {"strength": gains[..., node, given].mean(axis=(0, 1))})


def _shock_table(data: Data, shocks: Floats | None) -> pd.DataFrame | None:
    if shocks is None:
        return None
    one, other = np.triu_indices(len(data.nodes), 1)

    def correlations(matrix: Floats) -> Floats:
        return matrix[..., one, other] / np.sqrt(matrix[..., one, one] * matrix[..., other, other])

    partial, names = -correlations(np.linalg.inv(shocks)), pd.array(data.nodes, "str")
    weight = partial.mean(axis=(0, 1))
    probability = (partial * np.sign(weight) > _CLEAR).mean(axis=(0, 1))
    columns = {
        "source": names[one],
        "target": names[other],
        "weight": weight,
        "probability": probability,
    }
    return pd.DataFrame(columns | {"strength": correlations(shocks).mean(axis=(0, 1))})


def _remarks(found: Found, sources: int) -> tuple[str, ...]:
    remarks, edges = [], found.probability[:, :sources]
    if edges.sum() >= 2 and edges[edges >= 0.5].sum() < _TOO_FEW * edges.sum():
        remarks.append(
            "The data are too few to decide, so a low probability does not rule an arrow out."
        )
    if count := int((found.error > 0.05).sum()):
        remarks.append(
            f"The chains differ on {count:,} probabilities by more than 0.05, and by up to "
            f"{found.error.max():.2f}: see `probability_se`."
        )
    return tuple(remarks)
