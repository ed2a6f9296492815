"""The traits of real tables that a model looks for unasked, and the options that override that."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pgnet.arguments import check_counts
from pgnet.arrays import Floats
from pgnet.data import clock
from pgnet.data.container import Data
from pgnet.errors import InputError, check_choice

TRAITS = ("warp", "outliers", "stride", "spread", "cycles", "steps", "hidden", "leaks", "widening")


def check_without(without: str | Iterable[str]) -> set[str]:
    """The traits that the user rules out."""
    given = [without] if isinstance(without, str) else without
    names = {str(name).strip().lower() for name in given}
    for name in sorted(names):
        check_choice("A name under `without`", name, *TRAITS, "all")
    return set(TRAITS) if "all" in names else names


def open_traits(data: Data, without: set[str], hidden: int | None, directed: bool) -> set[str]:
    """The traits that are left to the data.

    A response to inputs would itself be taken for a step, or for a spell of greater spread. Only an
    undirected network has leaks.
    """
    closed = without | ({"steps", "spread"} if data.input_names else set())
    closed |= {"leaks"} if directed else set()
    return set(TRAITS) - closed - (set() if hidden is None else {"hidden"})


def check_hidden(hidden: int | None, data: Data) -> int:
    """The number of hidden drivers that the user gave, or 0."""
    check_counts(1, hidden=(hidden or 0, 0))
    if hidden and hidden >= len(data.nodes):
        raise InputError(f"`hidden` must be less than the number of nodes, {len(data.nodes)}.")
    return int(hidden or 0)


def check_periods(cycles: Any, data: Data) -> Floats:
    """The periods that the user gave, in the table's unit of time."""
    periods = []
    for given in cycles if pd.api.types.is_list_like(cycles) else [cycles]:
        period = clock.amount(given, "A period under `cycles`")
        if isinstance(period, pd.Timedelta):
            if data.time_unit not in clock.UNITS:
                raise InputError(
                    f"The times are plain numbers: give `cycles` in their unit, not {given!r}."
                )
            period /= pd.Timedelta(1, data.time_unit)
        if not period > 0:
            raise InputError(f"A period under `cycles` must be positive, not {given!r}.")
        periods.append(period)
    return np.unique(periods).astype(float)
