"""Chains over graphs on a Gaussian stand-in for the likelihood, for tables too large for more."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from pgnet.gp.engines.exact import Stretch
from pgnet.gp.engines.gaussian import Gaussian
from pgnet.gp.model.kernel.graph_prior import LOG_NEGATIVE, LOG_POSITIVE, Spikes, gibbs
from pgnet.gp.model.parameters import Space
from pgnet.gp.model.prior_draws import stability
from pgnet.jit import Floats

_WARM_UP, _UPDATES = 100, 20_000  # draws, and about how many updates of an edge go into each
_ALMOST_UNSTABLE = 0.99


class Chain:
    """Gibbs sweeps over the strengths. The other parameters are drawn given those."""

    def __init__(
        self, space: Space, gaussian: Gaussian, spikes: Spikes, seed: np.random.SeedSequence
    ) -> None:
        self._space, self._gaussian, self._rng = space, gaussian, np.random.default_rng(seed)
        curvature, shift = gaussian.in_strengths(space.width)
        self._sweeps = int(np.clip(_UPDATES // max(len(shift), 1), 4, 40))
        self._state = np.zeros(len(shift)), shift, curvature, tuple(spikes)
        # A slab of one sign, drawn before there are edges, would pick hundreds to suit it and stay.
        even = spikes.slabs[spikes.slabs[:, LOG_POSITIVE] == spikes.slabs[:, LOG_NEGATIVE]]
        for prior in (spikes._replace(slabs=even), spikes):
            gibbs(*self._state[:3], tuple(prior), (_WARM_UP, self._sweeps), self._rng)

    def run(self, iterations: int, tick: Callable[[], None]) -> Stretch:
        """The next draws."""
        space, gaussian = self._space, self._gaussian
        strengths, odds = gibbs(*self._state, (iterations, self._sweeps), self._rng)
        edges, count = len(odds), space.size - len(odds)
        white = self._rng.standard_normal((count, iterations))
        others = linalg.solve_triangular(gaussian.spread, white, "T", lower=True).T
        others += (
            gaussian.z[edges:] - (strengths / space.width - gaussian.z[:edges]) @ gaussian.drag.T
        )
        theta = np.array([space.theta(space.split(z)) for z in np.hstack([strengths, others])])
        theta[:, :edges] = strengths
        for _ in range(iterations):
            tick()
        return Stretch(theta, {}, odds)


def make_stable(space: Space, theta: Floats) -> None:
    """Weaken, in place, those draws that the Gaussian let past the edge of stability."""
    for point in theta.reshape(-1, theta.shape[-1]):
        while (reach := stability(space, point)) > _ALMOST_UNSTABLE:
            point[: len(space.pairs)] *= 0.99 * _ALMOST_UNSTABLE / reach
