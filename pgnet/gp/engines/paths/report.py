"""From the kernel's draws to a result in the model's own terms and the table's units."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from pgnet.data.container import Data
from pgnet.gp.engines.choice import Plan
from pgnet.gp.engines.paths import grid as grids
from pgnet.gp.engines.paths.chain import Draw
from pgnet.gp.engines.paths.grid import Units
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.state import Grid
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.statement import FLAT, Settings
from pgnet.gp.results.regulation import Regulation
from pgnet.gp.results.tables import describe_draws
from pgnet.jit import Floats

_MOST_SHOCKED = 150  # nodes, for which each draw's covariance is kept
_CLEAR = 0.05  # a partial correlation that counts as one
_DELAYED = 0.1  # of a step, from which a delay is reported
_TOO_FEW = 0.25  # the share of the expected edges that are likelier than not


class Found(NamedTuple):
    """What the chains gave."""

    draws: list[list[Draw]]
    probability: Floats  # (P, sources + inputs)
    error: Floats
    problem: str | None
    paths: Floats  # (some draws, N, P)


def report(
    settings: Settings, data: Data, grid: Grid, found: Found, plan: Plan, directed: bool
) -> Regulation:
    """`data` are the readings that the chains saw."""
    units, cells, count = Units.of(data), grids.cells(settings), len(settings.pairs)
    kept = Draw(*(np.array([[d[at] for d in chain] for chain in found.draws]) for at in range(4)))
    gains = kept.weights[..., *cells] / np.exp(kept.own[..., cells[0], k.DECAY])
    fitted, (given, node) = (
        _fitted(settings, units, grid, kept, gains[..., :count]),
        settings.pushes.T,
    )
    pushes = kept.weights[..., *cells][..., count:] * units.spread[node] / units.inputs[given]
    weights = np.concatenate([fitted.of("weight"), pushes / units.time], axis=-1)
    strengths = np.concatenate([fitted.of("strength"), gains[..., count:]], axis=-1)
    probability = found.probability[cells].clip(0, 1)
    more = {"probability_se": found.error[cells], "log_odds": special.logit(probability)}
    fields = describe_draws(fitted, weights, strengths, probability, **more)
    pairs = fields["_pairs"].assign(
        gain=gains[..., :count].mean(axis=(0, 1)),
        either=_either(settings.pairs, gains[..., :count] != 0, probability[:count]),
    )
    fields |= {
        "directed": directed,
        "_pairs": pairs if directed else _merged(pairs, settings.pairs),
    }

    paths, baseline = np.full((2, *settings.data.values.shape), np.nan), settings.baseline
    mean = (units.centre + units.spread * found.paths.mean(axis=0)) / baseline.stretch
    paths[0, : len(data.times)] = baseline.at(data.series, data.times) + mean
    paths[1, : len(data.times)] = units.spread * found.paths.std(axis=0)
    small = len(data.nodes) <= _MOST_SHOCKED
    return Regulation(
        "paths",
        baseline.weight * fitted.likelihood.value_at(fitted.centre()) if small else np.nan,
        found.problem,
        **fields,
        remarks=_remarks(found, len(grid.sources), kept.delay, grid.usual_step * units.time),
        _plan=plan._replace(method="paths", belief=None),
        _statistics={},
        _prior=None,
        _paths=paths,
        _shocks=_shock_table(data, fitted.draws.get("shocks")),
    )


def _fitted(settings: Settings, units: Units, grid: Grid, kept: Draw, gains: Floats) -> Fitted:
    """The draws (chain, draw, ...) as parameters of the model in continuous time."""
    (weights, own, centres, _), sources = kept, len(grid.sources)
    decay, drive = np.exp(own[..., k.DECAY]), np.exp(own[..., k.DRIVE])
    rate = np.exp(own[..., k.RATE]) if grid.smooth else np.ones_like(decay)
    density = 2 * decay * (1 + grid.smooth * decay / rate) * drive**2
    memory = 1 + grid.smooth * np.exp(centres[..., k.DECAY] - centres[..., k.RATE])
    loadings = weights[..., sources + grid.inputs : -1] * np.sqrt(memory)[..., None, None]
    total = density + (loadings**2).sum(axis=-1)
    unit = np.sqrt(total / (4 * rate if grid.smooth else 2))  # of the model's x, in the kernel's
    (source, target), levels, nodes = (
        settings.pairs.T,
        _levels(grid, weights, decay),
        settings.data.nodes,
    )
    size = unit / np.sqrt(decay)
    draws = {
        "strength": gains * size[..., source] / size[..., target],
        "rate": rate / units.time,
        "decay": decay / units.time,
        "mean": units.centre + units.spread * levels,
        "scale": units.spread * unit,
        "noise": units.spread * np.exp(own[..., k.NOISE]),
    }
    if grid.shocks and len(nodes) <= _MOST_SHOCKED:
        loadings /= np.sqrt(total)[..., None]
        draws["shocks"] = np.where(np.eye(len(nodes)), 1.0, loadings @ loadings.mT)
    if grid.inputs:
        effects = weights[..., sources : sources + grid.inputs] / units.inputs
        # In the kernel an inhibitor scales a path around its average, and here around its level.
        columns = {nodes[node]: column for column, node in enumerate(grid.sources)}
        for name, node, kind in settings.targets:
            if kind == "inhibitor" and node in columns:
                lost = weights[..., columns[node]] * levels[..., nodes.index(node), None]
                effects[..., settings.data.input_names.index(name)] -= lost
        draws["effects"] = effects / (units.time * unit[..., None])
    fixed = {"offset": FLAT * units.spread} if grid.offsets else {}
    fixed |= {"start": settings.start_spread} if settings.begin == "anywhere" else {}
    return Fitted(settings, draws, fixed)


def _levels(grid: Grid, weights: Floats, decay: Floats) -> Floats:
    """Where the nodes settle without inputs. The sources' levels set all others."""
    coupling, constant = weights[..., : len(grid.sources)], weights[..., -1:]
    own = decay[..., grid.sources, None] * np.eye(len(grid.sources))
    levels = np.linalg.solve(own - coupling[..., grid.sources, :], constant[..., grid.sources, :])
    return (constant + coupling @ levels)[..., 0] / decay


def _reverses(pairs: Any) -> Any:
    """Each pair's reverse among the pairs, or -1."""
    return pd.MultiIndex.from_arrays(pairs.T).get_indexer(pd.MultiIndex.from_arrays(pairs.T[::-1]))


def _either(pairs: Any, on: Any, probability: Floats) -> Floats:
    back = _reverses(pairs)
    other = probability[back] * (back >= 0)
    both = (on & on[..., back]).mean(axis=(0, 1)) * (back >= 0)
    return (probability + other - both).clip(np.maximum(probability, other), 1)


def _merged(table: pd.DataFrame, pairs: Any) -> pd.DataFrame:
    """One row a pair: the mean of its two weights, and the probability of an arrow either way."""
    forward = pairs[:, 0] < pairs[:, 1]
    means = (table + table.iloc[_reverses(pairs)].to_numpy())[forward] / 2
    merged = means[["weight", "strength"]].assign(probability=means["either"])
    return merged.assign(log_odds=special.logit(means["either"]))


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


def _remarks(found: Found, sources: int, delays: Floats, step: float) -> tuple[str, ...]:
    remarks, edges = [], found.probability[:, :sources]
    if edges.sum() >= 2 and edges[edges >= 0.5].sum() < _TOO_FEW * edges.sum():
        remarks.append(
            "The data are too few to decide, so a low probability does not rule an arrow out."
        )
    if np.quantile(delays, 0.05) > _DELAYED:
        remarks.append(
            f"Arrows act with a delay of about {step * delays.mean():.2g} in the table's unit of "
            "time, which trajectories and predictions leave out."
        )
    if count := int((found.error > 0.05).sum()):
        remarks.append(
            f"The chains differ on {count:,} probabilities by more than 0.05, and by up to "
            f"{found.error.max():.2f}: see `probability_se`."
        )
    return tuple(remarks)
