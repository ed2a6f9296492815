"""Check that a table can be fitted, and find the nodes that must be set aside."""

import numpy as np

from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp.choose.thresholds import NORMALISED_SHARE

MIN_ROWS = 5


def refuse_too_few(data: Data, unusable: dict[str, str]) -> None:
    """Raise unless the table has the rows, the times and the nodes for a fit."""
    rows = data.seen.any(axis=1)
    if rows.sum() < MIN_ROWS:
        raise InputError(
            f"Too few rows: a fit needs {MIN_ROWS} with readings, and columns {data.nodes[0]!r} "
            f"to {data.nodes[-1]!r} have {rows.sum()}."
        )
    if not np.diff(data.times[rows])[np.diff(data.series[rows]) == 0].any():
        raise InputError("Too few rows: no series has readings at two different times.")
    if len(data.nodes) - len(unusable) < 2:
        reason = next((f"column {name!r} {why}" for name, why in unusable.items()), "there is one")
        raise InputError(f"A network needs two nodes that vary, but {reason}.")


def is_normalised(data: Data) -> bool:
    """Whether the rows have nearly the same sum, as shares and normalised arrays do.

    That ties every pair of nodes together. Independent nodes' variances would add up.
    """
    complete = data.values[data.seen.all(axis=1)]
    if len(complete) < MIN_ROWS or len(data.nodes) < 4:
        return False
    return bool(complete.sum(axis=1).var() < NORMALISED_SHARE * complete.var(axis=0).sum())


def refuse_copies(data: Data) -> None:
    """Raise if a column repeats another, in any units, or is a sum of others.

    The likelihood of such a table has no maximum. All of its nodes must vary.
    """
    seen = data.seen
    values = np.where(seen, data.values - np.nanmean(data.values, axis=0), 0.0)
    values /= np.abs(values).max(axis=0)
    present = seen.astype(float)
    shared, sums, squares = present.T @ present, values.T @ present, (values**2).T @ present
    spread = shared * squares - sums**2
    aligned = (shared * (values.T @ values) - sums * sums.T) ** 2 >= (1 - 1e-11) * spread * spread.T
    counts = shared.diagonal()
    enough = shared >= np.maximum(MIN_ROWS, 0.5 * np.minimum.outer(counts, counts))
    varies = spread > 1e-9 * shared * squares
    for one, other in np.argwhere(np.triu(aligned & enough & varies & varies.T, 1)):
        raise InputError(
            f"Column {data.nodes[other]!r} is a copy of column {data.nodes[one]!r}: "
            "list one of them under `ignore`."
        )

    complete = data.values[seen.all(axis=1)]
    if is_normalised(data):  # the model allows for that one sum, so hide it from the search
        complete = complete + np.sin(np.arange(len(complete)) ** 2)[:, None] * complete.std(0).max()
    if len(complete) >= max(len(data.nodes) + 20, len(values) / 2) and np.ptp(complete, 0).all():
        variances, axes = np.linalg.eigh(np.corrcoef(complete.T))
        if variances[0] < 1e-11:
            names = [repr(data.nodes[at]) for at in np.flatnonzero(np.abs(axes[:, 0]) > 1e-4)]
            raise InputError(
                f"Column {names[-1]} is a weighted sum of {', '.join(names[:-1])}: list one of "
                "them under `ignore`, or all under `inputs` if they say what was done."
            )
