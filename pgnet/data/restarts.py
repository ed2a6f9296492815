"""Notice a clock that starts again, before stretches that follow each other are overlaid."""

import re

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data import cells
from pgnet.data.clock import Times
from pgnet.data.container import Data
from pgnet.data.dates import SECONDS
from pgnet.data.names import words_of
from pgnet.data.roles import Roles
from pgnet.data.two_clocks import NUMBERED, names_prompts, unit_of
from pgnet.errors import InputError

_ORDERLY = 3.3  # standard deviations, by which rises outnumber falls in rows that were not shuffled
_SHORTEST_RUN = 3
_SAME_TIME = 0.1  # of the usual gap
_IN_TURN = re.compile(rf"(session|ses|run|block|wave|visit|phase|period|pre ?post|post){NUMBERED}")
_UNIT_ALONE = re.compile(rf"[a-z]+{NUMBERED}")  # hour or day_no, but not hours_slept
_TIME_OF_DAY = r"(?i)\d\d?:\d\d[\d:.]*( ?[ap]m)?"
_TIME_NAME = re.compile(
    r"\b(t|time\w*|epoch|step|stage|period|wave|visit|round|scan|volume|frame|tr|age|h|min|s|sec"
    r"|(second|minute|hour|day|week|month|quarter|year)s?)\b"
)


def find_restart(
    times: Times, roles: Roles, series: Ints, others: pd.DataFrame
) -> tuple[str, str | None] | None:
    """A sentence on where the clock restarts within a series, and the column that it names.

    `others` are the columns that could tell the stretches apart. If the user ignores one that does,
    they are repeated readings of one system, unless its name says that they come in turn.
    """
    order, named = np.argsort(series, kind="stable"), " and ".join(map(repr, roles.time))
    falls = _falls(times.values[order], series[order], times.of_day)
    plainly = falls.any() and (times.of_day or _overlap(times.values[order], series[order], falls))
    folds = plainly or times.of_day or names_prompts(roles.time[0])
    for name, column in others.items() if len(roles.time) == 1 else ():
        if unit_of(column) < SECONDS["day"] or (name in roles.ignore and not folds):
            continue
        separates = folds or _tells_apart(column, times.values, series)
        if separates and _crosses(column, times.values, series):
            return (
                f"The clock in {named} restarts for each value of {name!r}, so they would be "
                f"overlaid: give both as `time`, as in {name},{roles.time[0]}. If those are "
                f"separate experiments, give {name!r} as `series`."
            ), name
    if not falls.any():
        return None

    start = f"The clock in {named} restarts in row {others.index[order][np.argmax(falls)]}"
    for name, column in others.items():
        if _changes_with(column.to_numpy()[order], falls, series[order]):
            in_turn = _IN_TURN.fullmatch(words_of(name))
            if (name in roles.ignore and not in_turn) or (name in roles.carried and not plainly):
                return None
            return (
                f"{start}, where {name!r} changes: add that column to `series`. If all rows are of "
                "one system, sort them by time."
            ), name
    if times.of_day:
        advice = "write times from 0:00 to 23:59, add a column of dates, and give both as `time`"
        return f"{start}: {advice}.", None
    if not plainly:
        return None
    return (
        f"{start}, so stretches would be overlaid: add a column that names each, and give it as "
        "`series`. If they are one unbroken run of evenly spaced rows, give `step` instead, with "
        f"{named} under `ignore`. If they are repeated readings of one system, sort them by time."
    ), None


def find_finer_clock(
    times: Times, day: pd.Series, series: Ints, unused: pd.DataFrame
) -> tuple[str, str] | None:
    """A sentence on a column that orders the rows within each `day` or year, and its name."""
    unit = unit_of(day)
    for name, column in unused.items() if unit >= SECONDS["day"] else ():
        clocks = cells.text(cells.sample(column)).str.fullmatch(_TIME_OF_DAY)
        finer = 0 < unit_of(column) < unit and _UNIT_ALONE.fullmatch(words_of(name))
        within = finer or names_prompts(name) or (len(clocks) and clocks.all())
        if within and _tells_apart(column, times.values, series):
            return (
                f"Rows share their {day.name!r}, and {name!r} tells them apart: give both as "
                f"`time`, as in {day.name},{name}."
            ), name
    return None


def _tells_apart(column: pd.Series, times: Floats, series: Ints) -> bool:
    """Whether rows share their time within a series, but hardly ever also their cell of `column`.

    A rating such as good_day would be shared by chance.
    """
    rows = pd.DataFrame({"series": series, "time": times, "cell": column.array})
    shared = rows.duplicated(["series", "time"]).sum()
    return bool(shared > len(rows) / 4 and rows.duplicated().sum() <= 0.05 * shared)


def _falls(times: Floats, series: Ints, of_day: bool) -> Flags:
    """(N,) the rows at which the clock turns back, if most rows are in order.

    Shuffled rows turn back about as often as not. Rows that only descend never do.
    """
    opens = np.diff(series, prepend=-1) != 0
    steps = np.sign(np.diff(times, prepend=0.0)) * ~opens
    falls = steps * np.sign(steps.sum()) < 0
    chance = np.sqrt((np.count_nonzero(steps) + 2 * opens.sum()) / 3)
    past_midnight = of_day and falls.sum() <= min(opens.sum(), steps.sum())
    return falls & (past_midnight or abs(steps.sum()) >= _ORDERLY * chance)


def _overlap(times: Floats, series: Ints, falls: Flags) -> bool:
    """Whether the runs between `falls` pass through the same times, or begin at the same one."""
    opens, steps = np.diff(series, prepend=-1) != 0, abs(np.diff(times))
    ticks = np.round(times / (_SAME_TIME * np.median(steps[steps > 0])))
    rows = pd.DataFrame({"series": series, "time": ticks, "run": np.cumsum(falls | opens)})
    rows = rows[np.isin(series, series[falls])]
    later = rows["run"] > rows.groupby("series")["run"].transform("first")
    again = (rows["run"] > rows.groupby(["series", "time"])["run"].transform("first")).sum()
    shorter = min(later.sum(), (~later).sum())
    from_the_start = np.mean(times[falls] == times[opens][opens.cumsum() - 1][falls]) > 0.5
    long = rows["run"].value_counts().median() >= _SHORTEST_RUN
    return bool(long and (from_the_start or again >= max(_SHORTEST_RUN, shorter / 2)))


def _crosses(days: pd.Series, times: Floats, series: Ints) -> bool:
    """Whether the times begin anew each day. Samples of an epoch have their days inside it."""
    rows = pd.DataFrame({"series": series, "day": pd.factorize(days)[0], "time": times})
    spans = (
        rows.groupby(["series", "day"])["time"].agg(["min", "max"]).sort_values(["series", "min"])
    )
    overlaps = spans["min"] < spans.groupby("series")["max"].shift()
    following = len(spans) - len(spans.index.unique("series"))
    return bool(overlaps.sum() > following / 2 and (spans["min"] < spans["max"]).mean() > 0.5)


def _changes_with(column: np.ndarray, falls: Flags, series: Ints) -> bool:
    """Whether a column changes where the clock restarts, and nowhere else within a series."""
    levels = pd.factorize(cells.text(pd.Series(column)))[0]
    changes = (np.diff(levels) != 0) & (np.diff(series) == 0)
    stretches = changes.sum() + len(np.unique(series))
    return bool(
        (changes >= falls[1:]).all()
        and changes.sum() <= 3 * falls.sum()
        and len(levels) >= _SHORTEST_RUN * stretches
    )


def refuse_overlaid_counters(data: Data) -> None:
    """Raise if the times only count each series' rows. Epochs would then pool unrelated rows."""
    name = data.time_unit.removeprefix("unit of ")
    if len(data.series_names) == 1 or name == data.time_unit or _TIME_NAME.search(words_of(name)):
        return
    starts = data.times[data.opens]
    if np.isin(starts, (0, 1)).all() and (np.diff(data.times)[~data.opens[1:]] == 1).all():
        raise InputError(
            f"Column {name!r} counts the rows and restarts in each series, so epochs would overlay "
            "them. If they follow each other, give `step` in place of `time` and `series`, with "
            "those columns under `ignore`. If they run side by side, give `step` in place of "
            "`time` alone."
        )
