"""Chains over graphs and all parameters, on the exact likelihood."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.errors import InputError
from pgnet.gp.engines.draws import Draws, Request, run_chains
from pgnet.gp.engines.information import Information, Sampling
from pgnet.gp.engines.kernel import walk
from pgnet.gp.model.kernel.density import log_density
from pgnet.gp.model.objective import NO_DENSITY, Objective
from pgnet.gp.model.parameters import reverse_pairs
from pgnet.gp.model.statement import Model
from pgnet.mcmc.loop import Block
from pgnet.parallel import Workers

# Steps between adjustments: while looking for the bulk, settling into it, and tuning.
_FINDING, _SETTLING, _TUNING = (4, 4, 6, 6, 10, 10), (20,), (20, 10, 15, 15, 20, 30)
_HAMILTONIAN_TAKEN, _JUMPS_TAKEN = 0.75, 0.6  # the acceptance rates that tuning aims at
_STEP_WORK = 20e3  # microseconds of a step, for each millisecond of a gradient
_RUN_WORK, _STEP_LIMITS = 6000, (1500, 10_000)  # steps times the milliseconds of a gradient


def sample(model: Model, request: Request, workers: Workers) -> Draws:
    """Draws from chains that each warm up on their own."""
    objective = Objective(model)
    most = max(3 * request.draws, int(np.clip(_RUN_WORK / model.likelihood.work, *_STEP_LIMITS)))
    chains = [Chain(objective, rng, most) for rng in request.generators()]
    schedule = request.schedule(_STEP_WORK * model.likelihood.work, 4 if model.directed else 1)
    return run_chains(objective.space, chains, schedule, workers)[0]


class Chain:
    """One chain. It starts from the required links alone."""

    def __init__(self, objective: Objective, rng: np.random.Generator, most_steps: int) -> None:
        self._objective, self._rng, self.most_steps = objective, rng, most_steps
        model = objective.space.model
        self._prior, self._sampling = model.graph_prior, Sampling(objective)
        self._choice, is_free = self._prior.likeliest_choice(), self._prior.odds != np.inf
        back = reverse_pairs(model.pairs)
        both_free = is_free[: len(back)] & is_free[back]
        reversible = np.flatnonzero(both_free & (back > np.arange(len(back))))
        self._moves = np.flatnonzero(is_free), np.column_stack([reversible, back[reversible]])
        self._curvature, self._bend = np.zeros((0, 0)), 1.0
        self._step, self._block = 0.3, float(objective.space.nodes)
        self._odds, self._blocks = np.zeros(len(is_free)), 0

    @property
    def evidence(self) -> Floats:
        """(links,) mean log odds under the quadratic model that proposes the jumps."""
        return self._odds / max(self._blocks, 1)

    def warm_up(self) -> None:
        """Climb each peak of the rate and the decay, stay on the higher one, and tune there."""
        space, ends = self._objective.space, []
        for start in space.starts():
            self.theta = space.theta(space.split(start + 0.3 * self._rng.normal(size=space.size)))
            self.theta[: space.links] = 1e-3 / space.nodes * (self._prior.odds == np.inf)
            if not np.isfinite(log_density(self._objective.density, self.theta)[0]):
                raise InputError(NO_DENSITY)
            self._tune(_FINDING, eager=True)
            ends.append((self._tune(_SETTLING, eager=False), self.theta))
        self.theta = max(ends, key=lambda end: end[0])[1]
        self._tune(_TUNING, eager=False)

    def advance(self, draws: int, thinning: int) -> Block:
        """The share of the next steps in which each link exists, and some of their states."""
        theta, rows, odds = self._walk(draws * thinning, eager=False)
        self._odds, self._blocks = self._odds + odds, self._blocks + 1
        kept = dict(zip(walk.STATISTICS, rows[::thinning].T, strict=False))
        kept |= {"step_size": np.full(draws, self._step), "theta": theta[::thinning].copy()}
        return Block((theta[:, : len(odds)] != 0).mean(axis=0), kept)

    def _tune(self, windows: tuple[int, ...], eager: bool) -> float:
        """Adjust the curvature, the step and the block after each window of steps.

        Returns the mean log-likelihood in the last half of the last window.
        """
        objective, links = self._objective, self._objective.space.links
        slices, visited, sums = objective.space.slices, self.theta[None], np.full(2, 20.0)
        # The information is rough or missing for these. The gradient's variance stands in for it.
        rough = np.r_[slices["loadings"].start : slices["delay"].stop]
        information, variances, pace = np.zeros(()), np.zeros(()), 1.0 if eager else 0.6
        for number, length in enumerate(windows):
            share = 1.0 if eager else 1 / (number + 1)
            found = Information(self._sampling, self.theta).matrix(np.arange(links))
            information = information + share * (found - information)
            curvature = self._bend * information
            curvature[links:, links:] += objective.theta_precision
            if len(rough):
                slopes = np.array([log_density(objective.density, at)[2][rough] for at in visited])
                variances = variances + share * (slopes.var(axis=0) - variances)
                curvature[rough, rough] = np.maximum(curvature[rough, rough], variances)
            self._curvature = curvature

            visited, rows, _ = self._walk(length, eager)
            total = rows.sum(axis=0)
            taken = (total[walk.TAKEN] + 2 * _JUMPS_TAKEN) / (total[walk.JUMPS] + 2)
            self._block *= np.exp(3 * pace * (taken - _JUMPS_TAKEN))
            self._block = float(np.clip(self._block, 1, max(0.5 * len(self._moves[0]) + 0.6, 1)))
            miss = total[walk.ACCEPTANCE] / length - _HAMILTONIAN_TAKEN
            self._step = min(self._step * np.exp(1.5 * pace * miss), 1.0)
            if not eager:  # the information is rough where cells are missing or series short
                sums += total[walk.BENT], total[walk.MODELLED] / self._bend
                self._bend = float(np.clip(sums[0] / sums[1], 0.5, 2.0))
        return float(rows[length // 2 :, walk.LOGLIK].mean())

    def _walk(self, steps: int, eager: bool) -> tuple[Floats, Floats, Floats]:
        tuning = self._curvature, float(self._step), round(self._block), eager
        fields = self._objective.density, tuple(self._prior), self._choice, *tuning
        found = walk.advance(fields, self.theta, *self._moves, steps, self._rng)
        self.theta = found[0][-1].copy()
        return found
