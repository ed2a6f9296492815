"""A table under a model's readings and baseline, with an autoregression in place of its network."""

import copy
import functools
from typing import Self

import numpy as np
import pandas as pd

from pgnet.arrays import Floats
from pgnet.gp.choose.autoregression import Autoregression, Correlation, Past
from pgnet.gp.model.baseline import input_responses
from pgnet.gp.model.readings import at_usual_depth
from pgnet.gp.model.statement import Model

_RIDGE = 1e-8  # relative to each column's own size


class StandIn:
    """What the model's terms so far leave of the table.

    Attributes:
        usable: (N, P) the cells that have a reading, and are no outliers.
        design: (N, columns) the model's terms and the rough responses to inputs, without trends.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.data = model, model.readings.thinned(model.data)
        self.usable = self.data.seen & ~model.readings.set_aside(self.data)
        self.past = Past(self.data, self.usable)
        self.spread = model.spread_at(self.data.series, self.data.times)
        self._trends = model.trends._replace(centred=True)
        columns = model.terms.columns(self.data)
        self.terms = columns.shape[1]
        self.design = self.without_trends(np.hstack([columns, input_responses(self.data)]))

    def without_trends(self, columns: Floats) -> Floats:
        """What the levels and trends leave of `columns` (N, C), and 0 if that is only rounding."""
        left = self._trends.fit(self.data, columns)[2]
        return left * (np.linalg.norm(left, axis=0) > 1e-7 * np.linalg.norm(columns, axis=0))

    def _usable_without_trends(self, values: Floats) -> Floats:
        return self._trends.fit(self.data, np.where(self.usable, values, np.nan))[2]

    def leave(self, values: Floats) -> Floats:
        """(N, P) what the baseline leaves of warped `values`, over the spread; NaN if unusable."""
        left = self._usable_without_trends(values)
        if self.design.size:
            weights = self.usable / self.spread**2
            grams = np.array([self.design.T * own @ self.design for own in weights.T])
            right = (weights * np.nan_to_num(left)).T @ self.design
            left = left - self.design @ _solve(grams, right[:, :, None])[..., 0].T
        return left / self.spread

    @functools.cached_property
    def warped(self) -> Floats:
        """(N, P) the readings on the warped scale, outliers too."""
        return self.model.readings.forward(at_usual_depth(self.data))

    @functools.cached_property
    def left(self) -> Floats:
        """(N, P) what the baseline leaves of the readings, outliers too."""
        left = self.leave(self.warped)
        aside = self.data.seen & ~self.usable
        if not aside.any():
            return left
        # At an outlier, the baseline is taken as at its neighbours in its series.
        known = pd.DataFrame(self.warped - self.spread * left).groupby(self.data.series)
        before, after = known.ffill(), known.bfill()
        baseline = ((before + after) / 2).fillna(before).fillna(after).to_numpy()
        return np.where(aside, np.nan_to_num(self.warped - baseline) / self.spread, left)

    @functools.cached_property
    def law(self) -> Autoregression:
        """The autoregression of what is `left`."""
        return Autoregression(self.past, self.left)

    @functools.cached_property
    def future(self) -> Past:
        """Each cell's later readings."""
        return Past(self.data, self.usable, backward=True)

    @functools.cached_property
    def backward_law(self) -> Autoregression:
        """The autoregression of what is `left` on its later readings."""
        return Autoregression(self.future, self.left)

    @functools.cached_property
    def own_errors(self) -> Floats:
        """(N, P) standardised errors of each node's own past, and 0 in unusable cells."""
        return self.usable * self.law.errors

    @functools.cached_property
    def errors(self) -> Floats:
        """(N, P) standardised errors that no network could foretell, and 0 in unusable cells."""
        return self.law.beyond_the_network()[0]

    @functools.cached_property
    def correlation(self) -> Correlation:
        """The correlation of the `own_errors` between nodes."""
        return Correlation(self.own_errors[self.usable.any(axis=1)], self.model.normalised)

    def scores(self, columns: Floats, beside: Floats | None = None) -> Floats:
        """(P, C) the scores of further `columns` (N, C) in the design, with others `beside` them.

        They are independent standard normals if the columns have no effect.
        """
        known, new = self._white_design, self._whiten(self.without_trends(columns))
        if beside is not None:
            known = np.concatenate([known, self._whiten(self.without_trends(beside))], axis=2)
        size = (new**2).sum(axis=1).max(axis=1)[:, None, None]
        if known.size:
            new = new - known @ _solve(known.mT @ known, known.mT @ new)
        sizes, axes = np.linalg.eigh(new.mT @ new)
        inverse_root = axes / np.sqrt(sizes[:, None] + 1e-6 * size + 1e-300) @ axes.mT
        scores = (self.own_errors.T[:, None] @ new @ inverse_root)[:, 0]
        return self.correlation.remove(scores.T).T

    def blind_to(self, columns: Floats) -> Self:
        """The stand-in with its autoregression fitted to what `columns` (N, C) leave.

        An autoregression would otherwise imitate a strong cycle, and so hide it.
        """
        other, left = copy.copy(self), np.nan_to_num(self.left)
        columns = self.without_trends(columns)
        fitted = columns @ np.linalg.lstsq(columns, self.usable * left * self.spread)[0]
        other.law = Autoregression(self.past, self.left - fitted / self.spread)
        other.own_errors = other.law.whiten(left)
        errors = (self.usable * other.law.errors)[self.usable.any(axis=1)]
        other.correlation = Correlation(errors, self.model.normalised)
        other._white_design = other._whiten(self.design)
        return other

    def coefficients(self) -> Floats:
        """(terms, P) the coefficients of the model's terms, by generalised least squares."""
        known, left = self._white_design, self._usable_without_trends(self.warped)
        white = self.law.whiten(np.nan_to_num(left) / self.spread).T[:, :, None]
        return _solve(known.mT @ known, known.mT @ white)[:, : self.terms, 0].T

    @functools.cached_property
    def _white_design(self) -> Floats:
        return self._whiten(self.design)

    def _whiten(self, columns: Floats) -> Floats:
        """(P, N, C) the one-step errors that each of the `columns` (N, C) gives in each node."""
        white = np.empty((*self.usable.shape[::-1], columns.shape[1]))
        for at, column in enumerate(columns.T):
            white[:, :, at] = self.law.whiten(column[:, None] / self.spread).T
        return white


def _solve(grams: Floats, right: Floats) -> Floats:
    """Each node's normal equations (P, C, C), where a column of zeros gets the coefficient 0."""
    sizes = np.sqrt(np.einsum("pcc->pc", grams))[:, :, None]
    sizes = np.where(sizes > 0, sizes, 1.0)
    scaled = grams / sizes / sizes.mT + _RIDGE * np.eye(grams.shape[1])
    return np.linalg.solve(scaled, right / sizes) / sizes
