"""The Kalman likelihood, bound to one table."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp.kalman.layout import plan
from pgnet.gp.kalman.likelihood import Parameters, evaluate
from pgnet.gp.kalman.problem import COLOUR, GRADIENT, VALUE, WHITEN
from pgnet.gp.model.inputs import Target, drive, held_levels
from pgnet.jit import Floats


def check_order(order: Any) -> int:
    """The order as an int, if it is one that the filters take."""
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
        self.drive = drive(data, targets, self.held)
        self.layout = plan(data.times, data.series, data.seen, order, drive=self.drive)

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
        """Sigma^-1 (table - mean) (N, P), 0 where missing, for readings in the data's cells."""
        cells = np.zeros(table.shape)
        evaluate(self.layout, table, parameters, self.order, self.directed, GRADIENT, cells)
        return -cells

    def on(self, data: Data) -> "Likelihood":
        """The same, with other readings in the same cells."""
        other = copy.copy(self)
        other.data = data
        return other

    def innovations(self, parameters: Parameters) -> tuple[Floats, Floats]:
        """Standardised one-step errors (N, P), 0 where missing, and each row's term (N,)."""
        cells = np.zeros((len(self.data.times), len(self.data.nodes) + 1))
        self._run(parameters, WHITEN, cells)
        return cells[:, :-1], cells[:, -1]

    def copies(self, values: Floats) -> "Likelihood":
        """The same for several copies of the table, with the readings `values` (copies, N, P)."""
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
        return self.of(copies)

    def of(self, data: Data) -> "Likelihood":
        """The same model for other rows or cells."""
        return Likelihood(data, self.order, self.directed, self.targets, self.held)

    def expected(self, parameters: Parameters) -> Floats:
        """(N, P) the readings' mean, which follows the inputs; NaN where there is no reading."""
        nothing = replace(self.data, values=np.where(self.data.seen, 0.0, np.nan))
        return self.on(nothing).coloured(parameters).data.values

    def coloured(self, parameters: Parameters) -> "Likelihood":
        """The same for a draw from the model, made from these standard normal readings."""
        drawn = self.data.values.copy()
        self._run(parameters, COLOUR, drawn)
        return self.on(replace(self.data, values=drawn))
