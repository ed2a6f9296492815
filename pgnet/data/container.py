"""The validated table that every model takes."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data import clock, overview
from pgnet.errors import InputError, check_choice

_LEAST_COMPACT_DATE = 19000000  # a number such as 20240316 is a date, where the times are dates
_BY_ROW = ("times", "values", "series", "inputs", "rows", "covariates", "depth")


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Readings of P nodes in N rows, sorted by series and then by time. Made by `pgnet.read`."""

    times: Floats  # (N,) in `time_unit`; dates count from `origin`
    values: Floats  # (N, P) with NaN for missing cells
    nodes: tuple[str, ...]
    series: Ints  # (N,) positions in `series_names`
    series_names: tuple[str, ...]
    inputs: Floats  # (N, inputs)
    input_names: tuple[str, ...]
    rows: pd.Index  # (N,) each row's number in the file, or its label in the DataFrame
    time_unit: str
    origin: pd.Timestamp | None = None
    time_labels: tuple[str, ...] = ()  # of the times 0, 1, 2..., if the table has only an order
    covariates: Floats | None = None  # (N, C) what shifts its own row's readings; NaN if missing
    covariate_names: tuple[str, ...] = ()  # the indicator of a level is named like "site=B"
    kinds: tuple[str, ...] = ()  # each node's stated kind of reading, or ""; or else empty
    depth: Floats | None = None  # (N,) the total behind each row's counts; may be NaN without any
    notes: tuple[str, ...] = ()  # what was decided in reading, one sentence each

    def __post_init__(self) -> None:
        # A model plans its work once, so the arrays must not change behind its back.
        for name in _BY_ROW:
            if isinstance(array := getattr(self, name), np.ndarray):
                array.setflags(write=False)

    def __repr__(self) -> str:
        return overview.as_text(self)

    def _repr_html_(self) -> str:
        return overview.as_html(self)

    @property
    def seen(self) -> Flags:
        """(N, P) which cells have a reading."""
        return ~np.isnan(self.values)

    @property
    def opens(self) -> Flags:
        """(N,) which rows are the first of their series."""
        return np.diff(self.series, prepend=-1) != 0

    @property
    def gaps(self) -> Floats:
        """The times, above 0, from each row with readings to the next in its series."""
        rows = self.seen.any(axis=1)
        gaps = np.diff(self.times[rows])[np.diff(self.series[rows]) == 0]
        return gaps[gaps > 0]

    def to_labels(self, times: Floats) -> Any:
        """Times as the table gave them: dates, or else numbers."""
        if self.origin is None:
            return times
        return (self.origin + pd.to_timedelta(times, self.time_unit)).round("us").as_unit("us")

    def to_numbers(self, times: Any, what: str = "`times`") -> Floats:
        """Numbers as they are, and dates or durations in `time_unit`. `what` names them in errors.

        Text is read as a table's would be. A date without a zone is in the table's.
        """
        given = clock.arguments(times, what)
        if (
            given.dtype.kind == "f"
            and self.origin is not None
            and given.min() > _LEAST_COMPACT_DATE
        ):
            given = clock.arguments(given.astype(str), what)
        if given.dtype.kind == "f":
            return given.to_numpy(float)
        dated, zone = given.dtype.kind == "M", getattr(self.origin, "tz", None)
        if self.time_unit not in clock.UNITS or (dated and self.origin is None):
            kind = "durations" if self.time_unit in clock.UNITS else "plain numbers"
            raise InputError(f"These are not times like the table's, which are {kind}: see {what}.")
        try:
            if dated:
                given = (given if given.dt.tz else given.dt.tz_localize(zone)) - self.origin
        except (ValueError, TypeError) as error:
            raise InputError(f"These are not times like the table's: {error}") from error
        return (given / pd.Timedelta(1, self.time_unit)).to_numpy(float)

    def interpolate(
        self, columns: Floats, series: Ints, times: Floats, beyond: float | None = None
    ) -> Floats:
        """`columns` (N, C) at other `times` in the `series`, on straight lines between the rows.

        Before a series' first row and after its last, they are `beyond`, or else as in that row.
        The table's own `times` give the columns themselves, also where rows share a time.
        """
        if times is self.times:
            return columns
        found = np.empty((len(times), columns.shape[1]))
        for one in np.unique(series):
            known, wanted = self.series == one, series == one
            for at, column in enumerate(columns[known].T):
                found[wanted, at] = np.interp(
                    times[wanted], self.times[known], column, *[beyond] * 2
                )
        return found

    def keep_nodes(self, keep: Flags) -> Self:
        """The same rows, with only the nodes marked in `keep` (P,)."""
        nodes = tuple(name for name, kept in zip(self.nodes, keep, strict=True) if kept)
        kinds = tuple(compress(self.kinds, keep))
        values = np.ascontiguousarray(self.values[:, keep])
        return replace(self, values=values, nodes=nodes, kinds=kinds)

    def keep_rows(self, keep: Flags) -> Self:
        """The rows marked in `keep` (N,), which must include one of each series."""
        present = [name for name in _BY_ROW if getattr(self, name) is not None]
        return replace(self, **{name: getattr(self, name)[keep] for name in present})

    def transform(self, kind: str) -> Self:
        """The same table with the square roots ("sqrt") or natural logs ("log") of the readings."""
        check_choice("The transform", kind, "sqrt", "log")
        if self.depth is not None or "counts" in self.kinds:
            cause = "`depth`" if self.depth is not None else "counts in `readings`"
            raise InputError(
                f"A transform cannot be combined with {cause}: counts are modelled as they were "
                f"counted, and their {kind} is no longer a count. Leave out `transform`."
            )
        refused = np.argwhere(self.values < 0 if kind == "sqrt" else self.values <= 0)
        if len(refused):
            row, node = refused[0]
            raise InputError(
                f"Column {self.nodes[node]!r} has {self.values[row, node]:g} in row "
                f"{self.rows[row]}, which has no {'square root' if kind == 'sqrt' else 'log'}."
            )
        return replace(self, values=getattr(np, kind)(self.values))
