"""From whatever a user has, be it a file, an array or a list of those, to one wide `Table`."""

import importlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from pgnet.data import layouts
from pgnet.data.names import plain_name, quoted, same_name, spelling_of
from pgnet.data.node_rows import NAME_HEADERS
from pgnet.data.roles import Roles, with_parts
from pgnet.data.sheet import read_sheet
from pgnet.data.table import Table
from pgnet.errors import InputError

_MOST_CELLS = 200_000_000  # of a sparse matrix, which reading makes dense


def load(source: Any, roles: Roles) -> Table:
    """The table with one column for each node. Several sources are one series each."""
    if isinstance(source, np.ndarray) and source.ndim == 3:
        source = list(source)
    if isinstance(source, list | tuple) and source:
        source = dict(zip(_series_names(source), source, strict=True))
    elif not (isinstance(source, Mapping) and source and all(map(_is_table, source.values()))):
        return layouts.to_wide(_open(source, roles), roles)
    tables = {}
    for name, part in source.items():
        try:
            tables[str(name)] = layouts.to_wide(_open(part, roles), roles)
        except InputError as error:
            raise InputError(f"In {name}: {error}") from error
    return _joined(tables, roles)


def _is_table(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or len(getattr(source, "shape", ())) == 2


def _series_names(sources: list[Any] | tuple[Any, ...]) -> list[str]:
    """Files' names, with as many of their folders as tell them apart; or else 1, 2, 3."""
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        return [str(number) for number in range(1, len(sources) + 1)]
    paths = [Path(source).expanduser().absolute() for source in sources]
    for path in (path for at, path in enumerate(paths) if path in paths[:at]):
        raise InputError(f"{path} is given twice.")
    for depth in range(1, max(len(path.parts) for path in paths)):
        names = ["/".join(path.with_suffix("").parts[-depth:]) for path in paths]
        if len(set(map(plain_name, names))) == len(names):
            return names
    return [path.name for path in paths]


def _joined(tables: dict[str, Table], roles: Roles) -> Table:
    """The tables below each other, which must have the same columns in any order."""
    (first_name, first), frames, series = next(iter(tables.items())), [], []
    spelling = {plain_name(name): name for name in first.frame.columns}
    optional = {*map(plain_name, roles.ignore), *map(plain_name, first.annotations)}
    for name, table in tables.items():
        own = table.columns(list(table.frame.columns))
        differing = (spelling.keys() ^ set(map(plain_name, own.columns))) - optional
        if roles.nodes is not None:
            differing &= set(map(plain_name, with_parts(roles.named)))
        if differing:
            odd = [c for c in [*spelling.values(), *own.columns] if plain_name(c) in differing]
            raise InputError(
                f"{first_name} and {name} differ in their columns, in {quoted(odd)}: list those "
                "under `ignore`, or choose the `nodes` that all have."
            )
        known = [spelling.get(plain_name(c), c) if c not in first.frame else c for c in own.columns]
        frames.append(own.set_axis(known, axis=1).set_axis(own.index.map(f"{{}} of {name}".format)))
        within = "" if table.series is None else "/" + table.series.to_numpy(object)
        series.append(pd.Series(name + within, frames[-1].index))
    decimal = "," if any(table.decimal == "," for table in tables.values()) else "."
    notes = tuple(dict.fromkeys(note for table in tables.values() for note in table.notes))
    return Table(pd.concat(frames), decimal, first.annotations, pd.concat(series), notes)


def _open(source: Any, roles: Roles) -> Table:
    """The cells of one source, in its own layout."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.suffix.lower() not in _FORMATS:
            return _from_sheet(path, roles)
        kind, reader = _FORMATS[path.suffix.lower()]
        try:
            source = reader(path)
        except InputError:
            raise
        except Exception as error:  # each library has errors of its own for a damaged file
            raise InputError(f"Cannot read {path} as {kind}: {error}") from error
    if hasattr(source, "obs") and hasattr(source, "var_names"):
        return _from_anndata(source, roles)
    if isinstance(source, np.ndarray):
        source = _from_array(source, roles)
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            "Data must be a path, a DataFrame, an array, an AnnData or a list of those, not "
            f"{type(source).__name__}."
        )
    return Table(_from_frame(source, roles))


def _from_sheet(path: Path, roles: Roles) -> Table:
    labels = {*map(plain_name, roles.labels)}
    if roles.layout == "rows":
        table = read_sheet(path, [], lambda at, _: at == 0, stepped=not roles.time)
        if table.frame.iloc[:, 0].str.strip().str.casefold().isin(labels).any():
            return read_sheet(path, [], lambda *_: True, stepped=not roles.time)
        return table

    labels |= {*NAME_HEADERS}
    ignored, named = (
        {*map(plain_name, names)} for names in (roles.ignore, with_parts(roles.named))
    )

    def is_text(_: int, name: str) -> bool:
        return plain_name(name) in labels or roles.layout == "long"

    def is_used(_: int, name: str) -> bool:
        chosen = roles.nodes is None or plain_name(name) in named or roles.layout == "long"
        return chosen and plain_name(name) not in ignored

    return read_sheet(
        path, with_parts(roles.time or roles.series), is_text, is_used, not roles.time
    )


def _from_frame(frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Columns named by text, with those levels of the index that have a role."""
    frame = frame.set_axis([str(name).strip() for name in frame.columns], axis="columns")
    for name in with_parts(roles.keys):
        if not any(same_name(name, column) for column in frame.columns):
            for level in frame.index.names:
                if level is not None and same_name(name, str(level)):
                    frame[str(level)] = frame.index.get_level_values(level)
    return frame


def _from_array(array: np.ndarray, roles: Roles) -> pd.DataFrame:
    """An array's nodes are x0, x1 and so on, unless `nodes` has a name for each."""
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim != 2:
        raise InputError(f"An array must have rows and columns, not the shape {array.shape}.")
    names = [f"x{at}" for at in range(array.shape[roles.layout != "rows"])]
    if roles.nodes and len(roles.nodes) == len(names) and not {*roles.nodes} & {*names}:
        names = roles.nodes
    return pd.DataFrame(array, **{"index" if roles.layout == "rows" else "columns": names})


def _from_anndata(source: Any, roles: Roles) -> Table:
    """The matrix X as the nodes, beside the columns of `obs`."""
    if source.X is None:
        raise InputError(
            "The AnnData has no matrix X: set it to the layer that holds the readings."
        )
    if roles.nodes is not None:
        source = source[:, source.var_names.str.casefold().isin([*map(plain_name, roles.named)])]
    if source.n_obs * source.n_vars > _MOST_CELLS:
        raise InputError(
            f"The AnnData has {source.n_obs:,} rows of {source.n_vars:,} nodes, and at most "
            f"{_MOST_CELLS:,} cells are read: choose `nodes`, or average the cells of each sample."
        )
    readings, about = source.to_df(), _from_frame(source.obs, roles)
    names = list(readings.columns)
    has_role = [
        spelling_of(name, list(about.columns)) for name in with_parts(roles.keys) + roles.carried
    ]
    about = about[[name for name in about.columns if name in has_role or name not in names]]
    readings = readings.drop(columns=about.columns, errors="ignore")
    return Table(pd.concat([about, readings], axis="columns"), annotations=tuple(about.columns))


def _extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This file needs {module}, which pgnet's extra {extra!r} brings: run "
            f'pip install ".[{extra}]" in the clone of pgnet, or pip install {module}'
        ) from error


def _whole_where_possible(frame: pd.DataFrame) -> pd.DataFrame:
    """SPSS and Stata keep even a person's number as a double, which would be the label 1.0."""
    return frame.assign(**frame.select_dtypes(float).convert_dtypes())


def _spss(path: Path) -> pd.DataFrame:
    """Values, and not their labels. Those that the file declares as missing are NaN."""
    return _whole_where_possible(_extra("pyreadstat", "spss").read_sav(path, user_missing=False)[0])


def _stata(path: Path) -> pd.DataFrame:
    """Values, and not their labels. Stata's missing values . and .a to .z are NaN."""
    return _whole_where_possible(pd.read_stata(path, convert_categoricals=False))


_FORMATS: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".parquet": ("Parquet", pd.read_parquet),
    ".pq": ("Parquet", pd.read_parquet),
    ".feather": ("Feather", pd.read_feather),
    ".npy": ("NumPy", np.load),
    ".h5ad": ("AnnData", lambda path: _extra("anndata", "anndata").read_h5ad(path)),
    ".sav": ("SPSS", _spss),
    ".zsav": ("SPSS", _spss),
    ".dta": ("Stata", _stata),
}
