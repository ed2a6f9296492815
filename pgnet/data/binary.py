"""Turn readings into spins: +1, -1, and 0 for a missing cell."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgnet.arrays import Floats
from pgnet.data.container import Data
from pgnet.errors import InputError

_MOST_CODES = 10
_ADVICE = (
    "map each to yes, no or missing with `codes` (like --codes 1=yes,6=no,9=missing), or split "
    "measurements with `threshold`."
)
_CENTRES: dict[str, Any] = {"median": np.median, "mean": np.mean}


def spins(data: Data, threshold: Any) -> tuple[NDArray[np.int8], dict[str, float]]:
    """(N, P) spins, and for each column that was split, the value above which it is +1.

    Of two values the larger is +1, and columns that share one must share both. More are split at
    `threshold`: a number, "median", "mean", or a mapping from nodes to these. Without one,
    measurements are split at their median, and what may be codes is refused.
    """
    rules = _rules(data.nodes, threshold)
    out, cuts = np.zeros(data.values.shape, np.int8), {}
    codes = _codes_of_the_table(data, rules)
    for at, (name, column) in enumerate(zip(data.nodes, data.values.T, strict=True)):
        seen = column[~np.isnan(column)]
        levels, rule = np.unique(seen), rules[name]
        if len(levels) > 2 or isinstance(rule, Real):
            if rule is None:
                _refuse_codes(name, levels, len(seen))
            if isinstance(rule, Real):
                cut = float(rule)
            else:  # where most readings are the largest, they are the high ones
                cut = float(_CENTRES[rule or "median"](seen))
                cut = cut if cut < levels[-1] else float(levels[-2])
            cuts[name] = cut
        else:
            pair = codes.get(levels[0], levels) if len(levels) == 1 else levels
            cut = pair[0] if len(pair) == 2 else 0.0
        out[:, at] = 1 * (column > cut) - 1 * (column <= cut)
    return out, cuts


def _codes_of_the_table(data: Data, rules: dict[str, Any]) -> dict[float, Floats]:
    """For each value in a column of two, those two. Raises if another column pairs it otherwise.

    A voter who was never against has only the codes for yes and for absent.
    """
    pairs: dict[float, tuple[str, Floats]] = {}
    for name, column in zip(data.nodes, data.values.T, strict=True):
        levels = np.unique(column[~np.isnan(column)])
        for level in levels if len(levels) == 2 and rules[name] is None else ():
            other, known = pairs.setdefault(level, (name, levels))
            if (known != levels).any():
                raise InputError(
                    f"Column {other!r} has the values {known[0]:g} and {known[1]:g}, but {name!r} "
                    f"has {levels[0]:g} and {levels[1]:g}, so they may be codes: {_ADVICE}"
                )
    return {level: levels for level, (_, levels) in pairs.items()}


def _rules(nodes: tuple[str, ...], threshold: Any) -> dict[str, Any]:
    given = threshold if isinstance(threshold, Mapping) else dict.fromkeys(nodes, threshold)
    rules = dict.fromkeys(nodes)
    for name, rule in given.items():
        if str(name) not in rules:
            raise InputError(f"`threshold` names {name!r}, which is no node.")
        finite = isinstance(rule, Real) and np.isfinite(float(rule))
        if not (rule is None or finite or (isinstance(rule, str) and rule in _CENTRES)):
            raise InputError(f"A threshold must be a number, 'median' or 'mean', not {rule!r}.")
        rules[str(name)] = rule
    return rules


def _refuse_codes(name: str, levels: Floats, readings: int) -> None:
    if len(levels) <= _MOST_CODES and ((levels % 1 == 0).all() or 3 * len(levels) <= readings):
        listed = ", ".join(f"{level:g}" for level in levels)
        raise InputError(f"Column {name!r} has the values {listed}, which may be codes: {_ADVICE}")
