"""The Kalman likelihood, bound to one table."""

import copy
import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pgnet.arrays import Floats
from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp.kalman.layout import RUN, SERIES, Drive, plan
from pgnet.gp.kalman.likelihood import Parameters, evaluate
from pgnet.gp.kalman.problem import COLOUR, GRADIENT, VALUE, WHITEN
from pgnet.gp.model.inputs import Target, drive, held_levels

_SETTLING = 30  # steps, after which the filter's covariances usually repeat


def check_order(order: Any) -> int:
    """The Matern order as an int. Anything but 1, 2, 3 or 4 is refused."""
    if isinstance(order, bool) or order not in (1, 2, 3, 4):
        raise InputError(f"The order must be 1, 2, 3 or 4, not {order!r}.")
    return int(order)


def for_all_series(values: Mapping[str, Floats]) -> Parameters:
    """Parameters that all series share, each given without its axis of groups."""
    return Parameters(**{name: np.ascontiguousarray(v)[None] for name, v in values.items()})


class Likelihood:
    """The likelihood of `data`, with the same parameters for all of its series."""

    def __init__(
        self,
        data: Data,
        order: int,
        directed: bool,
        targets: tuple[Target, ...] = (),
        held: Floats | None = None,
    ) -> None:
        self.data, self.order, self.directed, self.targets = data, order, directed, targets
        self.held = held_levels(data, targets) if held is None else held
        driven = self.drive if data.input_names else None
        self.layout = plan(data.times, data.series, data.seen, order, drive=driven)

    @functools.cached_property
    def drive(self) -> Drive:
        """The inputs, inhibitors' gains and knock-outs' levels over the gap before each row."""
        return drive(self.data, self.targets, self.held)

    @property
    def work(self) -> float:
        """Roughly the milliseconds of one gradient without offsets, from the table's size."""
        layout, size = self.layout, self.order * len(self.data.nodes) + 8
        runs = layout.steps[:, RUN]
        opens = np.append(True, runs[:-1] == 1) | (layout.steps[:, SERIES] >= 0)
        steps = np.minimum(runs[opens], _SETTLING).sum() + len(layout.gaps)
        return float(2e-7 * steps * size**3 + 4e-7 * len(layout.rows) * size**2)

    def _run(self, parameters: Parameters, *task: Any) -> tuple[float, Parameters]:
        return evaluate(self.layout, self.data.values, parameters, self.order, self.directed, *task)

    def value(self, parameters: Parameters) -> float:
        """The log-likelihood; -inf for an unstable system."""
        return self._run(parameters, VALUE)[0]

    def value_and_gradient(self, parameters: Parameters) -> tuple[float, Parameters]:
        """The log-likelihood and its gradient in every parameter."""
        return self._run(parameters, GRADIENT)

    def value_at(self, values: Mapping[str, Floats]) -> float:
        """The log-likelihood of parameters that are given by name."""
        return self.value(for_all_series(values))

    def pull(self, parameters: Parameters, table: Floats) -> Floats:
        """(N, P) Sigma^-1 (table - mu), where the readings have mean mu and covariance Sigma.

        `table` has readings in the same cells as the data. Missing cells give 0.
        """
        cells = np.zeros(table.shape)
        evaluate(self.layout, table, parameters, self.order, self.directed, GRADIENT, cells)
        return -cells

    def with_readings(self, values: Floats) -> "Likelihood":
        """The likelihood of a table that differs only in the values of its readings."""
        other = copy.copy(self)
        other.data = replace(self.data, values=values)
        return other

    def innovations(self, parameters: Parameters) -> tuple[Floats, Floats]:
        """Standardised one-step errors (N, P), 0 where missing, and each row's term (N,)."""
        cells = np.zeros((len(self.data.times), len(self.data.nodes) + 1))
        self._run(parameters, WHITEN, cells)
        return cells[:, :-1], cells[:, -1]

    def copies(self, values: Floats) -> "Likelihood":
        """The joint likelihood of independent replicates of the table, `values` (copies, N, P)."""
        count = len(values)
        data, rows = self.data, np.tile(np.arange(len(self.data.times)), count)
        first = len(data.series_names) * np.arange(count).repeat(len(data.times))
        copies = replace(
            data,
            times=data.times[rows],
            values=np.where(data.seen[rows], np.concatenate(values), np.nan),
            series=data.series[rows] + first,
            series_names=data.series_names * count,
            inputs=data.inputs[rows],
            rows=data.rows[rows],
        )
        return self.for_table(copies)

    def for_table(self, data: Data) -> "Likelihood":
        """The likelihood of a table with other rows or missing cells, under the same model."""
        return Likelihood(data, self.order, self.directed, self.targets, self.held)

    def simulate(self, parameters: Parameters, white: ArrayLike = 0.0) -> Floats:
        """(N, P) readings in the table's cells, from standard normal draws; 0 gives their mean."""
        drawn = np.where(self.data.seen, white, np.nan)
        evaluate(self.layout, drawn.copy(), parameters, self.order, self.directed, COLOUR, drawn)
        return drawn
