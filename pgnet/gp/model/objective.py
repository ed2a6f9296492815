"""The log density of a model on its exact likelihood, as the optimiser and the samplers take it."""

import copy
from typing import Any, Self

import numpy as np
from scipy import linalg

from pgnet.arrays import Floats
from pgnet.gp.model import priors
from pgnet.gp.model.likelihood import Likelihood
from pgnet.gp.model.parameters import NODE_PARAMETERS, ParameterSpace, Values
from pgnet.gp.model.statement import Model

NO_DENSITY = "These fixed parameters give the data no density: is `noise` zero?"


class Objective:
    """Minus `weight` times the log-likelihood, and minus the log prior, as a function of z.

    It is shifted by a constant that makes its value the same in any units.

    Args:
        prior: False leaves out the priors on the links and on the nodes' five parameters. Those on
            the shocks, the delay, the hidden drivers and the start stay, as the likelihood alone
            has no peak in them.

    Attributes:
        precision: (size,) of the default priors in z.
        theta_precision: The same in theta, as a matrix over the coordinates after the links.
    """

    def __init__(self, model: Model, prior: bool = True) -> None:
        self.space = space = ParameterSpace(model)
        self.likelihood, self.weight = model.likelihood, model.weight
        self.uses_prior, left_out = prior, () if prior else ("strength", *NODE_PARAMETERS)
        self._shift = float(self.likelihood.data.seen.sum(axis=0) @ np.log(space.spread))
        self.precision, self.own_priors, matrices = np.ones(space.size), {}, []
        for name, block in space.blocks.items():
            used = block.user_prior is None and name not in left_out
            self.precision[space.slices[name]] = used
            if name != "strength":
                matrices.append(used * np.linalg.inv(block.mixed(block.mixed(np.eye(block.size)))))
            if block.user_prior is not None:
                from pgnet.gp.model.own_prior import OwnPrior  # it loads PyMC

                self.own_priors[name] = OwnPrior(block.user_prior)
        self.theta_precision = linalg.block_diag(*matrices)
        self._normal_precision = linalg.block_diag(*matrices[1:])  # not the loadings'

    def with_link_precision(self, precision: float) -> Self:
        """A copy of the objective, with another prior precision for each link's entry of z."""
        other = copy.copy(self)
        other.precision = self.precision.copy()
        other.precision[: self.space.links] = precision
        return other

    def with_likelihood(self, likelihood: Likelihood, weight: float) -> Self:
        """A copy of the objective, with the same parameters and priors but other readings."""
        other = copy.copy(self)
        other.likelihood, other.weight = likelihood, weight
        return other

    @property
    def density(self) -> tuple[Any, ...]:
        """The fields of a `Density`, for compiled code."""
        table = tuple(self.likelihood.layout), self.likelihood.data.values
        prior = self._normal_precision, priors.LOADING_TAILS
        return *table, tuple(self.space.coordinates), float(self.weight), *prior

    def _parts(self, z: Floats) -> Values:
        parts = self.space.split(z)
        return parts | {name: prior(parts[name])[0] for name, prior in self.own_priors.items()}

    def theta(self, z: Floats) -> Floats:
        """The coordinates at z."""
        return self.space.theta(self._parts(z))

    def values(self, z: Floats) -> Values:
        """The parameters at z."""
        return self.space.values(self.theta(z))

    def loglik(self, z: Floats) -> float:
        """The log-likelihood at z, in the data's units."""
        return self.weight * self.likelihood.value_at(self.values(z))

    def __call__(self, z: Floats) -> tuple[float, Floats]:
        """The value and the gradient; an infinite value where the system is unstable."""
        from pgnet.gp.model.kernel.density import log_density  # importing it compiles the filters

        with np.errstate(all="ignore"):  # a line search may try values that overflow
            parts = self._parts(z)
            loglik, log_prior, bar = log_density(self.density, self.space.theta(parts))
            if not np.isfinite(loglik):
                return np.inf, np.zeros(len(z))
            gradient = -self.space.pull_back(parts, bar)
        links = parts["strength"]
        gradient[: len(links)] += (pull := self.precision[: len(links)] * links)
        value = 0.5 * links @ pull - loglik - log_prior - self.weight * self._shift
        for name, prior in self.own_priors.items():
            where = self.space.slices[name]
            _, slope, density, density_slope = prior(z[where])
            gradient[where] = gradient[where] * slope - self.uses_prior * density_slope
            value -= self.uses_prior * density
        return float(value), gradient
