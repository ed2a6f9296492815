"""From a model to the grid of times that the kernel works on."""

from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.data.container import Data
from pgnet.gp.engines.paths.kernel.row_levels import Rows
from pgnet.gp.engines.paths.kernel.state import Grid, Priors
from pgnet.gp.model import priors
from pgnet.gp.model.inputs import input_units
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.statement import Model

OWN_PARAMETERS = ("rate", "decay", "scale", "noise", "start_spread")  # as `State.own` has them
_MOST_STEPS = 24  # in one gap
_SAME_TIME = 1e-3  # of the median gap
_NODES_TO_A_DRIVER = 3  # in the work of a sweep, which draws each driver three times
_FIXED = 1e-6  # the standard deviation of a level that is given


class Layout(NamedTuple):
    """A grid, with what is needed to start a chain on it and to read the chain's paths."""

    grid: Grid
    inputs: Floats  # (G, inputs) over each step
    rows: Rows


def _steps(data: Data, fineness: int) -> tuple[Floats, Ints]:
    """(N,) the time before each row in median gaps, and the number of steps that it is cut into."""
    gaps = np.where(data.opens, 0.0, np.diff(data.times, prepend=0.0) / np.median(data.gaps))
    counts = np.ceil(gaps * fineness - 0.25).clip(1, _MOST_STEPS) * (gaps > _SAME_TIME)
    return gaps, counts.astype(int)


def sweep_work(model: Model, fineness: int) -> float:
    """Estimated microseconds of one core for a sweep over all nodes."""
    columns = len(np.unique(model.pairs[:, 0])) + len(model.data.input_names)
    points = _steps(model.measured, fineness)[1].sum() + len(model.data.series_names)
    nodes = len(model.data.nodes) + _NODES_TO_A_DRIVER * model.hidden + model.normalised
    return float(points * nodes * (0.4 + 0.003 * columns) + 150)


def lay_out(space: ParameterSpace, fineness: int, lead: int) -> Layout:
    """The grid with `fineness` steps in a median gap.

    Each series gets `lead` steps before its first row, in which it can come to rest.

    Where the baseline used up readings, the adjusted table is stretched to make up for them, and
    its likelihood is weighted. The kernel cannot weight a likelihood exactly. So it sees the table
    without the stretch, with every mean shrunk alike, and leaves out that share of the log
    determinant, which it takes node by node. Hidden drivers and the rows' levels make that far too
    rough, to the point of selecting every arrow. With them, the weight goes into `Grid.power`.
    """
    model, data, drive = space.model, space.model.likelihood.data, space.model.likelihood.drive
    gaps, counts = _steps(model.adjusted, fineness)
    counts = np.where(data.opens, 1 + lead, counts)
    step = np.repeat(np.where(data.opens, 1 / fineness, gaps / np.maximum(counts, 1)), counts)
    points = counts.cumsum() - 1
    firsts = points[data.opens] - lead
    step[firsts] = 0.0
    spans = np.column_stack([firsts, np.append(firsts[1:], len(step))])

    weight = 1.0 if model.hidden or model.normalised else float(model.baseline.weight)
    shrink, average = np.sqrt(weight), np.nanmean(model.adjusted.values, axis=0)
    standard = np.ascontiguousarray(shrink * (data.values - average) / space.spread)
    rows = Rows(points, standard, space.coordinates.row_noise.sum(axis=0) / space.spread)
    values = np.nan_to_num(standard)
    moments = np.zeros((3, len(step), space.nodes))
    for total, part in zip(moments, (data.seen, values, values**2), strict=True):
        np.add.at(total, points, part)
    inputs, gain, held = (np.repeat(part, counts, axis=0) for part in drive)
    clamp = shrink * (held - average) / space.spread

    sources, column = np.unique(model.pairs[:, 0], return_inverse=True)
    given, node = model.input_links.T
    link = np.full((space.nodes, len(sources) + inputs.shape[1]), -1)
    cells = np.append(model.pairs[:, 1], node), np.append(column, len(sources) + given)
    link[cells] = np.arange(space.links)
    readings, sums, squares = np.ascontiguousarray(moments.mT)
    grid = Grid(
        step,
        spans if model.integrates_offsets else spans[:0],
        readings,
        sums,
        squares,
        clamp=np.ascontiguousarray(clamp.T),
        gain=np.ascontiguousarray(gain.T),
        reach=(gain * np.isnan(held)).mean(axis=0),
        usual_step=float(np.median(step[step > 0])),
        sources=sources,
        link=link,
        smooth=model.order > 1,
        weight=weight,
        power=float(model.weight / weight),
        priors=_priors(space, shrink),
    )
    return Layout(grid, shrink * priors.EFFECT_UNIT * inputs / input_units(data), rows)


def _priors(space: ParameterSpace, shrink: float) -> Priors:
    model, table = space.model, space.priors
    return Priors(
        tuple(model.graph_prior),
        np.array([table[name] for name in OWN_PARAMETERS]),
        np.array(priors.DELAY),
        priors.LONGEST_DELAY * model.delay,
        np.array(priors.FACTOR_SIZE),
        priors.LOADING_TAILS,
        np.array([priors.DRIVER_RATE, priors.DRIVER_DECAY]),
        priors.DRIVER_LOADING.own,
        shrink * table["mean"].own if "mean" in space.blocks else _FIXED,
        shrink * table["start_level"].own * (model.begin == "anywhere"),
        priors.FLAT,
    )
