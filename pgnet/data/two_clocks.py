"""Times from several columns: a day with a time of day or a prompt, or the parts of a date."""

import re

import numpy as np
import pandas as pd

from pgnet.arrays import Ints
from pgnet.data import cells, clock, dates
from pgnet.data.names import quoted, words_of
from pgnet.errors import InputError

NUMBERED = r"( ?(no|nr|num|number|id|var|index))?"  # as in dayNo and beep_nr
_DAY_NAME = re.compile(rf"(.* )?(day|date|tag|datum|dag|jour|d[ií]a)s?{NUMBERED}")
_PROMPT_NAME = re.compile(rf"(beep|prompt|ping|notification|clock|time of day){NUMBERED}")
_CALENDAR = {"year", "quarter", "month", "day", "hour", "minute", "second"}
_DAY, _HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
# Prompts have no hours. They are spread evenly over half a day, and the other half is the night.
_FIRST_PROMPT, _WAKING, _MOST_PROMPTS = 9 * _HOUR, 12 * _HOUR, 100


def names_days(column: pd.Series) -> bool:
    """Whether a column holds dates, or is named as one of days."""
    return bool(_DAY_NAME.fullmatch(words_of(column.name))) or dates.are_dates(column)


def names_prompts(name: object) -> bool:
    """Whether a column is named as one that orders the rows of a day."""
    return bool(_PROMPT_NAME.fullmatch(words_of(name)))


def unit_of(column: pd.Series) -> float:
    """The seconds in the unit of time that a column is named after, or holds dates in; or 0."""
    if names_days(column):
        return dates.SECONDS["day"]
    words = [word for word in words_of(column.name).split() if len(word) > 1 or word == "h"]
    return next((dates.SECONDS[word] for word in words if word in dates.SECONDS), 0.0)


def combined(columns: pd.DataFrame, decimal: str, in_order: bool, series: Ints) -> clock.Times:
    """The times (N,) that several columns give together, in whatever order they are named."""
    parts = sorted((column for _, column in columns.items()), key=lambda part: -unit_of(part))
    names = [words_of(part.name).removesuffix("s") for part in parts]
    if names[0] == "year" and set(names) <= _CALENDAR and {"month", "quarter"} & set(names):
        return clock.as_numbers(_from_calendar(dict(zip(names, parts, strict=True)), decimal))
    first, *others = parts
    start, unit = clock.moments(first, decimal, ""), unit_of(first)
    if start.dtype.kind == "M" or (not unit and names_prompts(others[0].name)):
        unit = dates.SECONDS["day"]
    if not 0 < unit <= dates.SECONDS["week"]:
        raise InputError(
            f"Columns {quoted(columns.columns)} make no time together: give a date, or columns "
            "named like day and hour, or year, month and day. Runs go under `series`."
        )
    zone = start.dt.tz if start.dtype.kind == "M" else None
    if start.dtype.kind == "M":
        start = start.dt.tz_localize(None).dt.normalize()
    start, notes = pd.to_timedelta(start * unit, "s") if start.dtype.kind == "f" else start, []
    for part in others:
        if in_order:
            later = pd.Series(clock.from_labels(part, series, start).values, part.index)
        else:
            later = clock.moments(part, decimal)
        if later.dtype.kind == "f" and unit == dates.SECONDS["day"] and not unit_of(part):
            later, note = _prompts(later.rename(part.name), start, series)
            notes.append(note)
        later = _within(later.rename(part.name), unit)
        _refuse_nights(part, start, later, series)
        start, unit = start + later, unit_of(part) or unit
    start = start if zone is None else start.dt.tz_localize(zone)
    return clock.as_numbers(start)._replace(notes=tuple(notes))


def _from_calendar(parts: dict[str, pd.Series], decimal: str) -> pd.Series:
    """Dates from a year, a month or a quarter, and perhaps more."""
    fields, last = {"day": 1}, [*parts.values()][-1]
    for name, part in parts.items():
        text = cells.text(part).str.lower()
        by_name = pd.to_datetime(text.str[:3], format="%b", errors="coerce").dt.month
        numbers = pd.Series(cells.try_numbers(text.str.removeprefix("q"), decimal), part.index)
        fields |= (
            {"month": 3 * numbers - 2} if name == "quarter" else {name: numbers.fillna(by_name)}
        )
    found = pd.to_datetime(pd.DataFrame(fields), errors="coerce")
    cells.refuse(last, found.isna(), "which makes no date with the other columns of time")
    return found


def _within(later: pd.Series, unit: float) -> pd.Series:
    """Durations from a column that counts within the `unit` of the one before, given in seconds."""
    if later.dtype.kind == "f" and unit_of(later):
        later = pd.to_timedelta(later * unit_of(later), "s")
    if later.dtype.kind != "m" or later.max().total_seconds() > 1.25 * unit:  # 26:00 is that night
        raise InputError(
            f"Column {later.name!r} does not count within the other column of time: give it alone "
            "as `time` if it runs on, or write times of day like 9:30."
        )
    return later


def _refuse_nights(column: pd.Series, days: pd.Series, later: pd.Series, series: Ints) -> None:
    """Refuse a time of day that goes back, as 0:30 or an afternoon's 2:00, among rows in order."""
    same_day = (days.diff() == 0 * _DAY) & (np.diff(series, prepend=-1) == 0)
    back = same_day & (later.diff() < 0 * _DAY)
    if back.sum() <= same_day.sum() / 3 and (later.diff()[back] < -_DAY / 4).all():
        problem = (
            "after a later time of that day: write hours to 23, and past midnight the next day"
        )
        cells.refuse(column, back, problem)


def _prompts(numbers: pd.Series, days: pd.Series, series: Ints) -> tuple[pd.Series, str]:
    """The time of day for each of a day's numbered prompts, and a sentence that states it."""
    first, count = numbers.min(), int(np.ptp(numbers)) + 1
    if first not in (0, 1) or count > _MOST_PROMPTS or (numbers % 1).any():
        raise InputError(
            f"Column {numbers.name!r} holds neither times of day nor each day's prompts 1, 2, 3: "
            "write times of day like 9:30. If it counts hours, minutes or seconds since midnight, "
            "put that word in its name."
        )
    spans = days.groupby([series, numbers.to_numpy()]).nunique()
    if count > 1 and spans.max() == 1 and days.groupby(series).nunique().max() > 2:
        raise InputError(
            f"Column {numbers.name!r} counts on from day to day: give it alone as `time`, or "
            "number each day's prompts from 1."
        )
    hours = _WAKING / count / _HOUR
    note = (
        f"Prompts carry no hours, so a day's {count} are taken as {hours:.3g} hours apart, and the "
        f"night as {24 - (count - 1) * hours:.3g} hours."
    )
    return _FIRST_PROMPT + (numbers - first) * _WAKING / count, note
