"""From a table to the grid of times that the kernel works on."""

from typing import NamedTuple

import numpy as np

from pgnet.data.container import Data
from pgnet.gp.engines.paths.kernel.state import Grid
from pgnet.gp.model.inputs import acting, held_levels, input_units, interventions
from pgnet.gp.model.parameters import gaps_between_readings
from pgnet.gp.model.statement import Settings
from pgnet.jit import Floats, Ints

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
        gap = float(np.median(gaps_between_readings(data)))
        return cls(gap, np.nanmean(data.values, 0), np.nanstd(data.values, 0), input_units(data))


def build(
    data: Data, settings: Settings, belief: Floats, fineness: int, lead: int
) -> tuple[Grid, Floats]:
    """The grid with that many steps in a median gap, and the inputs (G, inputs) over each step.

    Each series gets `lead` steps before its first row, in which it can come to rest.
    """
    units, size = Units.of(data), len(data.nodes)
    opens = np.diff(data.series, prepend=-1) != 0
    gaps = np.where(opens, 0.0, np.diff(data.times, prepend=0.0) / units.time)
    counts = np.ceil(gaps * fineness - 0.25).clip(1, _MOST_STEPS) * (gaps > _SAME_TIME)
    counts = np.where(opens, 1 + lead, counts).astype(int)
    step = np.repeat(np.where(opens, 1 / fineness, gaps / np.maximum(counts, 1)), counts)
    point = counts.cumsum() - 1
    step[point[opens] - lead] = 0.0
    inputs = np.repeat(acting(data), counts, axis=0)

    values = np.nan_to_num((data.values - units.centre) / units.spread)
    moments = np.zeros((3, len(step), size))
    for total, part in zip(moments, (data.seen, values, values**2), strict=True):
        np.add.at(total, point, part)
    out, gain = interventions(inputs, data.input_names, data.nodes, settings.targets)
    held = (held_levels(data, settings.targets) - units.centre) / units.spread
    arrays = [np.ascontiguousarray(a.T) for a in (*moments, np.where(out, held, np.nan), gain)]

    sources = np.unique(settings.pairs[:, 0])
    beliefs = np.zeros((size, len(sources) + inputs.shape[1]))
    beliefs[cells(settings)] = belief
    shocks = min(size // 2, _MOST_SHOCKS) if settings.shocks else 0
    options = beliefs, settings.order > 1, bool(settings.offsets), settings.delay
    usual, reach = float(np.median(step[step > 0])), gain * ~out
    steps = float(((step / (2 + step) * (2 + usual) / usual) ** 2).sum())
    loops = usual, steps, reach.mean(axis=0), np.unique(reach[:, sources], axis=0)
    fields = step, point, *arrays, sources, inputs.shape[1], shocks, *options, *loops
    return Grid._make(fields), inputs / units.inputs


def cells(settings: Settings) -> tuple[Ints, Ints]:
    """Each link's row and column among the kernel's weights."""
    sources, column = np.unique(settings.pairs[:, 0], return_inverse=True)
    given, node = settings.pushes.T
    return np.append(settings.pairs[:, 1], node), np.append(column, len(sources) + given)
