"""A PyMC transform that maps all real vectors onto the strengths of stable undirected networks."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from pgnet.gp.model.parameters import ParameterSpace

_POWER = 4  # higher is closer to the identity inside, and bends harder at the edge


class Stable(Transform):
    """strengths = v / (1 + r^p)^(1/p), with r the largest eigenvalue of v's matrix.

    The system is stable exactly when the strengths' own largest eigenvalue is under 1. The map
    only moves along rays, which gives its Jacobian in closed form. The prior stays as it is.
    With leaks L, the eigenvalues are those relative to I - L.
    """

    name = "stable"
    ndim_supp = 1

    def __init__(self, space: ParameterSpace) -> None:
        self._width, self._count = space.width, len(space.model.pairs)
        self._powers = (np.arange(space.links) < self._count) / _POWER  # inputs stay as they are
        self._cells = np.minimum(space.coordinates.edges, self._count).reshape(space.nodes, -1)
        room = np.eye(space.nodes) - space.model.leak_strengths
        self._whitening = np.linalg.inv(np.linalg.cholesky(room))

    def _reach(self, value: Any) -> Any:
        """r^p. Not by `eigh`, whose gradient is NaN where two eigenvalues meet."""
        matrix = self._width * pt.concatenate([value[: self._count], np.zeros(1)])[self._cells]
        return pt.linalg.eigvalsh(self._whitening @ matrix @ self._whitening.T)[-1] ** _POWER

    def forward(self, value: Any, *inputs: Any) -> Any:
        return value / (1 - self._reach(value)) ** self._powers

    def backward(self, value: Any, *inputs: Any) -> Any:
        return value / (1 + self._reach(value)) ** self._powers

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return -(self._count / _POWER + 1) * pt.log1p(self._reach(value))
