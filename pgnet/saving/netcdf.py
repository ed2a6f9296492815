"""A result as one netCDF file. Arrays are variables, and all else is JSON: nothing is pickled."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.folder import replacing
from pgnet.gp.engines.choice import Plan
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.inputs import Target
from pgnet.gp.model.statement import Settings
from pgnet.gp.results.estimate import Estimate
from pgnet.gp.results.posterior import Posterior
from pgnet.gp.results.regulation import Regulation
from pgnet.gp.results.search import Search
from pgnet.htergm.entries import Entries
from pgnet.htergm.panel import Panel
from pgnet.htergm.results.posterior import RewiringPosterior
from pgnet.htergm.results.relaxation import Relaxation
from pgnet.htergm.results.rewiring import Rewiring
from pgnet.output.result import Result

FORMAT = 1
# The only types that a file can name. Their fields are the format: a change needs a migration.
_FIXED_NETWORK = (Estimate, Search, Posterior, Regulation, Fitted, Settings, Data, Plan, Target)
_REWIRING = (Relaxation, RewiringPosterior, Panel, Entries)
_RECORDS = {kind.__name__: kind for kind in (*_FIXED_NETWORK, *_REWIRING)}


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the file whole, or leave what was there."""
    path, arrays = Path(path).expanduser(), dict[str, Any]()
    text = json.dumps(_pack(result, "result", arrays, {})).encode()
    arrays["contents"] = ("byte", np.frombuffer(text, np.uint8))
    encoding = {name: {"zlib": True} for name, (_, array) in arrays.items() if array.size > 1}
    with replacing(path.parent) as drafts:
        dataset = xr.Dataset(arrays, attrs={"pgnet_format": FORMAT})
        dataset.to_netcdf(drafts / path.name, engine="h5netcdf", encoding=encoding)


def load(path: str | os.PathLike[str]) -> Estimate | Rewiring:
    """Open a result that `result.save` wrote."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    damaged = InputError(f"{path} is not a result of pgnet, or it is damaged.")
    try:
        dataset = xr.load_dataset(path, engine="h5netcdf", mask_and_scale=False)
        version = int(dataset.attrs["pgnet_format"])
        if version <= FORMAT:
            return _unpack(json.loads(dataset["contents"].to_numpy().tobytes()), dataset, {})
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise damaged from error
    raise InputError(f"{path} has format {version}, from a newer pgnet: upgrade to open it.")


def _pack(value: Any, name: str, arrays: dict[str, Any], seen: dict[int, str]) -> Any:
    """JSON for a value, as {kind: content} unless it is plain. `name` is its path in the result."""

    def each(parts: Any) -> dict[str, Any]:
        return {key: _pack(part, f"{name}.{key}", arrays, seen) for key, part in parts}

    if type(value).__name__ in _RECORDS:
        if seen.setdefault(id(value), name) != name:
            return {"same": seen[id(value)]}
        kept = value.for_saving() if isinstance(value, Settings) else value
        keys = getattr(value, "_fields", None) or [f.name for f in dataclasses.fields(value)]
        return {"record": [type(value).__name__, name, each((k, getattr(kept, k)) for k in keys)]}
    match value:
        case np.ndarray():
            arrays[name] = ([f"{name}.axis{axis}" for axis in range(value.ndim)], value)
            return {"array": name}
        case pd.DataFrame():
            return {"frame": each(value.to_dict("tight").items())}
        case pd.Index():
            return {"index": (value if value.dtype.kind in "iu" else value.map(str)).tolist()}
        case pd.Timestamp():
            return {"date": value.isoformat()}
        case dict():
            return {"dict": each(value.items())}
        case tuple() | list():
            parts = list(each(enumerate(value)).values())
            return {"tuple": parts} if isinstance(value, tuple) else parts
    return value.item() if isinstance(value, np.generic) else value


def _unpack(packed: Any, dataset: xr.Dataset, seen: dict[str, Any]) -> Any:
    def each(parts: dict[str, Any]) -> dict[str, Any]:
        return {key: _unpack(part, dataset, seen) for key, part in parts.items()}

    match packed:
        case {"record": [kind, name, fields]}:
            return seen.setdefault(name, _RECORDS[kind](**each(fields)))
        case {"same": name}:
            return seen[name]
        case {"array": name}:
            return dataset[name].to_numpy()
        case {"frame": parts}:
            return pd.DataFrame.from_dict(each(parts), "tight")
        case {"index": labels}:
            return pd.Index(labels)
        case {"date": text}:
            return pd.Timestamp(text)
        case {"dict": parts}:
            return each(parts)
        case {"tuple": parts}:
            return tuple(_unpack(parts, dataset, seen))
        case list():
            return [_unpack(part, dataset, seen) for part in packed]
    return packed
