"""The law of the graphs, for NumPy and for PyTensor alike."""

from typing import Any


def log_odds(before: Any, density: Any, stability: Any, transitivity: Any, xp: Any) -> Any:
    """(..., P, P) each edge's log odds, given the 0/1 graphs of the epoch `before`.

    `xp` is NumPy or pytensor.tensor.
    """
    size = before.shape[-1]
    shared = (before @ before) * (1 - xp.eye(size))
    total = xp.maximum(shared.sum(axis=(-2, -1), keepdims=True) / 2, 1)
    return -density + stability * (2 * before - 1) + transitivity * size * shared / total


def first_log_odds(density: Any, stability: Any, xp: Any) -> Any:
    """An edge's log odds in its first epoch: the stationary law without transitivity."""
    return xp.logaddexp(0, stability - density) - xp.logaddexp(0, stability + density)
