"""Replace codes, such as 1 for yes, 6 for no and 9 for absent, by what they mean."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgnet.arrays import Floats
from pgnet.data import cells
from pgnet.errors import InputError


def parse_codes(listed: str) -> dict[str, str]:
    """The mapping that the command line spells as `1=yes,6=no,9=missing`."""
    parts = [part.rpartition("=") for part in listed.split(",") if part.strip()]
    if not parts or not all(sign for _, sign, _ in parts):
        raise InputError(f"Codes are written like 1=yes,6=no,9=missing, not like {listed!r}.")
    return {code: meaning for code, _, meaning in parts}


def recode(columns: pd.DataFrame, codes: Mapping[Any, Any], decimal: str) -> Floats:
    """Each cell's meaning as a number, or infinity if the `codes` do not list it."""
    if not isinstance(codes, Mapping):
        raise InputError(f"`codes` must be a dict such as {{1: 1, 6: 0, 9: None}}, not {codes!r}.")
    given = pd.Series(list(codes.values()), dtype=object)
    meanings = cells.try_numbers(given, ".")
    if (unclear := ~np.isfinite(meanings) & ~cells.is_blank(given)).any():
        meaning = given[unclear].iloc[0]
        raise InputError(f"A code must mean a number, yes, no or missing, not {meaning!r}.")
    known = dict(zip(_keys(pd.Series(list(codes), dtype=object), "."), meanings, strict=True))

    def look_up(column: pd.Series) -> Floats:
        unlisted = np.where(cells.is_blank(column), np.nan, np.inf)
        return np.array(list(map(known.get, _keys(column, decimal), unlisted)))

    return cells.all_at_once(columns, look_up)


def refuse_unlisted(columns: pd.DataFrame, values: Floats) -> None:
    """Refuse a cell that `recode` found no meaning for, lest it pass for another."""
    for at in np.flatnonzero(np.isinf(values).any(axis=0)):
        cells.refuse(columns.iloc[:, at], np.isinf(values[:, at]), "which `codes` does not list")


def _keys(column: pd.Series, decimal: str) -> list[float | str]:
    """Numbers by their value, and words whatever their case."""
    words, values = cells.text(column).str.casefold(), cells.try_numbers(column, decimal)
    return [w if w.isalpha() or np.isnan(v) else v for w, v in zip(words, values, strict=True)]
