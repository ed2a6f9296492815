"""One chain of the path sampler."""

from typing import Any

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.engines.paths.driver_start import start_drivers
from pgnet.gp.engines.paths.grid import OWN_PARAMETERS, Layout
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.drivers import sweep_drivers
from pgnet.gp.engines.paths.kernel.row_levels import sweep_row_levels
from pgnet.gp.engines.paths.kernel.state import State
from pgnet.gp.engines.paths.kernel.sweep import sweep_network, sweep_rest
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.states import is_stable
from pgnet.mcmc.loop import Block

_SETTLING = 25  # sweeps without edges, in which shocks and inputs get the first claim on the data


class Chain:
    """A state and its random numbers. It starts without edges, with paths that follow the readings.

    Attributes:
        path_sums: (3, N, P) over the draws so far, of the 0th to 2nd powers of the fitted readings.
    """

    def __init__(
        self, space: ParameterSpace, layout: Layout, rng: Any, warm_up: int, most_steps: int
    ) -> None:
        self._space, self._grid, self._rows, self._rng = space, layout.grid, layout.rows, rng
        self._warm_up, self.most_steps, self.evidence = warm_up, most_steps, np.zeros(space.links)
        self.path_sums, self._undone = np.zeros((3, *layout.rows.readings.shape)), 0
        self._row_levels = np.zeros(len(layout.rows.points))
        grid, factors, priors = layout.grid, space.model.factors, layout.grid.priors
        size, points = grid.counts.shape
        self._factors = slice(grid.link.shape[1], grid.link.shape[1] + factors)  # of the design
        self._drivers = slice(self._factors.stop, -1)
        after_inputs = factors + space.model.hidden + 1
        design = np.pad(layout.inputs, ((0, 0), (len(grid.sources), after_inputs)))
        design[:, self._factors] = rng.normal(size=(points, factors))
        design[:, self._drivers], driver_own = start_drivers(space, layout)
        centres = rng.normal(priors.nodes[:, k.CENTRE], 0.3 * priors.nodes[:, k.SHARED])
        centres[k.DECAY] = min(centres[k.DECAY], np.log(0.5 * k.FASTEST / grid.usual_step))
        share = rng.uniform(0.1, 0.4)
        self.state = State(
            paths=np.zeros((size, points)),
            design=design,
            weights=np.zeros((size, design.shape[1])),
            active=np.tile(np.arange(design.shape[1]) >= grid.link.shape[1], (size, 1)),
            residuals=np.zeros((size, points)),
            whitening=np.zeros((size, 2, points)),
            own=np.tile(centres, (size, 1)),
            centres=centres,
            start=np.zeros(size),
            offset=np.zeros((size, points)),
            links=np.zeros(space.links),
            choice=space.model.graph_prior.likeliest_choice(),
            factor_size=np.full(factors, priors.factor_size[k.CENTRE]),
            loading_variance=np.full((size, factors), np.exp(2 * priors.factor_size[k.CENTRE])),
            delay=np.array([priors.longest_delay * share, np.log(share / (1 - share))]),
            driver_own=driver_own,
        )

    def warm_up(self) -> None:
        """Sweep without the edges that are in doubt, and then with them."""
        for count in range(_SETTLING + self._warm_up):
            self._sweep(edges=count >= _SETTLING)

    def advance(self, draws: int, thinning: int) -> Block:
        """The links' mean conditional probabilities, draws of `theta`, and the share `undone`."""
        total, theta, self._undone = np.zeros(self._space.links), [], 0
        for _ in range(draws):
            for _ in range(thinning):
                total += self._sweep(edges=True)
            theta.append(self._theta())
            fitted = self._fitted()
            self.path_sums += np.ones_like(fitted), fitted, fitted**2
        undone = np.full(draws, self._undone / (draws * thinning))
        return Block(total / (draws * thinning), {"theta": np.array(theta, "f4"), "undone": undone})

    def _sweep(self, edges: bool) -> Floats:
        """Update everything once. Returns an estimate of each link's probability."""
        trial = State._make(map(np.array, self.state))
        chances = sweep_network(self._grid, trial, edges, self._rng)
        if self._is_stable(trial):
            self.state = trial
        else:  # this keeps the estimate's mean that of the state which stays
            chances += (self.state.links != 0) * 1.0 - (trial.links != 0)
            self._undone += 1
        sweep_rest(self._grid, self.state, self._rng)
        if self._space.model.hidden:
            sweep_drivers(self._grid, self.state, self._rng)
        if self._space.model.normalised:
            levels = self._rows, self._row_levels
            sums, squares = sweep_row_levels(self._grid, self.state, *levels, self._rng)
            self._grid = self._grid._replace(sums=sums, squares=squares)
        return chances

    def _fitted(self) -> Floats:
        """(N, P) the readings without their own noise, so with the drivers and the rows' levels."""
        state, points = self.state, self._rows.points
        own = (state.paths + state.offset)[:, points].T + state.weights[:, -1]
        drivers = state.design[points, self._drivers] @ state.weights[:, self._drivers].T
        return own + drivers + np.outer(self._row_levels, self._rows.loadings)

    def _is_stable(self, state: State) -> bool:
        """Whether the network settles in every condition. Only nodes on loops matter for that."""
        if not np.isfinite(state.paths).all():
            return False
        inside = self._grid.sources
        coupling = state.weights[inside, : len(inside)]
        while not (looped := coupling.any(axis=0) & coupling.any(axis=1)).all():
            coupling, inside = coupling[np.ix_(looped, looped)], inside[looped]
        decay = np.exp(state.own[inside, k.DECAY])
        # A bound on what each arrow passes on at any frequency. If that dies out, all is stable.
        bound = np.maximum(1 / decay, state.delay[0])[:, None] * abs(coupling)
        if (np.linalg.solve(np.eye(len(inside)) - bound, np.ones(len(inside))) > 0).all():
            return True
        values = {"coupling": coupling, "decay": decay, "delay": state.delay[:1]}
        regimes = np.unique(self._space.regimes[:, inside], axis=0)
        return all(is_stable(values, gain) for gain in regimes)

    def _theta(self) -> Floats:
        """The state in the model's coordinates."""
        state, priors, shrink = self.state, self._grid.priors, np.sqrt(self._grid.weight)
        loadings = state.weights[:, self._factors] / np.exp(state.factor_size)
        driver_own = state.driver_own - priors.drivers[:, k.CENTRE]
        parts = dict(zip(OWN_PARAMETERS, (state.own - priors.nodes[:, k.CENTRE]).T, strict=True))
        parts |= {
            "strength": state.links,
            "loadings": loadings.ravel(),
            "factor_size": state.factor_size - priors.factor_size[k.CENTRE],
            "delay": state.delay[1:] - priors.delay[k.CENTRE],
            "drivers": state.weights[:, self._drivers].ravel(),
            "driver_decay": driver_own[:, k.DECAY],
            "driver_rate": driver_own[:, k.RATE],
            "mean": state.weights[:, -1] / shrink,
            "start_level": state.start / shrink,
        }
        pieces = [parts[name][: block.size] for name, block in self._space.blocks.items()]
        return np.concatenate([*pieces, np.zeros(1)])
