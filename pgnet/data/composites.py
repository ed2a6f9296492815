"""Notice a column that is the sum or the mean of others, such as a scale's score beside its items.

It would have an edge of full strength with each of them, and hide the true ones.
"""

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.data.names import quoted

_MOST_NODES = 300  # beyond, only the sum or the mean of all others is looked for
_ROWS_TO_TELL, _CELLS_TO_TELL, _SPARE_ROWS = 2000, 300_000, 10
_FEWEST_ROWS = 4
_AGREEING = 0.98  # of the rows; a few may have been corrected by hand
_MOST_DECIMALS = 6


def composites(names: list[str], values: Floats) -> dict[str, str]:
    """The columns of `values` (N, P) that follow from others but for rounding, each with how."""
    rows = np.clip(_CELLS_TO_TELL // (len(names) + 1), 4 * _SPARE_ROWS, _ROWS_TO_TELL)
    values = values[:: len(values) // rows + 1]
    left = np.flatnonzero(np.isnan(values).mean(axis=0) <= 0.5)
    values = values[np.isfinite(values[:, left]).all(axis=1)]
    found: dict[str, str] = {}
    if len(values) < _FEWEST_ROWS:
        return found
    left = left[(values != values[0]).any(axis=0)[left]]
    while len(left) > 2 and (one := _next_composite(values[:, left])):
        at, items, how = one
        found[names[left[at]]] = f"is the {how} of {quoted([names[i] for i in left[items]], 3)}"
        left = np.delete(left, at)
    return found


def _next_composite(values: Floats) -> tuple[int, Ints, str] | None:
    """One composite's column, those of its items, and whether it is their sum or their mean."""
    rows, nodes = values.shape
    total, everything = values.sum(axis=1), np.arange(nodes)
    for share in (1 / 2, 1 / nodes):  # that it has of each row's total
        at = int(abs(values[:_SPARE_ROWS] - share * total[:_SPARE_ROWS, None]).sum(axis=0).argmin())
        others = np.delete(everything, at)
        if how := _follows(values[:, at], values[:, others], np.ones(nodes - 1)):
            return at, others, how
    if nodes > _MOST_NODES or rows < nodes + _SPARE_ROWS:
        return None
    for weights in _regressions(values):
        for at, own in enumerate(weights):
            items = np.flatnonzero(abs(own) > 0.5 * abs(own).max())
            sizes = abs(own[items]).sum() / np.array([1, max(len(items), 1)])
            alike = len(items) > 1 and abs(sizes - 1).min() < 0.4  # as a mean's or a sum's are
            if alike and (how := _follows(values[:, at], values[:, items], np.sign(own[items]))):
                return at, items, how
    return None


def _regressions(values: Floats) -> list[Floats]:
    """Each column's weights (P, P) on those before it, on those after it, and on all others.

    Among all others, a total beside the scores of subscales has no unique weights.
    """
    spreads, eye = values.std(axis=0), np.eye(values.shape[1])
    correlation = np.corrcoef(values.T) + 1e-10 * eye
    before = np.linalg.inv(np.linalg.cholesky(correlation))
    after = np.linalg.inv(np.linalg.cholesky(correlation[::-1, ::-1]))
    found = before, after[::-1, ::-1], before.T @ before
    return [(eye - one / one.diagonal()[:, None]) * np.outer(spreads, 1 / spreads) for one in found]


def _follows(column: Floats, items: Floats, signs: Floats) -> str | None:
    """Whether the column is the "mean" or the "sum" of the items, of which some may be reversed."""
    unit, total = _last_digit(column), items @ signs
    # Beside a column that hardly varies, or a majority of votes, rounding explains anything.
    if column.std() < 0.4 * unit or len(np.unique(column)) < 3:
        return None
    of_items = _last_digit(items[:, :_SPARE_ROWS]) % 1  # they may have been rounded afterwards
    if not of_items and _scatter(total, column) > 1 - _AGREEING:
        return None
    for how, weight in {"mean": 1 / len(signs), "sum": 1.0}.items():
        left, slack = column - weight * total, (unit + weight * len(signs) * of_items) / 2
        if (signs < 0).any():  # a reversed item adds a constant
            left -= np.quantile(left, [0.01, 0.99]).mean() if how == "mean" else np.inf
        if how == "sum" and unit == 1 and not of_items:
            slack = 0.0
        # In a few rows, a coarse agreement could be chance.
        telling = slack < (1.25 if len(column) >= 2 * _SPARE_ROWS else 0.02) * column.std()
        if telling and np.mean(abs(left) <= slack * 1.001 + 1e-12) >= _AGREEING:
            return how
    return None


def _scatter(total: Floats, column: Floats) -> float:
    """The share of rows that show a further value of the column for a total of whole numbers."""
    return (len(np.unique(total + 1j * column.round(9))) - len(np.unique(total))) / len(total)


def _last_digit(values: Floats) -> float:
    """The worth of the last digit that the values were written with: 1, 0.1, 0.01 and so on."""
    for decimals in range(_MOST_DECIMALS):
        if (abs(values - values.round(decimals)) < 1e-9).all():
            return 10.0**-decimals
    return max(10.0**-_MOST_DECIMALS, 1e-6 * float(abs(values).max()))
