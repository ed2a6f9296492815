"""From a table to the grid of times that the kernel works on."""

from typing import NamedTuple

import numpy as np

from pgnet.data.container import Data
from pgnet.gp.inputs import interventions
from pgnet.gp.paths.kernel.state import Grid
from pgnet.gp.settings import Settings
from pgnet.gp.space import gaps_between_readings
from pgnet.jit import Floats

_MOST_STEPS, _MOST_SHOCKS = 24, 8  # in one gap; in all
_SAME_TIME = 1e-3  # of the median gap


class Units(NamedTuple):
    """What one of the kernel's units is in the table's."""

    time: float
    centre: Floats  # (P,)
    spread: Floats  # (P,)
    inputs: Floats  # (inputs,)

    @classmethod
    def of(cls, data: Data) -> "Units":
        """The median gap, each node's mean and deviation, and each input's largest size."""
        largest = abs(data.inputs).max(axis=0)
        gap = float(np.median(gaps_between_readings(data)))
        return cls(
            gap,
            np.nanmean(data.values, 0),
            np.nanstd(data.values, 0),
            np.where(largest, largest, 1.0),
        )


def held_levels(data: Data, settings: Settings) -> Floats:
    """(P,) where a knock-out holds each node: at its mean reading meanwhile, or else at 0."""
    out = interventions(data.inputs, data.input_names, data.nodes, settings.targets)[0]
    during = np.roll(out, 1, axis=0) & (np.diff(data.series, prepend=-1) == 0)[:, None] & data.seen
    return np.where(during, data.values, 0.0).sum(axis=0) / np.maximum(during.sum(axis=0), 1)


def build(data: Data, settings: Settings, belief: Floats, fineness: int) -> tuple[Grid, Floats]:
    """The grid with that many steps in a median gap, and the inputs (G, inputs) over each step."""
    units, size = Units.of(data), len(data.nodes)
    opens = np.diff(data.series, prepend=-1) != 0
    gaps = np.where(opens, 0.0, np.diff(data.times, prepend=0.0) / units.time)
    counts = np.where(
        gaps > _SAME_TIME, np.ceil(gaps * fineness - 0.25).clip(1, _MOST_STEPS), opens
    ).astype(int)
    step, point = np.repeat(gaps / np.maximum(counts, 1), counts), counts.cumsum() - 1
    held = np.repeat(np.roll(data.inputs, 1, axis=0), counts, axis=0) * (step > 0)[:, None]

    values, moments = (
        np.nan_to_num((data.values - units.centre) / units.spread),
        np.zeros((3, len(step), size)),
    )
    for total, part in zip(moments, (data.seen, values, values**2), strict=True):
        np.add.at(total, point, part)
    out, gain = interventions(held, data.input_names, data.nodes, settings.targets)
    clamp = np.where(out, (held_levels(data, settings) - units.centre) / units.spread, np.nan)

    sources, column = np.unique(settings.pairs[:, 0], return_inverse=True)
    beliefs = np.zeros((size, len(sources)))
    beliefs[settings.pairs[:, 1], column] = belief
    arrays = (np.ascontiguousarray(array.T) for array in (*moments, clamp, gain))
    shocks = min(size // 2, _MOST_SHOCKS) if settings.shocks else 0
    beliefs = np.hstack([beliefs, _input_beliefs(data, settings, held)])
    options = beliefs, settings.order > 1, bool(settings.offsets)
    usual = float(np.median(step[step > 0]))
    loops = (
        usual,
        float(((step / (2 + step) * (2 + usual) / usual) ** 2).sum()),
        (gain * ~out).mean(axis=0),
    )
    return Grid._make(
        (step, point, *arrays, sources, held.shape[1], shocks, *options, *loops)
    ), held / units.inputs


def _input_beliefs(data: Data, settings: Settings, held: Floats) -> Floats:
    """(P, inputs). An inhibitor may also shift any node, by taking away a usual activity."""
    beliefs = np.full((len(data.nodes), len(data.input_names)), np.nan)
    for name, _, kind in settings.targets:
        if kind != "inhibitor":
            beliefs[:, data.input_names.index(name)] = 0.0
    for name, node, kind in settings.targets:
        if kind == "stimulus" and node in data.nodes:
            beliefs[data.nodes.index(node), data.input_names.index(name)] = 1.0
    return np.where(held.any(axis=0), beliefs, 0.0)
