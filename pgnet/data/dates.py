"""The one parser of dates and durations, for a table's column and for every argument.

A whole column is read under one convention. What that leaves open is refused, never guessed.
"""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from pgnet.arrays import Flags
from pgnet.data import cells

type _Refuse = Callable[[Flags | pd.Series, str], None]

_MINUTE, _HOUR, _DAY = 60.0, 3600.0, 86400.0
SECONDS = {
    word: seconds
    for seconds, words in {
        1e-3: "ms msec millisecond milliseconds",
        1.0: "s sec secs second seconds",
        _MINUTE: "m min mins minute minutes",
        _HOUR: "h hr hrs hour hours hpi hpf",
        _DAY: "d day days dpi dpf",
        7 * _DAY: "w wk wks week weeks",
        365.25 * _DAY / 12: "mo month months",
        365.25 * _DAY / 4: "quarter quarters",
        365.25 * _DAY: "y yr yrs year years",
    }.items()
    for word in words.split()
}
_UNIT = "|".join(sorted(SECONDS, key=len, reverse=True))
# What may stand before a number of time. A whole word is also its unit, but W1 may be a wave.
_UNIT_FIRST = "day|week|wk|month|year|hour|hr|min"
_MARK = "timepoint|time|tp|zt|ct|wave|visit|[tdwh]"
_NUMBER = r"\d+(?:[.,]\d+)?"
TIME_IN_A_LABEL = (  # in order of certainty
    rf"(?:(?:{_MARK})[ _=]?-?|(?<![^_ ])-)?{_NUMBER} ?(?:{_UNIT})",
    rf"(?:{_UNIT_FIRST}|{_MARK})[ _=]?-?{_NUMBER}",
)
_AMOUNT = (
    rf"^(?:(?P<first>{_UNIT_FIRST})|(?P<mark>{_MARK}|x))?[ _=]*(?P<sign>-?)(?P<number>{_NUMBER})"
    rf"[ _]?(?P<unit>{_UNIT})?(?: ?(?P<more>\d+) ?(?P<lesser>{_UNIT}))?$"
)
_CLOCK = (
    r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<sign>-?)(?P<hours>\d+)"
    rf"(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>{_NUMBER}))?)? ?(?:(?P<half>[ap])\.?m\.?)?$"
)
_HALF = r" ?[ap]\.?m\.?"
_STAMP = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<date>.*?)(?:(?:,? at |,? |t|_)"
    rf"(?P<clock>\d\d?(?::\d\d(?::{_NUMBER})?(?:{_HALF})?|{_HALF})) ?(?P<zone>.*))?$"
)
_ZONE = r"^(?:(?:utc|gmt|z)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: \(.*\))?"
_ZONE += r"|(?P<name>[a-z_/]+))$"
_ISO_OFFSET = r"(?i):[\d.]+ ?(?:z|[+-]\d\d:?\d*)$"
# No text fits two of these. Two numbers before a year are the only parts whose order is open.
_FORMS = ("%Y %m %d", "%Y %m", "%Y %b %d", "%Y %b", "%b %Y", "%m %Y", "%d %b %Y", "%b %d %Y")
_WEEKS = "%G w%V %u"
_SHORT_FORMS = ("%d %b %y", "%b %d %y")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_LIKE_A_DATE = (
    rf"(?i)\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}}|\d\W?{_MONTH}[a-z]*\W{{0,2}}\d\d"
    rf"|{_MONTH}[a-z]* \d\d?,? \d{{4}}|^\d{{4}}-?[wmq]\d\d?$"
)
_WRITE_ISO = "write dates as YYYY-MM-DD"


def parse(column: pd.Series, otherwise: str = "") -> pd.Series:
    """Text as dates, as durations, or as numbers if it is like T0, T2.

    Dates with offsets from UTC get the zone of the earliest one; others get none. If no cell can be
    read, the message ends with `otherwise`.
    """
    text = cells.text(column)
    if re.match(r"\d{4}-", text.iloc[0]) and not text.str.contains(_ISO_OFFSET).any():
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if dates.notna().all():
            return dates

    places, distinct = pd.factorize(text)
    spelt = (
        pd.Series(distinct).str.normalize("NFKC").str.lower().str.replace(r"\s+", " ", regex=True)
    )

    def refuse(bad: Flags | pd.Series, problem: str) -> None:
        cells.refuse(column, np.asarray(bad, bool)[places], problem)

    found = _durations(spelt, refuse)
    if found.notna().mean() <= 0.5:
        found = max(found, _dates(spelt, refuse), key=pd.Series.count)
    refuse(found.isna(), "which is neither a number nor a date" + otherwise * (not found.count()))
    return found.take(places).set_axis(column.index).rename(column.name)


def are_dates(column: pd.Series) -> bool:
    """Whether most cells look like dates, be they readable or not."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return True
    if column.dtype.kind != "O":
        return False
    return bool(cells.text(cells.sample(column)).str.contains(_LIKE_A_DATE).mean() > 0.5)


def _parts(text: pd.Series, pattern: str) -> pd.DataFrame:
    """The pattern's named groups: empty where one took no part, and missing without a match."""
    return text.astype(pd.ArrowDtype(pa.string())).str.extract(pattern).astype("str")


def _number(digits: pd.Series) -> pd.Series:
    """Numbers with either decimal mark. An empty text is 0, and a missing one stays missing."""
    return digits.str.replace(",", ".").mask(digits == "", "0").astype(float)


def _sign(parts: pd.DataFrame) -> pd.Series:
    return 1.0 - 2.0 * (parts["sign"] == "-")


def _clock_seconds(text: pd.Series) -> pd.Series:
    """The seconds in 9:30, 9:30:05.2, 9 PM or `1 day, 2:00:00`; otherwise NaN."""
    parts = _parts(text, _CLOCK)
    hours, in_halves = _number(parts["hours"]), parts["half"] != ""
    valid = (hours <= 12).where(in_halves, parts["minutes"] != "")
    hours = hours.mask(in_halves, hours % 12 + 12 * (parts["half"] == "p"))
    seconds = _HOUR * hours + _MINUTE * _number(parts["minutes"]) + _number(parts["seconds"])
    return (_DAY * _number(parts["days"]) + _sign(parts) * seconds).where(valid)


def _durations(text: pd.Series, refuse: _Refuse) -> pd.Series:
    """Times of day and amounts such as 90min as durations, or labels such as T2 as numbers."""
    parts = _parts(text, _AMOUNT)
    number, unit = _number(parts["number"]), parts["first"] + parts["unit"]
    if text.str.contains(r"^[a-z]+ ?-").all():  # in Day-1, Day-2 the hyphen is no minus
        parts["sign"] = ""
    clocks = _clock_seconds(text) if number.isna().any() else number * np.nan
    if clocks.isna().all() and not unit.str.len().sum():
        marks = parts["mark"].dropna()
        return (_sign(parts) * number).where(parts["mark"].isin(marks.mode()[:1]))

    beside = {SECONDS[word] for word in {*unit.dropna()} & SECONDS.keys() - {"m"}}
    if (not beside & {1.0, _HOUR} or max(beside) > _DAY) and parts["number"].notna().mean() > 0.5:
        refuse(unit == "m", "where m could be minutes or months: write min or months")
    seconds = number * unit.map(SECONDS).mask(number == 0, 0.0)
    seconds += _number(parts["more"]) * parts["lesser"].map(SECONDS).fillna(0.0)
    return pd.to_timedelta((_sign(parts) * seconds).fillna(clocks), "s").dt.round("us")


def _dates(text: pd.Series, refuse: _Refuse) -> pd.Series:
    """Dates, each perhaps with a time of day and a zone; NaT where there is none."""
    text = text.str.replace(r"^(.*?) (\d\d?:\d\d.*) (\d{4})$", r"\1 \3 \2", regex=True)  # as in C
    text = text.str.replace(rf"^(\d\d?:[\d:]+(?:{_HALF})?),? (.*)$", r"\2 \1", regex=True)
    text = text.str.replace(r"^(\d{8})[t_](\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4", regex=True)
    text = text.str.replace(r"([a-z]\d{4}):", r"\1 ", regex=True)  # as in SAS
    text = text.str.replace(r"(\d{4},? \d\d?)\.(\d\d)$", r"\1:\2", regex=True)
    text = text.str.replace(r"^x(\d{4})", r"\1", regex=True)  # as R renames a header
    parts = _parts(text, _STAMP)
    places, days = pd.factorize(parts["date"], use_na_sentinel=False)
    days = _days(pd.Series(days), lambda bad, why: refuse(np.asarray(bad, bool)[places], why))
    seconds = _clock_seconds(parts["clock"].mask(parts["clock"] == "", "0:00"))
    seconds = seconds.where(seconds <= _DAY)
    local = days.take(places).set_axis(text.index) + pd.to_timedelta(seconds, "s").dt.round("us")

    zones = _parts(parts["zone"], _ZONE)
    local, stated = local.where(zones["name"].notna()), parts["zone"] != ""
    if not (stated & local.notna()).any():
        return local
    if zones["name"].str.len().sum():  # CST alone names three zones
        other = local.notna() & (parts["zone"] != parts["zone"].iloc[0])
        refuse(other, "in another time zone than the first row: write offsets such as +01:00")
        return local
    minutes = _sign(zones) * (60 * _number(zones["hours"]) + _number(zones["minutes"]))
    if minutes.any():
        refuse(~stated & local.notna(), "without the time zone that other rows have: add it")
    instants = (local - pd.to_timedelta(minutes, "min")).dt.tz_localize("UTC")
    return instants.dt.tz_convert(int(60 * minutes[instants.idxmin()]) or "UTC")


def _days(text: pd.Series, refuse: _Refuse) -> pd.Series:
    """Days of the calendar in any usual spelling; NaT where there is none."""
    words = text.str.replace(r"(\d)(?:st|nd|rd|th)\b(?: of)?", r"\1", regex=True)
    words = words.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", regex=True)
    words = words.str.replace(r"^(\d{4})m(\d\d?)$", r"\1 \2", regex=True)
    words = words.str.replace(r"^(\d{4})-?w(\d\d)$", r"\1 w\2 1", regex=True)  # its Monday
    words = words.str.replace(r"q([1-4])$", lambda q: f" {3 * int(q[1]) - 2}", regex=True)
    words = words.str.replace(r"([a-z]{3})[a-z]*", r" \1 ", regex=True)
    words = words.str.replace(r"[-/., ]+", " ", regex=True).str.strip()

    def as_form(form: str) -> pd.Series:
        return pd.to_datetime(words, format=form, errors="coerce").dt.as_unit("us")

    order = _day_and_month(text, words, refuse)
    days, short = as_form(f"{order} %Y"), as_form(f"{order} %y")
    for form in (*_FORMS, _WEEKS):
        days = days.fillna(as_form(form))
    for form in _SHORT_FORMS:
        short = short.fillna(as_form(form))
    # Two digits mean 1969 to 2068. A reading from the future shows that they do not.
    future = short.dt.year > pd.Timestamp.now().year + 1
    refuse(future, f"whose century is unclear: {_WRITE_ISO}")
    year_first = as_form("%y %m %d")
    if year_first.notna().all() and not np.ptp(year_first) >= np.ptp(short):
        refuse(year_first.notna(), f"where the year could come first or last: {_WRITE_ISO}")
    days = days.fillna(short)
    two_parts = words.str.fullmatch(rf"(?:\d\d?|{_MONTH}) \d\d?|\d\d? {_MONTH}")
    if two_parts.mean() > 0.5:
        advice = f"{_WRITE_ISO}, or set `in_order` if these are mere labels"
        refuse(two_parts, f"which is neither a number nor a date with a year: {advice}")
    return days


def _day_and_month(text: pd.Series, words: pd.Series, refuse: _Refuse) -> str:
    """The format of the first two numbers in 03/04/2024, as the whole column shows it."""
    parts = _parts(words, r"^(?P<first>\d\d?) (?P<second>\d\d?) \d{2,4}$")
    first, second = _number(parts["first"]), _number(parts["second"])
    if (first > 12).any():
        refuse(second > 12, "where the month comes first, unlike in other rows")
    elif (second > 12).any():
        return "%m %d"
    else:  # with points between the numbers, the day comes first everywhere
        unclear = first.notna() & (first != second) & ~text.str.contains(r"\d\. ?\d")
        refuse(unclear, "where day and month could be either way: write YYYY-MM-DD")
    return "%d %m"
