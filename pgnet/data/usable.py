"""Which nodes have readings that could tell something about a network."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pgnet.data.container import Data

MIN_READINGS = 3


def unusable_nodes(data: "Data") -> dict[str, str]:
    """The nodes that say nothing about a network, each with the reason."""
    reasons = {}
    for name, column, seen in zip(data.nodes, data.values.T, data.seen.T, strict=True):
        readings = column[seen]
        if not len(readings):
            reasons[name] = "is empty"
        elif len(readings) < MIN_READINGS:
            reasons[name] = f"has fewer than {MIN_READINGS} readings"
        elif np.ptp(readings) <= 1e-14 * np.abs(readings).max():
            reasons[name] = "is constant"
        elif not np.diff(readings)[np.diff(data.series[seen]) == 0].any():
            reasons[name] = "is constant within each series"
    return reasons
