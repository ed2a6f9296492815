"""Monotone warps, which take a node's readings to a scale on which they are about normal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from pgnet.arrays import Floats

_TINY = 1e-9  # a reading outside a warp's range counts as this close to the range's end


class Curve(NamedTuple):
    """A rising function on the numbers from `lowest` to `highest`."""

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    log_slope: Callable[[Floats], Floats]
    lowest: float = _TINY
    highest: float = np.inf


CURVES = {
    "none": Curve(np.positive, np.positive, np.zeros_like, -np.inf),
    "square root": Curve(np.sqrt, lambda z: z.clip(0) ** 2, lambda u: -0.5 * np.log(4 * u), 0.0),
    "logarithm": Curve(np.log, np.exp, lambda u: -np.log(u)),
    "inverse sinh": Curve(np.arcsinh, np.sinh, lambda u: -0.5 * np.log1p(u**2), -np.inf),
    "logit": Curve(special.logit, special.expit, lambda u: -np.log(u - u**2), highest=1 - _TINY),
}
SCORES = "normal scores"


class Warp(NamedTuple):
    """The curve of that `name`, applied to (reading - origin) / unit.

    A negative `unit` mirrors the curve, for readings that crowd against a ceiling. Normal scores
    have no formula: they join the `knots` (2, n), which are readings and their scores.
    """

    name: str = "none"
    origin: float = 0.0
    unit: float = 1.0
    knots: Floats | None = None

    def forward(self, readings: Floats) -> Floats:
        """The readings on the warped scale."""
        if self.knots is not None:
            return np.interp(readings, *self.knots)
        return np.sign(self.unit) * CURVES[self.name].forward(self._argument(readings))

    def inverse(self, warped: Floats) -> Floats:
        """Values on the warped scale, in the table's units. Ratings stay within their scale."""
        if self.knots is not None:
            return np.interp(warped, *self.knots[::-1])
        return self.origin + self.unit * CURVES[self.name].inverse(np.sign(self.unit) * warped)

    def log_slope(self, readings: Floats) -> Floats:
        """The log Jacobian of `forward` at each reading, for a warp with a formula."""
        argument = self._argument(readings)
        inside = np.maximum(argument, _TINY) if CURVES[self.name].lowest >= 0 else argument
        return CURVES[self.name].log_slope(inside) - np.log(abs(self.unit))

    def _argument(self, readings: Floats) -> Floats:
        curve = CURVES[self.name]
        return np.clip((readings - self.origin) / self.unit, curve.lowest, curve.highest)


def normal_scores(readings: Floats) -> Warp:
    """Each distinct reading's mean under a standard normal that is cut at the readings' shares.

    That is the expected hidden value behind an ordered rating, a floor, or a yes or no.
    """
    levels, counts = np.unique(readings, return_counts=True)
    cuts = special.ndtri(np.append(0, counts.cumsum()) / counts.sum())
    heights = np.exp(-0.5 * cuts**2) / np.sqrt(2 * np.pi)
    return Warp(SCORES, knots=np.array([levels, -np.diff(heights) * counts.sum() / counts]))
