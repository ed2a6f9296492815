"""Plan the filters' work for a table, once: who shares a recursion, and which gaps recur.

A *group* of series shares its parameters. Within it, a *cohort* is the series that have the same
gaps, missing cells and regimes, and so the same covariances. A *regime* is a set of knock-outs and
inhibitors. A *step* is one time of one cohort. A *segment* is a stretch of steps in one regime,
whose transitions fit in memory together.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from pgnet.arrays import Flags, Floats, Ints

# Columns of Layout.steps.
ROW = 0  # the step's first row, counted within its group
COUNT = 1  # its rows: one for each series of the cohort
GAP = 2  # its gap, counted within its group
SERIES = 3  # at a cohort's first step, its first series within the group; otherwise -1
RUN = 4  # how many steps from this one on have its gap and its missing cells

# Columns of Layout.groups: where each begins, and its number of readings. A last row closes them.
FIRST_ROW, FIRST_STEP, FIRST_GAP, FIRST_SERIES, FIRST_SEGMENT, READINGS = range(6)

REGIME = 5  # the last column of Layout.segments
GAIN, HELD = range(2)  # the rows of a regime

_TAPE_BYTES = 16 * 2**20  # below the size at which malloc asks the system for fresh pages


class Drive(NamedTuple):
    """What was done to the system over the gap before each row; nothing before a series' first."""

    inputs: Floats  # (N, inputs)
    gain: Floats  # (N, P) the share of each node's effects that inhibitors leave
    held: Floats  # (N, P) the level of a knocked-out node, in the readings' units; otherwise NaN


class Layout(NamedTuple):
    """The plan. A row without readings only lengthens a gap, unless an input changes there."""

    rows: Ints  # (rows,) where each row stands in the table
    series: Ints  # (series,) each series' number in the table
    steps: Ints  # (steps, 5)
    seen: Flags  # (steps, P) which cells have readings
    gaps: Floats  # the distinct gaps of each segment in turn
    segments: Ints  # (segments, 6) first and end step and gap, covariances to a tape, regime
    groups: Ints  # (groups + 1, 6)
    inputs: Floats  # (rows, inputs + 1) those of the drive, then 1; or no columns
    regimes: Floats  # (regimes, 2, P) the drive's distinct gains and levels, from those at rest


def plan(
    times: Floats,
    series: Ints,
    seen: Flags,
    order: int,
    group: Ints | None = None,
    drive: Drive | None = None,
) -> Layout:
    """Lay out rows that are sorted by `series` (N,), numbered from 0, and then by `times` (N,).

    `seen` (N, P) marks the cells with readings. `group` (series,) numbers the sets of parameters
    from 0. A series starts at its first row, with or without a reading.
    """
    first = np.flatnonzero(np.diff(series, prepend=-1))
    group = np.zeros(len(first), np.int64) if group is None else group
    inputs, regimes, regime = _regimes(drive, *seen.shape)
    turns = np.append((inputs[1:] != inputs[:-1]).any(axis=1) & (np.diff(series) == 0), False)
    kept = np.flatnonzero(seen.any(axis=1) | turns)
    owner = series[kept]
    opens = np.diff(owner, prepend=-1) != 0
    before = np.where(opens, times[first][owner], np.roll(times[kept], 1))
    gaps = np.zeros(len(times))
    gaps[kept] = _merge_rounding(times[kept] - before, np.abs(times).max())

    cohorts: list[dict[bytes, list[Ints]]] = [{} for _ in range(group.max() + 1)]
    for rows in filter(len, np.split(kept, np.flatnonzero(opens)[1:])):
        pattern = gaps[rows].tobytes() + seen[rows].tobytes() + regime[rows].tobytes()
        cohorts[group[series[rows[0]]]].setdefault(pattern, []).append(rows)

    table = series, gaps, seen, regime
    parts = [_plan_group(list(map(np.column_stack, c.values())), *table, order) for c in cohorts]
    whole = Layout._make([*map(np.concatenate, zip(*parts, strict=True)), inputs, regimes])
    groups = np.zeros((len(parts) + 1, 6), np.int64)
    groups[1:, :READINGS] = whole.groups[:, :READINGS].cumsum(axis=0)
    groups[:-1, READINGS] = whole.groups[:, READINGS]
    return whole._replace(groups=groups, inputs=inputs[whole.rows])


def _regimes(drive: Drive | None, rows: int, nodes: int) -> tuple[Floats, Floats, Ints]:
    """The inputs with a column of ones, the distinct regimes, and each row's."""
    if drive is None or not drive.inputs.shape[1]:
        rest = np.array([[np.ones(nodes), np.full(nodes, np.nan)]])
        return np.zeros((rows, 0)), rest, np.zeros(rows, np.int64)
    blocked = np.hstack([1 - drive.gain, ~np.isnan(drive.held)])  # so that rest sorts first
    _, first, regime = np.unique(blocked, axis=0, return_index=True, return_inverse=True)
    inputs = np.column_stack([drive.inputs, np.ones(rows)])
    return inputs, np.stack([drive.gain[first], drive.held[first]], axis=1), regime


def _merge_rounding(gaps: Floats, latest: float) -> Floats:
    """Make gaps equal that differ only by rounding in the times, as on a grid of tenths."""
    values, index, counts = np.unique(gaps, return_inverse=True, return_counts=True)
    slack = np.minimum(4 * np.spacing(latest), 1e-9 * values)
    cluster = np.cumsum(np.diff(values, prepend=-np.inf) > slack) - 1
    means = np.bincount(cluster, values * counts) / np.bincount(cluster, counts)
    near = np.abs(means[cluster] - values) <= slack
    return np.where(near & (np.bincount(cluster)[cluster] > 1), means[cluster], values)[index]


def _plan_group(
    cohorts: list[Ints], owner: Ints, gaps: Floats, seen: Flags, regime: Ints, order: int
) -> tuple[np.ndarray, ...]:
    """Lay out one group. Each cohort is (steps, series) rows of the table.

    `owner` (N,) is each row's series, and the next three also have an entry for each row.
    The result is the fields of a `Layout` up to `groups`, which holds the group's sizes.
    """
    nothing = [np.zeros(0, np.int64)]
    rows = np.concatenate(nothing + [cohort.ravel() for cohort in cohorts])
    series = owner[np.concatenate(nothing + [cohort[0] for cohort in cohorts])]
    leaders = np.concatenate(nothing + [cohort[:, 0] for cohort in cohorts])
    lengths, counts = np.array([cohort.shape for cohort in cohorts], np.int64).reshape(-1, 2).T
    gaps, seen, regime, total = gaps[leaders], seen[leaders], regime[leaders], len(leaders)

    steps = np.full((total, 5), -1, np.int64)
    steps[:, COUNT] = np.repeat(counts, lengths)
    steps[:, ROW] = steps[:, COUNT].cumsum() - steps[:, COUNT]
    steps[lengths.cumsum() - lengths, SERIES] = counts.cumsum() - counts

    switches = np.diff(regime, prepend=0) != 0
    changes = switches | (steps[:, SERIES] >= 0)
    changes[1:] |= (gaps[1:] != gaps[:-1]) | (seen[1:] != seen[:-1]).any(axis=1)
    ends = np.append(np.flatnonzero(changes)[1:], total)
    steps[:, RUN] = ends[changes.cumsum() - 1] - np.arange(total)

    # With at least sqrt(steps) on a tape, the checkpoints take no more room than one tape.
    size = order * seen.shape[1] + 8
    length = max(_TAPE_BYTES // (32 * size**2), math.isqrt(total) + 1)
    distinct, segments, used = [np.zeros(0)], [], 0
    cuts = np.union1d(np.flatnonzero(changes)[::length], np.flatnonzero(switches))
    for start, stop in itertools.pairwise([*cuts, total]):
        values, index = np.unique(gaps[start:stop], return_inverse=True)
        steps[start:stop, GAP] = used + index
        distinct.append(values)
        segments.append((start, stop, used, used + len(values), min(length, total), regime[start]))
        used += len(values)

    readings = seen.sum(axis=1) @ steps[:, COUNT]
    sizes = np.array([[len(rows), total, used, len(series), len(segments), readings]], np.int64)
    spans = np.array(segments, np.int64).reshape(-1, 6)
    return rows, series, steps, seen, np.concatenate(distinct), spans, sizes
