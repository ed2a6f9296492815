"""Match the names that a user gives with those that a table has."""

import difflib
import re
from collections.abc import Hashable, Iterable, Sequence

from pgnet.errors import InputError

type Names = str | Iterable[Hashable] | None

_SHOWN = 8


def plain_name(name: str) -> str:
    """A name without its case and the spaces around it."""
    return name.strip().casefold()


def same_name(one: str, other: str) -> bool:
    """Whether two column names differ at most in case and in spaces around them."""
    return plain_name(one) == plain_name(other)


def words_of(name: object) -> str:
    """A name as lower-case words between spaces: "dayNo" and "Day_no" are both "day no"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.sub(r"[\s_.()\[\]-]+", " ", spaced).strip().casefold()


def natural_order(label: str) -> tuple[str, str]:
    """A key for sorting by which s2 comes before s10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(30), label), label


def as_list(names: Names) -> list[str]:
    """No name, one name or several, as a list of text."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(map(str, names if several else [names]))


def some(names: Sequence[object], most: int = _SHOWN) -> str:
    """The first few `names` between commas, and how many more there are."""
    more = f" and {len(names) - most:,} more" * (len(names) > most)
    return ", ".join(map(str, names[:most])) + more


def quoted(names: Iterable[str], most: int = _SHOWN) -> str:
    """`some` of the names, each in quotes."""
    return some([repr(str(name)) for name in names], most)


def spelling_of(name: str, columns: Sequence[str]) -> str | None:
    """The one of the `columns` that a user means by `name`, or None if there is none."""
    matches = [name] if name in columns else [c for c in columns if same_name(c, name)]
    if len(set(matches)) > 1:
        raise InputError(f"{name!r} could mean column {matches[0]!r} or {matches[-1]!r}.")
    return matches[0] if matches else None


def find(wanted: Sequence[str], columns: Sequence[str], hint: str = "") -> list[str]:
    """The table's own spelling of each name. An error for one that it lacks ends with `hint`."""
    exact, found = set(columns) if wanted else set(), []
    for name in wanted:
        if (column := name if name in exact else spelling_of(name, columns)) is None:
            likeliest = dict.fromkeys([*difflib.get_close_matches(name, columns), *columns])
            shown = quoted(likeliest) or "none"
            raise InputError(f"There is no column {name!r}: the table has {shown}.{hint}")
        found.append(column)
    return found
