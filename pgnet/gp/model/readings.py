"""How the table's cells become the values that the network sees, and the way back."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.polynomial import hermite_e

from pgnet.arrays import Flags, Floats, Ints
from pgnet.data.container import Data
from pgnet.data.depth import counted_nodes
from pgnet.gp.model.warps import Warp

_QUADRATURE = hermite_e.hermegauss(21)


@dataclass(frozen=True, eq=False)
class Readings:
    """The law of the readings around the hidden paths. By default, they are taken as they are.

    Attributes:
        warps: One for each node, or none.
        outliers: (n, 2) the row and the node of each cell that is set aside, as if missing.
        stride: One in so many rows of each series is used, where a filter left the others idle.
        fills: (n,) warped values that take the outliers' place, or None to leave them missing.
    """

    warps: tuple[Warp, ...] = ()
    outliers: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    stride: int = 1
    fills: Floats | None = None

    @property
    def warped(self) -> bool:
        """Whether any node's scale is changed."""
        return any(warp.name != "none" for warp in self.warps)

    @property
    def rated(self) -> Flags:
        """(P,) which nodes are taken as ordered ratings, or one False if there are no warps."""
        return np.array([warp.knots is not None for warp in self.warps] or [False])

    def set_aside(self, data: Data) -> Flags:
        """(N, P) which cells are outliers."""
        marks = np.zeros(data.values.shape, bool)
        marks[tuple(self.outliers.T)] = True
        return marks

    def whole_rows(self, data: Data) -> Flags:
        """(N,) the rows that have several readings, all of them outliers."""
        counts = self.set_aside(data).sum(axis=1)
        return (counts > 1) & (counts == data.seen.sum(axis=1))

    def thinned(self, data: Data) -> Data:
        """The table with no readings in the rows that the `stride` skips."""
        if self.stride == 1:
            return data
        ticks = np.rint((data.times - data.times[data.opens][data.series]) / np.median(data.gaps))
        return replace(data, values=np.where(ticks[:, None] % self.stride, np.nan, data.values))

    def forward(self, values: Floats) -> Floats:
        """Readings (..., P) at the usual depth, on the warped scale."""
        if not self.warped:
            return values
        return np.stack([warp.forward(values[..., at]) for at, warp in enumerate(self.warps)], -1)

    def inverse(self, values: Floats) -> Floats:
        """Values (..., P) on the warped scale, as readings at the usual depth."""
        if not self.warped:
            return values
        return np.stack([warp.inverse(values[..., at]) for at, warp in enumerate(self.warps)], -1)

    def moments(self, mean: Floats, deviation: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the `inverse` of normal values (rows, P)."""
        if not self.warped:
            return mean, deviation
        points, weights = _QUADRATURE
        values = self.inverse(mean + deviation * points[:, None, None])
        centre = np.average(values, 0, weights)
        return centre, np.sqrt(np.average((values - centre) ** 2, 0, weights))

    def applied_to(self, data: Data) -> Data:
        """The table at its usual depth and on the warped scale, with only the cells in use."""
        data = self.thinned(data)
        if not (self.warped or len(self.outliers) or data.depth is not None):
            return data
        values = self.forward(at_usual_depth(data)).copy()
        values[tuple(self.outliers.T)] = np.nan if self.fills is None else self.fills
        return replace(data, values=values, depth=None)


def relative_depth(data: Data, series: Ints, times: Floats) -> Floats:
    """(rows, P) each count's depth over the median depth, and 1 for other readings.

    It is interpolated between the rows of a series, and is 1 beyond them.
    """
    if data.depth is None:
        return np.ones((len(times), len(data.nodes)))
    counted = counted_nodes(data.kinds, len(data.nodes))
    known = data.depth > 0
    shares = np.where(known, data.depth / np.median(data.depth[known]), 1.0)[:, None]
    return np.where(counted, data.interpolate(shares, series, times, 1.0), 1.0)


def at_usual_depth(data: Data) -> Floats:
    """(N, P) the readings, with counts as they would be had every row the median depth."""
    if data.depth is None:
        return data.values
    return data.values / relative_depth(data, data.series, data.times)
