"""What a point estimate minimises."""

import copy
from typing import Any, Self

import numpy as np

from pgnet.arguments import is_prior
from pgnet.gp.model.likelihood import Likelihood
from pgnet.gp.model.parameters import Space
from pgnet.jit import Floats


class Objective:
    """Minus `weight` times the log-likelihood, and for MAP minus the log prior, as a function of z.

    It is shifted by a constant that makes its value the same in any units.
    """

    def __init__(self, likelihood: Likelihood, space: Space, weight: float, prior: bool) -> None:
        self.likelihood, self.space, self.weight = likelihood, space, weight
        self.shift = float(likelihood.data.seen.sum(axis=0) @ np.log(space.spread))
        self.uses_prior = prior
        self.precision = np.full(space.size, float(prior))  # of the default priors
        self.own_priors = {}
        for name, block in space.blocks.items():
            if is_prior(block.form):
                from pgnet.gp.model.own_prior import OwnPrior  # it loads PyMC

                self.own_priors[name] = OwnPrior(block.form)
                self.precision[space.slices[name]] = 0.0

    def with_edge_prior(self, precision: float) -> Self:
        """The same, with another prior precision for each strength's entry of z."""
        other = copy.copy(self)
        other.precision = self.precision.copy()
        other.precision[self.space.slices["strength"]] = precision
        return other

    def on(self, likelihood: Likelihood, weight: float) -> Self:
        """The same parameters and priors, with other readings."""
        other = copy.copy(self)
        other.likelihood, other.weight = likelihood, weight
        return other

    @property
    def surface(self) -> tuple[Any, ...]:
        """The fields of a `Surface`."""
        likelihood, chart = self.likelihood, tuple(self.space.chart)
        table = likelihood.data.values
        return tuple(likelihood.layout), table, chart, likelihood.directed, float(self.weight)

    def _parts(self, z: Floats) -> dict[str, Floats]:
        parts = self.space.split(z)
        return parts | {name: prior(parts[name])[0] for name, prior in self.own_priors.items()}

    def theta(self, z: Floats) -> Floats:
        """The chart's coordinates at z."""
        return self.space.theta(self._parts(z))

    def values(self, z: Floats) -> dict[str, Floats]:
        """The parameters at z."""
        return self.space.values(self.theta(z))

    def loglik(self, z: Floats) -> float:
        """The log-likelihood at z, in the data's units."""
        return self.weight * self.likelihood.value_at(self.values(z))

    def __call__(self, z: Floats) -> tuple[float, Floats]:
        """The value and the gradient; an infinite value where the system is unstable."""
        from pgnet.gp.model.kernel.density import height  # importing it compiles the filters

        with np.errstate(all="ignore"):  # a line search may try values that overflow
            parts = self._parts(z)
            loglik, bar = height(self.surface, self.space.theta(parts))
            if not np.isfinite(loglik):
                return np.inf, np.zeros(len(z))
            gradient = -self.space.pull_back(parts, bar)
        value = 0.5 * z @ (self.precision * z) - loglik - self.weight * self.shift
        for name, prior in self.own_priors.items():
            where = self.space.slices[name]
            _, slope, density, density_slope = prior(z[where])
            gradient[where] = gradient[where] * slope - self.uses_prior * density_slope
            value -= self.uses_prior * density
        return float(value), gradient + self.precision * z
