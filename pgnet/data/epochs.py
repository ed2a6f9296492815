"""Group rows into epochs."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.data.container import Data
from pgnet.errors import InputError

MOST_EPOCHS = 10_000


def cut(data: Data, epochs: Any) -> tuple[Ints, pd.DataFrame]:
    """Each row's epoch, and one row an epoch with its `start`, `end` and number of `samples`.

    None makes each distinct time an epoch, a number cuts the range into equal spans, and a list
    gives the spans' borders. A span includes its start, and the last also its end.
    """
    times = data.times
    if epochs is None:
        starts = ends = np.unique(times)
        _check_count(len(starts))
        member = np.searchsorted(starts, times)
    else:
        borders = _borders(data, epochs)
        starts, ends = borders[:-1], borders[1:]
        # A time on a border must not fall on either side by the rounding of its unit.
        member = np.searchsorted(starts, times + 1e-9 * (ends - starts).min(), "right") - 1
    if data.time_labels:
        names = np.array(data.time_labels, dtype=object)
        first = np.ceil(starts - 1e-9)
        last = ends if epochs is None else np.append(first[1:] - 1, ends[-1])
        starts, ends = (names[x.astype(int).clip(0, len(names) - 1)] for x in (first, last))
    else:
        starts, ends = data.to_labels(starts), data.to_labels(ends)
    table = {"start": starts, "end": ends, "samples": np.bincount(member, minlength=len(starts))}
    return member, pd.DataFrame(table).rename_axis("epoch")


def _borders(data: Data, epochs: Any) -> Floats:
    first, last = data.times.min(), data.times.max()
    if isinstance(epochs, Integral) and int(epochs) >= 1:
        _check_count(int(epochs))
        if first == last and epochs != 1:
            raise InputError("All rows have one time, which cannot be cut into epochs.")
        return np.linspace(first, last, int(epochs) + 1)
    if not pd.api.types.is_list_like(epochs):
        raise InputError(
            f"`epochs` must be a whole number from 1 up, or a list of borders, not {epochs!r}."
        )
    borders = data.to_numbers(epochs, "`epochs`")
    _check_count(len(borders) - 1)
    if len(borders) < 2 or (np.diff(borders) <= 0).any():
        raise InputError("The epochs' borders must be two or more times, in rising order.")
    if (outside := (data.times < borders[0]) | (data.times > borders[-1])).any():
        raise InputError(f"Row {data.rows[outside][0]} lies outside the epochs' borders.")
    return borders


def _check_count(count: int) -> None:
    if count > MOST_EPOCHS:
        raise InputError(
            f"{count:,} epochs are too many: set `epochs` to {MOST_EPOCHS:,} or fewer."
        )
