"""Sparse arrays over (epoch, target, source)."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from pgnet.arrays import Flags, Floats, Ints
from pgnet.htergm.panel import Panel


class Entries(NamedTuple):
    """The entries of an array (T, P, P) that are not zero."""

    keys: Ints  # (target * T + epoch) * P + source, rising: so each target's entries lie together
    values: Floats
    epochs: int
    size: int

    @classmethod
    def join(cls, parts: Iterable[tuple[Ints, Floats]], epochs: int, size: int) -> Self:
        """Join the targets' parts, each given as its flat positions in (T, P) and its values."""
        places, values = zip(*parts, strict=True)
        keys = np.concatenate([part + target * epochs * size for target, part in enumerate(places)])
        return cls(keys, np.concatenate(values), epochs, size)

    def axes(self) -> tuple[Ints, Ints, Ints]:
        """Each entry's epoch, target and source."""
        target, epoch, source = np.unravel_index(self.keys, (self.size, self.epochs, self.size))
        return epoch, target, source

    def of(self, target: int) -> Floats:
        """(T, P) one target's part, dense."""
        part = np.zeros((self.epochs, self.size))
        start, end = np.searchsorted(self.keys, (target * part.size, (target + 1) * part.size))
        part.flat[self.keys[start:end] - target * part.size] = self.values[start:end]
        return part

    def where(self, keep: Flags) -> Self:
        """Only the entries marked in `keep`."""
        return self._replace(keys=self.keys[keep], values=self.values[keep])

    def agreed(self) -> Self:
        """The mean of an entry and its mirror image, where both have one sign. It is symmetric."""
        epoch, target, source = self.axes()
        mirrored = (source * self.epochs + epoch) * self.size + target
        at = np.searchsorted(self.keys, mirrored).clip(max=len(self.keys) - 1)
        paired = (self.keys[at] == mirrored) & (target != source)
        keep = paired & (self.values * self.values[at] > 0)
        return self._replace(values=(self.values + self.values[at]) / 2).where(keep)


def candidates(solution: Entries, panel: Panel) -> Entries:
    """The pairs on which both regressions agree, in the epochs in which both nodes are present."""
    agreed = solution.agreed()
    return agreed.where(panel.together(*agreed.axes()))


def sparse(part: Floats) -> tuple[Ints, Floats]:
    """One target's part (T, P), as `Entries.join` takes it."""
    places = np.flatnonzero(part)
    return places, part.flat[places]
