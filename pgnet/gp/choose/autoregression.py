"""A quick Gaussian law for any table: each node's autoregression, with correlated errors.

It stands in for the unknown network while terms are chosen that no network could imitate. It takes
uneven times and missing cells, is fitted in closed form, and costs no more than the table's size.
"""

import numpy as np

from pgnet.arrays import Flags, Floats
from pgnet.data.container import Data

# Each regressor is an earlier reading, faded by its age: which one, and its memory in median gaps.
# The last reading stands twice, so that any decay over uneven gaps can be matched.
_LAGS, _MEMORIES = np.array([0, 0, 1, 2]), np.array([1.0, 8.0, 3.0, 4.0])
_READINGS_TO_A_LAG = 15
_AGES = (0.25, 0.6, 1.6, 4.0, np.inf)  # of the last reading: the borders of classes of variance
_RIDGES = (3.0, 0.3, 0.02)  # of the regression on other nodes, whose readings have unit norm
_PRIOR_READINGS = 3.0  # that a class's variance starts from


class Past:
    """For each cell, the last few `usable` readings of its node in its series.

    With `backward`, time runs the other way.
    """

    def __init__(self, data: Data, usable: Flags, backward: bool = False) -> None:
        self.usable, (rows, nodes) = usable, usable.shape
        order = slice(None, None, -1 if backward else 1)
        series, times = data.series[order], data.times[order]
        latest = np.maximum.accumulate(np.where(usable[order], np.arange(rows)[:, None], -1))
        before = np.vstack([np.full(nodes, -1), latest[:-1]])
        before[series[before] != series[:, None]] = -1
        chain = [before]
        for _ in range(int(np.clip(usable.sum() // (nodes * _READINGS_TO_A_LAG), 1, 3)) - 1):
            chain.append(np.where(chain[-1] < 0, -1, np.take_along_axis(before, chain[-1], 0)))
        used = len(chain) > _LAGS
        index = np.array(chain)[_LAGS[used]]
        ages = np.where(
            index < 0, np.inf, abs(times[:, None] - times[index]) / np.median(data.gaps)
        )
        self.fading = np.exp(-ages / _MEMORIES[used, None, None])[:, order]  # (lags, N, P)
        self.cells = (np.arange(rows)[order][index] * nodes + np.arange(nodes))[:, order]
        self.classes = np.digitize(ages[0][order], _AGES) * nodes + np.arange(nodes)

    def regressors(self, values: Floats) -> Floats:
        """(lags, N, P) the faded earlier `values`, which hold no NaN."""
        return self.fading * values.ravel()[self.cells]


class Autoregression:
    """Each node's regression on its own past, for `values` (N, P) around 0.

    Attributes:
        errors: (N, P) standardised one-step errors, also of cells that are not usable.
        deviations: (N, P) what they were divided by.
        loglik: (P,) each node's log-likelihood of its usable cells, up to a constant.
    """

    def __init__(self, past: Past, values: Floats) -> None:
        self.past, usable, seen = past, past.usable, ~np.isnan(values)
        values = np.where(seen, values, 0.0)
        regressors, counts = past.regressors(values), np.maximum(usable.sum(axis=0), 1)
        total = (usable * values**2).sum(axis=0) / counts + 1e-300
        self._last = regressors[1]
        used = (regressors * usable).transpose(2, 0, 1)
        gram = used @ used.mT + 1e-9 * (total * counts)[:, None, None] * np.eye(len(regressors))
        self._slopes = np.linalg.solve(gram, used @ values.T[:, :, None]).T.swapaxes(0, 1)
        errors = values - (self._slopes * regressors).sum(axis=0)

        shape, classes = (len(_AGES) + 1, len(counts)), past.classes[usable]
        sizes = np.bincount(classes, minlength=np.prod(shape)).reshape(shape)
        squares = np.bincount(classes, errors[usable] ** 2, np.prod(shape)).reshape(shape)
        guess = np.tile((squares[:-1].sum(axis=0) + total / counts) / counts, (shape[0], 1))
        guess[-1] = total  # a series' first reading has no past
        variances = (squares + _PRIOR_READINGS * guess) / (sizes + _PRIOR_READINGS)
        self.deviations = np.sqrt(variances).ravel()[past.classes]
        self.errors = seen * errors / self.deviations
        self.loglik = -0.5 * (sizes * np.log(variances) + squares / variances).sum(axis=0)

    def beyond_the_network(self) -> tuple[Floats, Floats]:
        """The errors (N, P) and `loglik` (P,) of a further regression on all last readings.

        A network's own responses, as from a start far from rest, must not be taken for a trait of
        the table. The regression has a ridge, and each row's error is from the fit to all others.
        """
        usable = self.past.usable
        rows, counts = usable.any(axis=1), np.maximum(usable.sum(axis=0), 1)
        errors, last = (usable * self.errors)[rows], self._last[rows]
        axes, roots, _ = np.linalg.svd(last / (np.linalg.norm(last, axis=0) + 1e-300), False)
        along, best = axes.T @ errors, errors
        for ridge in _RIDGES:
            kept = roots**2 / (roots**2 + ridge)
            left = usable[rows] * (errors - axes * kept @ along) / (1 - axes**2 @ kept)[:, None]
            best = left if (left**2).sum() < (best**2).sum() else best
        shares = ((best**2).sum(axis=0) + 1e-300) / ((errors**2).sum(axis=0) + 1e-300)
        found = np.zeros(usable.shape)
        found[rows] = best / np.sqrt(shares)
        return found, self.loglik - 0.5 * counts * np.log(shares)

    def whiten(self, values: Floats) -> Floats:
        """(N, P) the one-step errors that other `values` would give, and 0 in unusable cells."""
        errors = values - (self._slopes * self.past.regressors(values)).sum(axis=0)
        return self.past.usable * errors / self.deviations

    def pull(self) -> Floats:
        """(N, P) the gradient of the log-likelihood in the mean of each cell."""
        weighted = self.past.usable * self.errors / self.deviations
        passed = (self._slopes * self.past.fading * weighted).ravel()
        return weighted - np.bincount(self.past.cells.ravel(), passed, weighted.size).reshape(
            weighted.shape
        )


def between_neighbours(earlier: Past, later: Past, values: Floats, inner: Flags) -> Floats:
    """(P,) the log pseudo-likelihood of the `inner` cells, each given its neighbours in time.

    A smooth response hardly shows in these errors, however badly the past alone foretells it.
    """
    values = np.nan_to_num(values)
    sides = [side.regressors(values)[:2] for side in (earlier, later)]  # the nearest readings
    design, targets = (np.concatenate(sides) * inner).T, (values * inner).T[:, :, None]
    gram = design.mT @ design
    gram += (1e-9 * np.trace(gram, axis1=1, axis2=2) + 1e-300)[:, None, None] * np.eye(4)
    errors = targets - design @ np.linalg.solve(gram, design.mT @ targets)
    return -0.5 * inner.sum(axis=0) * np.log((errors**2).sum(axis=(1, 2)) + 1e-300)


class Correlation:
    """The correlation between nodes of `errors` (rows, P), which are 0 where they are missing.

    Eigenvalues that chance alone could give (Marchenko and Pastur) are taken as equal. So it holds
    for new rows too, even if there are fewer rows than nodes. Where rows have a `fixed_sum`, small
    eigenvalues count as equal too: what is left along that sum is no signal, and must not grow.
    """

    def __init__(self, errors: Floats, fixed_sum: bool = False) -> None:
        rows, nodes = errors.shape
        scaled = errors / np.maximum(np.linalg.norm(errors, axis=0), 1e-300)
        _, roots, axes = np.linalg.svd(scaled, full_matrices=False)
        values, reach, rest = roots**2, np.sqrt(nodes / rows), 1.0
        for _ in range(4):
            clear = values > rest * (1 + reach) ** 2
            clear |= (values < rest * (1 - reach) ** 2 / 2) & (rows > 2 * nodes and not fixed_sum)
            rest = max((nodes - values[clear].sum()) / max(nodes - clear.sum(), 1), 1e-3)
        self._axes, self._rest = axes[clear], rest
        self._values = values[clear].clip(1e-3)

    def remove(self, values: Floats) -> Floats:
        """`values` (..., P) times the inverse symmetric root of the correlation matrix."""
        change = self._values**-0.5 - self._rest**-0.5
        return values * self._rest**-0.5 + (values @ self._axes.T * change) @ self._axes
