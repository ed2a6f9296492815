"""Rough fits without edges, from which the open choices are made."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats
from pgnet.gp.choose.thresholds import ASKED_NODES, ENOUGH_READINGS
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.optimise import descend
from pgnet.gp.model.statement import Model


class QuickFit(NamedTuple):
    """A rough posterior mode."""

    objective: Objective
    z: Floats
    log_density: float

    @property
    def memories(self) -> float:
        """How many times a typical series outlasts the slowest part of the fit."""
        values, model = self.objective.values(self.z), self.objective.space.model
        slowest = min(values["decay"].min(), values["rate" if model.order > 1 else "decay"].min())
        times = pd.Series(model.data.times).groupby(model.data.series)
        return float(slowest * (times.max() - times.min()).median())


def quick_fit(model: Model, all_peaks: bool = False, offset: Floats | None = None) -> QuickFit:
    """Fit from the middle of the prior, or from each of its peaks.

    `offset` (P,) gives each series a level with those standard deviations.
    """
    objective = Objective(model)
    space = objective.space
    if offset is not None:
        space.coordinates = space.coordinates._replace(offset=offset[None])
    starts = space.starts() if all_peaks else [np.zeros(space.size)]
    z, value = min((descend(objective, z, 100, 0.02) for z in starts), key=lambda end: end[1])
    return QuickFit(objective, z, -value)


def asked_nodes(model: Model, count: int = ASKED_NODES) -> Flags:
    """(P,) `count` nodes, evenly spread from the smoothest to the roughest."""
    table = pd.DataFrame(model.data.values)
    changes = table.groupby(model.data.series).ffill().groupby(model.data.series).diff()
    ranks = ((changes**2).mean() / table.var()).rank(method="first").to_numpy()
    return np.isin(ranks, np.linspace(1, len(ranks), count).round())


def lone_node(model: Model, node: int, spread: bool) -> Model:
    """One node, with only enough readings in each series: the first, or some `spread` over it."""
    plain = replace(model.without_priors(), normalised=False)
    alone = plain.keep_nodes(np.arange(len(model.data.nodes)) == node)
    data, seen = alone.data, alone.data.seen[:, 0]
    counts = np.bincount(data.series, seen).astype(int)
    if counts.max() <= ENOUGH_READINGS:
        return alone
    place = seen.cumsum() - 1 - (counts.cumsum() - counts)[data.series]
    stride = (counts // ENOUGH_READINGS + 1)[data.series]
    keep = place % stride == 0 if spread else place < ENOUGH_READINGS
    return replace(alone, data=data.keep_rows(keep & seen | data.opens))
