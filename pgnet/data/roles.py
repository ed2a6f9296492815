"""What the user says about a table: its layout, and the role of each column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pgnet.data.names import find, spelling_of
from pgnet.errors import InputError

_ROLES = ("time", "series", "nodes", "inputs", "ignore", "covariates", "depth")
_NO_TIME = " Name the column of times as `time`, or give `step` if the rows are evenly spaced."


@dataclass(frozen=True)
class Roles:
    """The columns that the user named for each role. `time` is empty if the rows are steps."""

    time: list[str]
    series: list[str]
    nodes: list[str] | None  # None leaves them to be all columns without another role
    inputs: list[str]
    ignore: list[str]
    covariates: list[str]
    depth: list[str]
    layout: str
    in_order: bool

    @property
    def keys(self) -> list[str]:
        """The columns that say which row is which."""
        return self.time + self.series

    @property
    def carried(self) -> list[str]:
        """The columns whose values belong to a whole row of readings."""
        return self.inputs + self.covariates + self.depth

    @property
    def named(self) -> list[str]:
        """Every column that has a role."""
        return [name for role in _ROLES for name in getattr(self, role) or ()]

    @property
    def labels(self) -> list[str]:
        """The columns that must stay text, so that 02 is not 2, nor 1.10 the same as 1.1."""
        return with_parts(self.keys if self.in_order else self.series)

    def with_split_keys(self, columns: Sequence[str]) -> Self:
        """The same roles, where a `time` or a `series` such as "day,beep" is two columns.

        A name with a comma that one of the `columns` has stays whole.
        """

        def split(names: list[str]) -> list[str]:
            whole = [name for name in names if "," not in name or spelling_of(name, columns)]
            return [part for name in names for part in ([name] if name in whole else _parts(name))]

        return replace(self, time=split(self.time), series=split(self.series))

    def spelt_as_in(self, columns: Sequence[str]) -> Self:
        """The same roles under the table's own names. A column may have only one."""
        given = {role: getattr(self, role) for role in _ROLES if getattr(self, role) is not None}
        found = {r: find(names, columns, _NO_TIME * (r == "time")) for r, names in given.items()}
        uses = Counter(name for names in found.values() for name in names)
        for name in (name for name, count in uses.items() if count > 1):
            both = " and ".join(f"`{r}`" for r in found for other in found[r] if other == name)
            raise InputError(f"Column {name!r} is given twice: under {both}.")
        return replace(self, **found)  # type: ignore[arg-type]


def with_parts(names: list[str]) -> list[str]:
    """All columns that the `names` may mean, before a header shows which have a comma in them."""
    return list(dict.fromkeys([*names, *(part for name in names for part in _parts(name))]))


def _parts(name: str) -> list[str]:
    return [part.strip() for part in name.split(",")]
