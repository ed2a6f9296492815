"""The spins of a table, by epoch."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pgnet.arrays import Flags, Ints
from pgnet.data import binary, epochs, memory, restarts
from pgnet.data.container import Data
from pgnet.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """N samples in T epochs. The models see only the P nodes that take both values."""

    nodes: tuple[str, ...]  # all of them
    readings: NDArray[np.int8]  # (N, nodes) +1, -1 or 0 for missing, sorted by epoch
    epochs: pd.DataFrame  # start, end and samples
    thresholds: Mapping[str, float]  # of the columns that were split
    overcount: float  # the number of rows over their effective sample size
    notes: tuple[str, ...] = ()  # on what was decided in reading the table

    @classmethod
    def of(cls, data: Data, spans: Any, threshold: Any) -> Self:
        """The panel of a table. Its series are pooled."""
        if data.input_names:
            raise InputError(
                "HTERGM takes no inputs: make them nodes, or list them under `ignore`."
            )
        restarts.refuse_overlaid_counters(data)
        spins, thresholds = binary.spins(data, threshold)
        member, table = epochs.cut(data, spans)
        # Rows at one time have no order, so the result must not depend on the one they came in.
        kinds = np.unique(spins, axis=0, return_inverse=True)[1].ravel()
        readings = spins[np.lexsort((kinds, data.times, member))]
        overcount = memory.overcount(data, spins, member)
        panel = cls(data.nodes, readings, table, thresholds, overcount, data.notes)
        if (count := len(panel.kept)) < 2:
            raise InputError(f"A network needs two nodes that take both values, not {count}.")
        return panel

    @functools.cached_property
    def kept(self) -> Ints:
        """(P,) the positions of the nodes that take both values."""
        return np.flatnonzero((self.readings > 0).any(axis=0) & (self.readings < 0).any(axis=0))

    @functools.cached_property
    def spins(self) -> NDArray[np.int8]:
        """(N, P) the readings of the nodes that take both values."""
        return self.readings.take(self.kept, axis=1)

    @functools.cached_property
    def starts(self) -> Ints:
        """(T + 1,) each epoch's first sample."""
        return np.append(0, self.epochs["samples"].cumsum())

    @functools.cached_property
    def member(self) -> Ints:
        """(N,) each sample's epoch."""
        return np.repeat(np.arange(len(self.epochs)), self.epochs["samples"])

    @functools.cached_property
    def presence(self) -> Ints:
        """(P, 2) the epoch of each node's first reading, and the one after that of its last."""
        seen = self.spins != 0
        first, last = seen.argmax(axis=0), len(seen) - 1 - seen[::-1].argmax(axis=0)
        return np.column_stack([self.member[first], self.member[last] + 1])

    @property
    def names(self) -> NDArray[np.object_]:
        """(P,) the names of the nodes that are kept."""
        return np.array(self.nodes, dtype=object)[self.kept]

    @property
    def set_aside(self) -> dict[str, str]:
        """The nodes that do not take both values, each with the reason."""
        others = np.setdiff1d(np.arange(len(self.nodes)), self.kept)
        return {
            self.nodes[at]: "is constant" if self.readings[:, at].any() else "has no readings"
            for at in others
        }

    def present(self, epoch: Ints, node: Ints) -> Flags:
        """Whether each epoch lies within a node's `presence`. The two arrays broadcast."""
        return (self.presence[node, 0] <= epoch) & (epoch < self.presence[node, 1])

    def together(self, epoch: Ints, one: Ints, other: Ints) -> Flags:
        """Whether both nodes of a pair are present in each epoch. The three arrays broadcast."""
        return self.present(epoch, one) & self.present(epoch, other)
