"""A result as one netCDF file. Arrays are variables, and all else is JSON: nothing is pickled."""

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import xarray as xr

from pgnet.errors import InputError
from pgnet.folder import replacing
from pgnet.saving.migrations import MIGRATIONS
from pgnet.saving.schema import FORMAT, SCHEMA, Record

_KINDS = {kind.class_name: name for name, kind in SCHEMA.items()}


def write(result: object, path: str | os.PathLike[str]) -> None:
    """Write the file whole, or raise an `OSError` and leave what was there."""
    file, arrays = Path(path).expanduser(), dict[str, Any]()
    text = json.dumps(_pack(result, "result", arrays, {})).encode()
    arrays["contents"] = ("byte", np.frombuffer(text, np.uint8))
    encoding = {name: {"zlib": True} for name, (_, array) in arrays.items() if array.size > 1}
    # HDF5 crashes the process when a write fails, so it only ever writes to memory.
    dataset = xr.Dataset(arrays, attrs={"pgnet_format": FORMAT})
    whole = dataset.to_netcdf(engine="h5netcdf", encoding=encoding)
    try:
        with whole, replacing(file.parent) as drafts:
            (drafts / file.name).write_bytes(whole)
    except OSError as error:
        cause = error.strerror or error if os.path.isdir(file.parent) else "there is no such folder"
        message = f"Cannot write {path}: {cause}. The result is still in memory."
        raise OSError(error.errno, message) from None


def read(path: str | os.PathLike[str], classes: Mapping[str, type], expected: type) -> Any:
    """The `expected` object in a file of any format, built from the `classes` of its kinds."""

    @functools.cache  # a record that is named twice is one object
    def build(record: Record) -> Any:
        attributes = SCHEMA[record.kind].attributes.items()
        return classes[record.kind](**{own: built(record.fields[name]) for name, own in attributes})

    def built(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(built, value))
        return build(value) if isinstance(value, Record) else value

    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        dataset = xr.load_dataset(path, engine="h5netcdf", mask_and_scale=False)
        version = int(dataset.attrs["pgnet_format"])
        if version <= FORMAT:
            tree = _unpack(json.loads(dataset["contents"].to_numpy().tobytes()), dataset, {})
            for earlier in range(version, FORMAT):
                tree = MIGRATIONS[earlier](tree)
            if not issubclass(classes[tree.kind], expected):
                raise TypeError(f"The file holds a record of the kind {tree.kind!r}.")
            return build(tree)
    except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"{path} is not a result of pgnet, or it is damaged.") from error
    raise InputError(f"{path} has format {version}, from a newer pgnet: upgrade to open it.")


def _pack(value: Any, name: str, arrays: dict[str, Any], seen: dict[int, Any]) -> Any:
    """JSON for a value, as {tag: content} unless it is plain. `name` is its path in the result."""

    def each(parts: Any) -> dict[str, Any]:
        return {key: _pack(part, f"{name}.{key}", arrays, seen) for key, part in parts}

    if kind := _KINDS.get(type(value).__name__):
        if id(value) in seen:
            return {"same": seen[id(value)][0]}
        seen[id(value)], kept = (name, value), SCHEMA[kind].prepare(value)  # held, so ids differ
        fields = ((key, getattr(kept, own)) for key, own in SCHEMA[kind].attributes.items())
        return {"record": [kind, name, each(fields)]}
    match value:
        case tuple() | list():
            parts = list(each(enumerate(value)).values())
            return {"tuple": parts} if isinstance(value, tuple) else parts
        case dict():
            return {"dict": each(value.items())}
        case np.ndarray():
            arrays[name] = ([f"{name}.axis{axis}" for axis in range(value.ndim)], value)
            return {"array": name}
        case pd.DataFrame():  # a table of floats may be wide, and each variable takes its time
            floats = (value.dtypes == np.float64).all()
            cells = value.to_numpy().T if floats else [_cells(c) for _, c in value.items()]
            return each({"cells": cells, "rows": value.index, "columns": value.columns}.items())
        case pd.MultiIndex():
            return each({"levels": list(value.levels), "codes": np.array(value.codes)}.items())
        case pd.Index():
            labels = _cells(value if value.dtype.kind in "iu" else value.map(str))
            return each({"index": labels, "name": value.name and str(value.name)}.items())
        case pd.Timestamp():
            return {"date": value.isoformat(), "zone": _zone_name(value.tz)}
    return value.item() if isinstance(value, np.generic) else value


def _cells(column: Any) -> Any:
    """Numbers as an array, and all else as a list."""
    return column.to_numpy() if column.dtype.kind in "biuf" else column.tolist()


def _zone_name(zone: Any) -> str:
    """The IANA name of a zone from zoneinfo, pytz or dateutil; "" for a fixed offset or none."""
    in_file = getattr(zone, "_filename", "").partition("zoneinfo/")[2]
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or in_file


def _unpack(packed: Any, dataset: xr.Dataset, seen: dict[str, Record]) -> Any:
    """The value that `_pack` was given, with a `Record` for each object of the schema."""

    def inner(part: Any) -> Any:
        return _unpack(part, dataset, seen)

    match packed:
        case list():
            return list(map(inner, packed))
        case {"tuple": parts}:
            return tuple(map(inner, parts))
        case {"dict": parts}:
            return {key: inner(part) for key, part in parts.items()}
        case {"record": [kind, name, fields]}:
            return seen.setdefault(name, Record(kind, inner({"dict": fields})))
        case {"same": name}:
            return seen[name]
        case {"array": name}:
            return dataset[name].to_numpy()
        case {"cells": cells, "rows": rows, "columns": columns}:
            table = pd.DataFrame(dict(enumerate(inner(cells))), inner(rows))
            return table.set_axis(inner(columns), axis=1)
        case {"frame": parts}:  # a table of format 1
            return pd.DataFrame.from_dict(inner({"dict": parts}), "tight")
        case {"levels": levels, "codes": codes}:
            parts = inner(levels)
            return pd.MultiIndex(parts, inner(codes), names=[part.name for part in parts])
        case {"index": labels}:
            return pd.Index(inner(labels), name=packed.get("name"))
        case {"date": text}:
            date, zone = pd.Timestamp(text), packed.get("zone")
            return date.tz_convert(ZoneInfo(zone)) if zone else date
    return packed
