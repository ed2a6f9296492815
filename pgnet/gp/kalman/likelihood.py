"""The one interface to both filters."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from pgnet.arrays import Floats, Ints
from pgnet.errors import InputError
from pgnet.gp.kalman import dense, modal
from pgnet.gp.kalman import layout as k
from pgnet.gp.kalman.drivers import lone_variance
from pgnet.gp.kalman.lanes import WIDTH, Lanes, load, load_inside, splat, store, unless_nan
from pgnet.gp.kalman.layout import GAIN, HELD, Layout
from pgnet.gp.kalman.problem import COLOUR, GRADIENT, WHITEN, Gradient, Problem
from pgnet.gp.kalman.storage import unset, zeros
from pgnet.jit import entry, for_each, hot, inlined, kernel, merged, runtime


class Parameters(NamedTuple):
    """The model's parameters, or a gradient in them.

    The first axis has one entry for each group of series, or one for all. It is empty for an
    optional parameter that is absent.
    """

    coupling: Floats  # (groups, P, P) [target, source]
    decay: Floats  # (groups, P)
    rate: Floats  # (groups, 1) or (groups, P)
    mean: Floats  # (groups, P)
    scale: Floats  # (groups, P)
    noise: Floats  # (groups, P) standard deviations, in the data's units
    offset: Floats = np.zeros((0, 0))  # (groups, P) the same, of each series' own constant level
    shocks: Floats = np.zeros((0, 0, 0))  # (groups, P, P) covariance of the driving noise, over q
    start_mean: Floats = np.zeros((0, 0))  # (series or 1, P) of x, at each series' first row
    start_cov: Floats = np.zeros((0, 0, 0))  # (groups, P, P) the same
    row_noise: Floats = np.zeros((0, 0))  # (groups, P) the size of one error that a row shares
    effects: Floats = np.zeros((0, 0, 0))  # (groups, P, inputs) B, on dx/dt
    delay: Floats = np.zeros((0, 0))  # (groups, 1) a source acts through x - delay dx/dt
    # Hidden drivers: lone nodes of unit variance, which add to the readings. All three, or none.
    drivers: Floats = np.zeros((0, 0, 0))  # (groups, P, K) the loadings, in the data's units
    driver_decay: Floats = np.zeros((0, 0))  # (groups, K)
    driver_rate: Floats = np.zeros((0, 0))  # (groups, K) without effect at order 1


DIMENSIONS = (3, 2, 2, 2, 2, 2, 2, 3, 2, 3, 2, 3, 2, 3, 2, 2)  # of each field of Parameters
NO_CELLS = np.zeros((0, 0))
_SLACK = 1e-4  # relative: how far a coupling may be off its form, as a finite difference is


@kernel
def _own(parameter: Floats, group: int) -> Floats:
    """A group's entry of a parameter, which has one for each group or one for all."""
    return parameter[min(group, len(parameter) - 1)]


@kernel
def _optional(parameter: Floats, group: int) -> Floats:
    """A group's matrix, made symmetric, or an empty one."""
    size = parameter.shape[1] if len(parameter) else 0
    matrix = np.empty((size, size))
    for row in range(size):
        for column in range(size):
            own = _own(parameter, group)
            matrix[row, column] = 0.5 * (own[row, column] + own[column, row])
    return matrix


@kernel
def _pose(layout: Layout, group: int, given: Parameters, order: int, directed: bool) -> Problem:
    """A group's problem, in units of each node's scale. Its values are left unset."""
    start, end, nodes = layout.groups[group], layout.groups[group + 1], given.decay.shape[1]
    coupling, scale = _own(given.coupling, group), _own(given.scale, group)
    hidden = given.drivers.shape[2] if len(given.drivers) else 0
    size, drivers = nodes + hidden, np.empty((nodes if hidden else 0, hidden))
    stiffness, rate, noise = np.zeros((size, size)), np.empty(size), np.empty(nodes)
    offset = np.zeros(size if len(given.offset) else 0)
    row_noise = np.empty(nodes if len(given.row_noise) else 0)
    series = layout.series[start[k.FIRST_SERIES] : end[k.FIRST_SERIES]]
    start_mean = np.empty((len(series) if len(given.start_mean) else 0, nodes))
    regimes, effects = np.empty((len(layout.regimes), 2, size)), np.empty((0, 0))
    if len(given.effects):
        effects = _own(given.effects, group).copy()
    for node in range(nodes):
        for regime in range(len(regimes)):
            level = layout.regimes[regime, HELD, node] - _own(given.mean, group)[node]
            regimes[regime, GAIN, node] = layout.regimes[regime, GAIN, node]
            regimes[regime, HELD, node] = level / scale[node]
        slack = _SLACK * abs(_own(given.decay, group)[node])
        if abs(coupling[node, node]) > slack:
            raise InputError("The coupling must be zero on its diagonal: `decay` sets that part.")
        for other in range(nodes):
            back = coupling[node, other] if directed else coupling[other, node]
            if abs(coupling[node, other] - back) > slack + _SLACK * abs(back):
                raise InputError("The coupling must be symmetric, unless directed=True.")
            stiffness[node, other] = -0.5 * (coupling[node, other] + back)
        stiffness[node, node] = _own(given.decay, group)[node]
        rate[node] = _own(given.rate, group)[min(node, given.rate.shape[1] - 1)]
        noise[node] = (_own(given.noise, group)[node] / scale[node]) ** 2
        if len(offset):
            offset[node] = (_own(given.offset, group)[node] / scale[node]) ** 2
        if len(row_noise):
            row_noise[node] = _own(given.row_noise, group)[node] / scale[node]
        for member in range(len(start_mean)):
            start_mean[member, node] = _own(given.start_mean, series[member])[node]
    for number in range(hidden):
        driver, decay = nodes + number, _own(given.driver_decay, group)[number]
        stiffness[driver, driver], rate[driver] = decay, _own(given.driver_rate, group)[number]
        deviation = math.sqrt(lone_variance(decay, rate[driver], order)[0])
        for node in range(nodes):
            loading = _own(given.drivers, group)[node, number]
            drivers[node, number] = loading / (scale[node] * deviation)
        for regime in range(len(regimes)):
            regimes[regime, GAIN, driver], regimes[regime, HELD, driver] = 1.0, math.nan
    return Problem(
        order,
        layout.steps[start[k.FIRST_STEP] : end[k.FIRST_STEP]],
        layout.seen[start[k.FIRST_STEP] : end[k.FIRST_STEP]],
        layout.gaps[start[k.FIRST_GAP] : end[k.FIRST_GAP]],
        layout.segments[start[k.FIRST_SEGMENT] : end[k.FIRST_SEGMENT]],
        unset(runtime(1), end[k.FIRST_ROW] - start[k.FIRST_ROW], size)[0],
        stiffness,
        rate,
        noise,
        offset,
        _optional(given.shocks, group),
        start_mean,
        _optional(given.start_cov, group),
        row_noise,
        layout.inputs[start[k.FIRST_ROW] : end[k.FIRST_ROW]],
        effects,
        regimes,
        _own(given.delay, group).copy() if len(given.delay) else np.empty(0),
        drivers,
    )


@kernel
def _allowed(problem: Problem, given: Parameters, group: int) -> bool:
    """Whether the parameters are finite and of the right sign."""
    allowed = len(problem.delay) == 0 or 0.0 <= problem.delay[0] < math.inf
    for node in range(len(problem.noise)):
        allowed &= _own(given.scale, group)[node] > 0.0 and _own(given.noise, group)[node] >= 0.0
        allowed &= problem.noise[node] < math.inf
        for number in range(problem.drivers.shape[1]):
            allowed &= math.isfinite(problem.drivers[node, number])
    for node in range(len(problem.rate)):
        allowed &= 0.0 < problem.rate[node] < math.inf
        for other in range(len(problem.rate)):
            allowed &= math.isfinite(problem.stiffness[node, other])
    return allowed


@hot
def _splits(problem: Problem) -> bool:
    """Whether the noise is equal to rounding, and no optional part ties the modes together."""
    splits = len(problem.offset) + len(problem.shocks) + len(problem.row_noise) == 0
    splits &= len(problem.delay) + len(problem.drivers) == 0
    splits &= len(problem.start_mean) + len(problem.start_cov) + problem.inputs.shape[1] == 0
    for variance in problem.noise:
        splits &= abs(variance - problem.noise[0]) <= 1e-14 * variance
    return splits


@inlined
def _standard(table: Floats, row: int, column: int, units: Floats) -> Lanes:
    """(table - mean) / scale, where the rows of `units` are the mean and 1 / scale."""
    return (load_inside(table, row, column) - load(units, 0, column)) * load(units, 1, column)


@hot
def _gather(out: Floats, table: Floats, rows: Ints, units: Floats, present: Floats) -> None:
    """Standardise `rows` of the table, with 0 in missing cells, and count each node's readings."""
    for column in range(0, out.shape[1], WIDTH):
        count = splat(0.0)
        for index in range(len(rows)):
            value = _standard(table, rows[index], column, units)
            store(out, index, column, unless_nan(value, value))
            count += unless_nan(value, splat(1.0))
        store(present, 0, column, count)


@hot
def _moments(sums: Floats, weighted: Floats, table: Floats, rows: Ints, units: Floats) -> None:
    """For each node, the sums of a, a^2 and a times the standardised value."""
    for column in range(0, weighted.shape[1], WIDTH):
        plain, squared, crossed = splat(0.0), splat(0.0), splat(0.0)
        for index in range(len(rows)):
            value = _standard(table, rows[index], column, units)
            weight = load(weighted, index, column)
            plain += weight
            squared += weight * weight
            crossed += weight * unless_nan(value, value)
        store(sums, 0, column, plain)
        store(sums, 1, column, squared)
        store(sums, 2, column, crossed)


@kernel
def _pull_back(
    total: Parameters,
    given: Parameters,
    group: int,
    problem: Problem,
    gradient: Gradient,
    sums: Floats,
    directed: bool,
) -> None:
    """Add a group's gradient to `total`: the reverse of `_pose` and `_gather`."""
    nodes, regimes = len(gradient.noise), problem.regimes
    if len(gradient.delay):
        _own(total.delay, group)[0] += gradient.delay[0]
    for node in range(nodes):
        scale = _own(given.scale, group)[node]
        noise = _own(given.noise, group)[node] / scale
        noise_bar = noise * (2.0 * gradient.noise[node] + sums[1, node]) / scale
        scale_bar = (sums[2, node] - sums[3, node]) / scale - noise * noise_bar
        if len(gradient.offset):
            offset = _own(given.offset, group)[node] / scale
            offset_bar = 2.0 * offset * gradient.offset[node] / scale
            _own(total.offset, group)[node] += offset_bar
            scale_bar -= offset * offset_bar
        if len(gradient.row_noise):
            row_noise_bar = gradient.row_noise[node] / scale
            _own(total.row_noise, group)[node] += row_noise_bar
            scale_bar -= _own(given.row_noise, group)[node] / scale * row_noise_bar
        for regime in range(len(regimes)):
            if not math.isnan(regimes[regime, HELD, node]):
                scale_bar -= gradient.held[node] * regimes[regime, HELD, node] / scale
                break
        for column in range(gradient.effects.shape[1]):
            _own(total.effects, group)[node, column] += gradient.effects[node, column]
        _own(total.mean, group)[node] += (sums[0, node] - gradient.held[node]) / scale
        _own(total.scale, group)[node] += scale_bar
        _own(total.noise, group)[node] += noise_bar
        _own(total.decay, group)[node] += gradient.stiffness[node, node]
        _own(total.rate, group)[min(node, total.rate.shape[1] - 1)] += gradient.rate[node]
        for other in range(nodes):
            forth = gradient.stiffness[node, other]
            back = forth if directed else gradient.stiffness[other, node]
            if other != node:
                _own(total.coupling, group)[node, other] -= 0.5 * (forth + back)
            if len(gradient.shocks):
                _own(total.shocks, group)[node, other] += gradient.shocks[node, other]
            if len(gradient.start_cov):
                _own(total.start_cov, group)[node, other] += gradient.start_cov[node, other]
    for number in range(problem.drivers.shape[1]):
        driver, along = nodes + number, 0.0
        decay, rate = problem.stiffness[driver, driver], problem.rate[driver]
        variance, slope = lone_variance(decay, rate, problem.order)
        for node in range(nodes):
            bar = gradient.drivers[node, number] / _own(given.scale, group)[node]
            _own(total.drivers, group)[node, number] += bar / math.sqrt(variance)
            _own(total.scale, group)[node] -= bar * problem.drivers[node, number]
            along += 0.5 * slope * gradient.drivers[node, number] * problem.drivers[node, number]
        decay_bar = gradient.stiffness[driver, driver] + along / decay
        _own(total.driver_decay, group)[number] += decay_bar
        _own(total.driver_rate, group)[number] += gradient.rate[driver] - along / rate


@kernel
def _like(array: Floats) -> Floats:
    return np.zeros(array.shape)


_each_like = for_each(_like)


@merged
def _filter_group(
    layout: Layout,
    group: int,
    table: Floats,
    given: Parameters,
    settings: tuple[int, bool, int],
    total: Parameters,
    cells: Floats,
) -> float:
    order, directed, task = settings
    rows = layout.rows[layout.groups[group, k.FIRST_ROW] : layout.groups[group + 1, k.FIRST_ROW]]
    problem, nodes = _pose(layout, group, given, order, directed), table.shape[1]
    if not _allowed(problem, given, group):
        return -math.inf
    if not len(rows):
        return 0.0
    mean, scale = _own(given.mean, group), _own(given.scale, group)
    units, sums = zeros(runtime(2), len(problem.rate)), zeros(runtime(4), len(problem.rate))
    for node in range(nodes):
        units[0, node] = 0.0 if task == COLOUR else mean[node]
        units[1, node] = 1.0 if task == COLOUR else 1.0 / scale[node]
        if not math.isfinite(mean[node] * scale[node]):
            return -math.inf
    _gather(problem.values, table, rows, units, sums[3:])
    readings = 0.0
    for node in range(nodes):
        readings += sums[3, node]
    if readings != layout.groups[group, k.READINGS]:
        return -math.inf

    gradient = Gradient(
        _like(problem.stiffness),
        _like(problem.rate),
        _like(problem.noise),
        _like(problem.offset),
        _like(problem.shocks),
        _like(problem.start_mean),
        _like(problem.start_cov),
        _like(problem.row_noise),
        _like(problem.effects),
        _like(problem.rate),
        _like(problem.delay),
        _like(problem.drivers),
    )
    terms = np.empty(len(rows))
    symmetric, complete = not directed and given.rate.shape[1] == 1, readings == len(rows) * nodes
    if task <= GRADIENT and symmetric and complete and _splits(problem):
        value = modal.run(problem, task == GRADIENT, gradient)
    else:
        value = dense.run(problem, task, gradient, terms)
    if not math.isfinite(value):
        return -math.inf
    for node in range(nodes):
        value -= sums[3, node] * math.log(scale[node])

    if task == GRADIENT:
        _moments(sums, problem.values, table, rows, units)
        _pull_back(total, given, group, problem, gradient, sums, directed)
        for member in range(len(gradient.start_mean)):
            series = layout.series[layout.groups[group, k.FIRST_SERIES] + member]
            for node in range(nodes):
                _own(total.start_mean, series)[node] += gradient.start_mean[member, node]
    for index in range(len(rows) if len(cells) else 0):
        row = rows[index]
        if task == WHITEN:
            cells[row, nodes] = terms[index]
        for node in range(nodes):
            cell = problem.values[index, node]
            if math.isnan(table[row, node]):
                continue
            if task == WHITEN:
                cells[row, nodes] -= math.log(scale[node])
            elif task == COLOUR:
                cell = mean[node] + scale[node] * cell
            else:
                cell /= -scale[node]
            cells[row, node] = cell
    return value


@entry
def _evaluate(
    arrays: Any, table: Floats, values: Any, order: int, directed: bool, task: int, cells: Floats
) -> tuple[float, Any]:
    """`evaluate` on plain tuples, which numba recognises ten times faster than named ones."""
    layout, given = Layout(*arrays), Parameters(*values)
    value, total = 0.0, Parameters(*_each_like(values))
    for group in range(len(layout.groups) - 1):
        value += _filter_group(layout, group, table, given, (order, directed, task), total, cells)
        if value == -math.inf:
            total = Parameters(*_each_like(values))
            break
    return value, total[:]


@functools.cache
def compiled() -> Any:
    """The compiled entry. The first call on a machine takes most of a minute.

    Its one signature takes read-only arrays, so that no caller's arrays cause a second compile.
    """

    def array(dimensions: int, dtype: Any = types.float64) -> Any:
        return types.Array(dtype, dimensions, "C", readonly=True)

    flat, square = array(1, types.int64), array(2, types.int64)
    steps = [flat, flat, square, array(2, types.bool_), array(1), square, square]
    layout = types.Tuple([*steps, array(2), array(3)])
    given = types.Tuple([array(dimensions) for dimensions in DIMENSIONS])
    dispatcher: Any = _evaluate
    settings = (types.int64, types.bool_, types.int64)
    dispatcher.compile((layout, array(2), given, *settings, types.float64[:, ::1]))
    dispatcher.disable_compile()
    # glibc keeps freed memory for reuse only up to twice the largest block that it has seen freed.
    # Without this one, each call would fault its tape in again, which can take a third of its time.
    np.empty(31 * 2**20, np.uint8)
    return dispatcher


def evaluate(
    layout: Layout,
    table: Floats,
    given: Parameters,
    order: int,
    directed: bool,
    task: int = GRADIENT,
    cells: Floats = NO_CELLS,
) -> tuple[float, Parameters]:
    """The log-likelihood of `table` (N, P), and for the task GRADIENT its gradient.

    `table` has NaN exactly where `layout` has no reading. Any trend is taken off beforehand. A
    system that is unstable in any regime, or a parameter out of range, gives -inf and a zero
    gradient. A coupling with a diagonal, or an asymmetric one unless `directed`, raises
    InputError. Shapes are the caller's to check.

    `cells` is empty, or has N rows and is filled in wherever there is a reading:

    - GRADIENT: (N, P) the gradient in `table`;
    - WHITEN: (N, P + 1) standardised innovations, then each row's log density given those before;
    - COLOUR: (N, P) a draw from the model, made from standard normal draws in `table`.
    """
    value, gradient = compiled()(tuple(layout), table, tuple(given), order, directed, task, cells)
    return value, Parameters(*gradient)
