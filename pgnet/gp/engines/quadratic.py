"""A chain over graphs where the log-likelihood of the links is quadratic."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.engines.kernel.gibbs import CHANCE, ODDS, gibbs
from pgnet.gp.model.kernel.graph_prior import LOG_NEGATIVE, LOG_POSITIVE, LOG_WEIGHT, GraphPrior
from pgnet.mcmc.loop import Block

_WARM_UP, _UPDATES = 100, 20_000  # steps, and about how many updates of a link go into each


class QuadraticChain:
    """Gibbs sweeps under the likelihood exp(slope . w - w . curvature w / 2), for links w."""

    most_steps = 6000

    def __init__(
        self, curvature: Floats, slope: Floats, prior: GraphPrior, rng: np.random.Generator
    ) -> None:
        self._prior, self.rng = prior, rng
        self._state = np.zeros(len(slope)), slope, curvature, prior.likeliest_choice()
        self._sweeps = int(np.clip(_UPDATES // max(len(slope), 1), 4, 40))
        self.evidence = np.zeros(len(slope))

    def warm_up(self) -> None:
        """Sweep with even odds on the signs first, and then under the whole prior.

        A slab of one sign, drawn before there are edges, would pick hundreds to suit it and stay.
        """
        options = self._prior.options.copy()
        options[options[:, LOG_POSITIVE] != options[:, LOG_NEGATIVE], LOG_WEIGHT] = -np.inf
        for prior in (self._prior._replace(options=options), self._prior):
            gibbs(self._state, tuple(prior), _WARM_UP, self._sweeps, self.rng)

    def advance(self, draws: int, thinning: int) -> Block:
        """The links' mean conditional probabilities, and draws of `links`."""
        sweeps = thinning * self._sweeps
        links, means = gibbs(self._state, tuple(self._prior), draws, sweeps, self.rng)
        self.evidence = means[ODDS]
        return Block(means[CHANCE], {"links": links})

    def settle(self, draws: int) -> Block:
        """Warm up, and run for so many draws."""
        self.warm_up()
        return self.advance(draws, 1)
