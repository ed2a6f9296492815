"""A spread of the readings that changes over time, and between series."""

from dataclasses import dataclass

from pgnet.arrays import Floats, Ints
from pgnet.data.container import Data


@dataclass(frozen=True, eq=False)
class Spread:
    """The factor by which each reading's distance from its baseline is stretched.

    Calm and agitated spells, or people who use the scales differently, let a few rows decide every
    correlation. Dividing by this factor gives all rows the same say.

    Attributes:
        rows: (N,) the part that all nodes share.
        series: (series, P) each node's own part in each series.
    """

    rows: Floats
    series: Floats

    def at(self, data: Data, series: Ints, times: Floats) -> Floats:
        """(rows, P) the factor at any times. Beyond a series' ends it keeps its last value."""
        return data.interpolate(self.rows[:, None], series, times) * self.series[series]
