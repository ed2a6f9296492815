"""Take the names of samples, such as T0_rep1 or 2h.b, apart into a time and a series."""

import re

import pandas as pd

from pgnet.data import cells, dates
from pgnet.data.names import quoted
from pgnet.errors import InputError

_FIGURES = r"[xX]?[-+.]?\d[-+\d.,:/ TZ]*"  # a plain number, a date or a time of day
REPLICATE = r"(?:replicate|rep|r)[ _.]?(?:\d+|[a-z])"
# Each has the time as its one group. They stand in order of certainty.
_TIMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<![a-z\d])(?<!\d[.,])x?({dates.TIME_IN_A_LABEL[0]})(?![a-z]|\d\d)",
        rf"(?<![a-z])({dates.TIME_IN_A_LABEL[1]})(?!\d)",
        rf"^x?(\d+(?:\.\d+)?)(?=[ _.-]?(?:{REPLICATE}|[a-z])$)",
        rf"^{REPLICATE}[ _-](\d+(?:\.\d+)?)$",
    )
]
_LABELS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"^(.+?)(?=[ _.-]{REPLICATE}$)", rf"^{REPLICATE}[ _.-](.+)$")
]
_NUMBERED = r"(?i)^(?P<time>[a-z]* ?\d+)(?:[._-](?P<series>\d))?$"
_FINER_TIME = r"\d:\d|(?:^|[^a-z])(?:am|pm|morning|\w*noon|evening|night|early|late|beep|prompt)"
_MOST_NUMBERED = 8  # replicates; 0.1 to 0.9 are more likely tenths


def take_apart(column: pd.Series, in_order: bool) -> pd.DataFrame | None:
    """Each row's `time` and `series`, as text. None if the names do not all hold both.

    A name that is only a time, as pandas and R leave the first of 2h, 2h.1, 2h.2, is series "0".
    Labels that are `in_order` are taken apart only if they have the mark of a replicate.
    """
    if column.dtype.kind != "O" or dates.are_dates(column):
        return None
    some = cells.text(cells.sample(column))
    may_be_numbered = not in_order and some.str.fullmatch(_NUMBERED).all()
    if some.str.fullmatch(_FIGURES).all() and not may_be_numbered:
        return None
    text = cells.text(column)
    names = text.unique().tolist()
    split = _by_numbers(names) if may_be_numbered else None
    split = _by_patterns(names, in_order) if split is None else split
    return None if split is None else split.loc[text].set_axis(column.index)


def holds_a_time(name: str) -> bool:
    """Whether a sample's name is a number or a date, or has a time in it."""
    return bool(re.fullmatch(_FIGURES, name) or any(pattern.search(name) for pattern in _TIMES))


def _by_numbers(names: list[str]) -> pd.DataFrame | None:
    """Names like 0_1, 0_2, 4_1, 4_2, or like 0, 0.1, 4, 4.1 as repeated headers are renamed."""
    split = pd.Series(names, names).str.extract(_NUMBERED).fillna({"series": "0"})
    numbers = split["series"].astype(int)
    count, times = numbers.nunique(), split["time"].nunique()
    counted = numbers.min() <= 1 and numbers.max() - numbers.min() + 1 == count <= _MOST_NUMBERED
    grid = count > 1 and times > 2 and len(names) > 0.8 * count * times
    return split if counted and grid and split["time"].notna().all() else None


def _by_patterns(names: list[str], in_order: bool) -> pd.DataFrame | None:
    """The names' parts by the first pattern that fits them all."""
    for pattern in (*_TIMES, *_LABELS):
        if not all(map(pattern.search, names)):
            continue
        found = [list(pattern.finditer(name)) for name in names]
        splits = [_split([one[at] for one in found]) for at in range(min(map(len, found)))]
        if any(split["time"].tolist() == [name.lstrip("xX") for name in names] for split in splits):
            return None  # they are times, and no more
        splits = [one for one in splits if _is_a_grid(one) and _names_series(one, in_order)]
        if len(splits) > 1:
            raise InputError(
                f"In {names[0]!r}, each of {quoted(s['time'].iloc[0] for s in splits)} could be "
                "the time: write it with its unit, as in 2h or 3days."
            )
        if splits:
            return splits[0]
    return None


def _split(matches: list[re.Match[str]]) -> pd.DataFrame:
    """By each name, the time that was matched, and what is left but for a sample's own number."""
    names, times = [match.string for match in matches], [match[1] for match in matches]
    rests = [f"{m.string[: m.start(1)]}_{m.string[m.end(1) :]}" for m in matches]
    # R puts an X before a leading digit.
    spaced = pd.Series(rests).str.replace(r"^[xX]_|[ _.()-]+", " ", regex=True)
    words = spaced.str.split(expand=True)
    if len(set(times)) < len(times):  # as S1, S2 and so on, which a sequencer adds
        words = words.loc[:, words.nunique() < len(words)]
    series = ["_".join(filter(pd.notna, row)) or "0" for row in words.to_numpy()]
    return pd.DataFrame({"time": times, "series": series}, names)


def _names_series(split: pd.DataFrame, in_order: bool) -> bool:
    """Whether what is left beside the times names series, and is no finer time, as in day1_pm."""
    left = split["series"].str.casefold()
    if in_order:
        return bool(left.str.fullmatch(rf"(.*_)?{REPLICATE}(_.*)?|[a-z]|[1-9]\d*").all())
    return not left.str.contains(_FINER_TIME).any()


def _is_a_grid(split: pd.DataFrame) -> bool:
    """Whether most names are of series with several times, and series have times in common."""
    times = split.groupby("series")["time"].transform("nunique")
    one_series = split["series"].nunique() == 1
    return bool((times > 1).mean() > 0.6 and (one_series or split["time"].duplicated().any()))
