"""The baseline's regression terms: covariates, cycles, and steps in level."""

from dataclasses import dataclass, field

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.data.container import Data


@dataclass(frozen=True, eq=False)
class Terms:
    """A linear design for the mean of the warped readings. Every covariate of the table is in it.

    Attributes:
        periods: (cycles,) in the table's time. Each gives a cosine and a sine.
        steps: (steps, 2) a series, and the time from which its level is another.
        coefficients: (columns, P), or None while the design is still being chosen.
    """

    periods: Floats = field(default_factory=lambda: np.zeros(0))
    steps: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    coefficients: Floats | None = None

    def columns(self, data: Data) -> Floats:
        """(N, columns) the design at the table's own rows."""
        return np.hstack([covariate_columns(data)[0], self.in_time(data.series, data.times)])

    def in_time(self, series: Ints, times: Floats) -> Floats:
        """(rows, columns) the design's last columns: those of the cycles, then of the steps."""
        angles = 2 * np.pi * times[:, None] / self.periods
        waves = np.stack([np.cos(angles), np.sin(angles)], axis=-1).reshape(len(times), -1)
        after = (series[:, None] == self.steps[:, 0]) & (times[:, None] >= self.steps[:, 1])
        return np.hstack([waves, after])

    def step_labels(self, data: Data) -> list[str]:
        """The time of each step as the table gave it, with its series if there are several."""
        labels = []
        for series, time in zip(self.steps[:, 0], data.to_labels(self.steps[:, 1]), strict=True):
            where = f" in {data.series_names[int(series)]}" * (len(data.series_names) > 1)
            labels.append((f"time {time:.10g}" if data.origin is None else str(time)) + where)
        return labels

    def at(self, data: Data, series: Ints, times: Floats) -> Floats:
        """(rows, P) the fitted terms at any times.

        Covariates are interpolated between the rows of a series, and are at their average beyond.
        """
        if self.coefficients is None:
            return np.zeros((len(times), len(data.nodes)))
        covariates = data.interpolate(covariate_columns(data)[0], series, times, 0.0)
        return np.hstack([covariates, self.in_time(series, times)]) @ self.coefficients


def covariate_columns(data: Data) -> tuple[Floats, list[str]]:
    """(N, columns) the covariates around their averages, and the columns' names.

    An empty cell counts as the average, and such rows get a level of their own. A column that the
    earlier ones determine, such as the last level of a category, is left out.
    """
    if data.covariates is None:
        return np.zeros((len(data.times), 0)), []
    empty = np.isnan(data.covariates)
    averages = np.nansum(data.covariates, axis=0) / np.maximum((~empty).sum(axis=0), 1)
    columns = np.hstack([np.where(empty, 0.0, data.covariates - averages), empty - empty.mean(0)])
    names = [*data.covariate_names, *(f"{name} is missing" for name in data.covariate_names)]
    basis, kept = np.zeros((len(columns), 0)), list[int]()
    for at, column in enumerate(columns.T):
        left = column - basis @ (basis.T @ column)
        if np.ptp(column) > 0 and np.linalg.norm(left) > 1e-7 * np.linalg.norm(column):
            basis, kept = np.column_stack([basis, left / np.linalg.norm(left)]), [*kept, at]
    return columns[:, kept], [names[at] for at in kept]
