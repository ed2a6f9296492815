"""Tables of pairs of nodes, as pathway databases export them or as people type them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data import cells
from pgnet.data.names import plain_name
from pgnet.data.sheet import read_sheet
from pgnet.errors import InputError

type PairSource = str | os.PathLike[str] | pd.DataFrame | Mapping[Any, Any] | Iterable[Any]

_SOURCES = ("source", "from", "regulator", "tf", "node1", "#node1", "gene1", "source_genesymbol")
_TARGETS = ("target", "to", "node2", "gene2", "target_genesymbol")
_PROBABILITIES = ("probability", "prob", "belief", "prior")
_WORDS = {"required": 1.0, "forbidden": 0.0, "believed": np.nan}


class Pairs(NamedTuple):
    """The rows that join two different nodes."""

    ends: Ints  # (rows, 2) the positions of the source and the target
    probability: Floats  # (rows,) NaN where none is given
    selected: Flags  # (rows,) False where a column of that name says so
    unmatched: tuple[str, ...]  # the names in other rows that are no node's


def read_pairs(source: PairSource, nodes: tuple[str, ...]) -> Pairs:
    """Read a file, a DataFrame, (source, target[, probability]) rows, or {pair: probability}."""
    if isinstance(source, str | os.PathLike):
        frame, decimal = _from_file(Path(source).expanduser(), nodes)
    else:
        frame, decimal = _from_python(source), "."
    columns = [cells.text(column) for _, column in frame.items()]
    if len(columns) < 2:
        raise InputError("A table of pairs needs two columns of names: `source` and `target`.")
    filled = np.any([column != "" for column in columns], axis=0)
    columns = [column[filled] for column in columns]
    headers = [plain_name(str(name)) for name in frame.columns]

    places = [_places(column, nodes) for column in columns]
    both = _name_columns(headers, [int((place >= 0).sum()) for place in places])
    for at in both:
        cells.require(columns[at], columns[at] == "", "name")
    ends, names = (np.column_stack([part[at] for at in both]) for part in (places, columns))
    kept = (ends >= 0).all(axis=1) & (ends[:, 0] != ends[:, 1])

    others = {at: column for at, column in enumerate(columns) if at not in both}
    selected = np.ones(len(ends), bool)
    if "selected" in headers:
        selected = cells.numbers(columns[headers.index("selected")], decimal) != 0
    probability = _probabilities(others, headers, decimal, len(ends))
    unmatched = tuple(dict.fromkeys(names[ends < 0].tolist()))
    return Pairs(ends[kept], probability[kept], selected[kept], unmatched)


def _from_file(path: Path, nodes: tuple[str, ...]) -> tuple[pd.DataFrame, str]:
    words = (*_SOURCES, *_TARGETS, *_PROBABILITIES)
    frame, decimal, *_ = read_sheet(path, words, lambda *_: True)
    first = set(map(plain_name, frame.columns))
    if len(first.intersection(words)) < 2 and not first.isdisjoint(map(plain_name, nodes)):
        row = frame.index.start - 1  # the file has no header, so that row is a pair too
        rows = np.vstack([frame.columns, frame.to_numpy()])
        frame = pd.DataFrame(rows, range(row, row + len(rows)), range(1, rows.shape[1] + 1))
        for name, column in frame.iloc[:, 2:].items():
            values = cells.try_numbers(column, decimal)
            if np.isfinite(values).any() and np.nanmin(values) >= 0 and np.nanmax(values) <= 1:
                raise InputError(
                    f"Column {name} of {path} may hold probabilities, but has no name: "
                    "add a header such as source,target,probability."
                )
    return frame, decimal


def _from_python(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping):
        source = [(*p, value) if isinstance(p, tuple) else p for p, value in source.items()]
    rows = list(source) if isinstance(source, Iterable) else [source]
    for row in rows:
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) not in (2, 3):
            raise InputError(f"An edge must be a (source, target) pair, not {row!r}.")
    rows = [(*row, None)[:3] for row in rows]
    return pd.DataFrame(rows, columns=["source", "target", "probability"], dtype=object)


def _places(names: pd.Series, nodes: tuple[str, ...]) -> Ints:
    """Each name's position among the nodes, or -1. Case counts only where it tells nodes apart."""
    exact = {node: at for at, node in enumerate(nodes)}
    plain = pd.Series(range(len(nodes)), list(map(plain_name, nodes)))
    plain = plain[~plain.index.duplicated(keep=False)]
    # edges.csv puts an apostrophe before each part of a name that a spreadsheet would run.
    loose = names.str.replace(r"(^|[;\t\r\n])'", r"\1", regex=True).str.casefold().map(plain)
    return np.asarray(names.map(exact).fillna(loose).fillna(-1), np.int64)


def _name_columns(headers: list[str], matches: list[int]) -> tuple[int, int]:
    """The source's column and the target's.

    Databases give several kinds of identifier, so those that match most nodes are taken.
    """
    sources, targets = (
        [at for at, header in enumerate(headers) if header in words]
        for words in (_SOURCES, _TARGETS)
    )
    if sources and targets and any(matches[at] for at in sources + targets):
        return max(sources, key=matches.__getitem__), max(targets, key=matches.__getitem__)
    one, other = sorted(sorted(range(len(headers)), key=lambda at: -matches[at])[:2])
    return (other, one) if one in targets or other in sources else (one, other)


def _probabilities(
    columns: Mapping[int, pd.Series], headers: list[str], decimal: str, rows: int
) -> Floats:
    """From a column of probabilities, and from any that says "required" or "forbidden"."""
    probability, certain = np.full(rows, np.nan), np.full(rows, np.nan)
    for at, column in columns.items():
        words = column.str.casefold()
        certain = np.where(np.isnan(certain), words.map(_WORDS).to_numpy(float), certain)
        if headers[at] in _PROBABILITIES:
            figures = column.where(~words.isin(_WORDS), "").str.removesuffix("%")
            whole = np.where(words.str.endswith("%"), 100, 1)
            probability = cells.numbers(figures, decimal) / whole
            cells.refuse(
                column, (probability < 0) | (probability > 1), "which is not between 0 and 1"
            )
    return np.where(np.isnan(certain), probability, certain)
