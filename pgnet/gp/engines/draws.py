"""What every engine returns, and how the samplers get it from the shared run loop."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pgnet.arrays import Flags, Floats
from pgnet.gp.model.parameters import ParameterSpace, reverse_pairs
from pgnet.mcmc import loop
from pgnet.parallel import Workers

# Chains run on to this Monte Carlo error where the work allows. Two such runs differ by 0.1 once
# in 2,500 times.
AIM = 0.02
# Arrows mix more slowly than undirected edges. So that engines agree on them closely, chains take
# several steps for each draw, as far as this many microseconds of one core allow.
_SPARE_WORK = 25e6
_MOST_CELLS = 15_000_000  # of the coordinates in all draws that are kept
_CLEAR = 0.9  # the share of draws from which the chains must also agree on a link's size


class Request(NamedTuple):
    """How much to sample."""

    draws: int
    chains: int
    seed: int

    def schedule(self, step_work: float, thinning: int, fewest: int = 0) -> loop.Schedule:
        """How long chains run, where a step takes `step_work` microseconds.

        They take at least `fewest` steps, and up to `thinning` for each draw if that is cheap.
        """
        spare = min(thinning * self.draws, int(_SPARE_WORK / (step_work * self.chains)))
        return loop.Schedule(self.draws, max(fewest, spare), AIM)

    def within_memory(self, size: int) -> "Request":
        """The request with fewer draws, if so many of `size` coordinates would be too large."""
        return self._replace(
            draws=int(np.clip(_MOST_CELLS // (self.chains * size), 10, self.draws))
        )

    def generators(self) -> list[np.random.Generator]:
        """One for each chain, so that no result depends on the number of workers."""
        return np.random.default_rng(self.seed).spawn(self.chains)


class Draws(NamedTuple):
    """A posterior in the coordinates of a `ParameterSpace`. A point estimate is a single draw."""

    space: ParameterSpace
    theta: Floats  # (chain, draw, size + 1)
    probability: Floats  # (links,) from all steps, of which theta may keep only some
    log_odds: Floats  # (links,) they still rank links whose probability rounds to 0 or 1
    both_ways: Floats  # (edges,) the probability of an arrow together with its reverse
    problem: str | None  # why the result has not converged
    errors: Floats | None = None  # (links,) Monte Carlo errors of the probabilities
    statistics: Mapping[str, Floats] = {}  # of the sampler, each (chain, draw)
    axes: Floats | None = None  # (n, size + 1) a point estimate has the covariance axes^T axes
    paths: Floats | None = None  # (2, N, P) the hidden paths' means and deviations, if sampled


def run_chains(
    space: ParameterSpace, chains: Sequence[Any], schedule: loop.Schedule, workers: Workers
) -> tuple[Draws, list[Any]]:
    """The draws, and the chains as they ended.

    Each is a `loop.Chain` whose draws hold `theta`, and whose probabilities are the links'. Its
    `evidence` (links,) measures their log odds where those are too coarse.
    """

    def watch(draws: loop.Named) -> dict[str, np.ndarray]:
        if not space.links:  # chains may differ in their hidden drivers' signs and order
            drivers = slice(space.slices["drivers"].start, space.slices["driver_rate"].stop)
            return {"a parameter": np.delete(draws["theta"], drivers, axis=-1)}
        links = draws["theta"][..., : space.links]
        clear = links[..., (links != 0).mean(axis=(0, 1)) > _CLEAR]
        return {"a strength": clear, "the number of edges": (links != 0).sum(axis=-1)}

    run = loop.run(chains, schedule, watch, workers)
    theta, evidence = run.draws.pop("theta"), np.mean([c.evidence for c in run.chains], axis=0)
    certain, steps = space.model.link_beliefs == 1, run.steps * len(chains)
    probability = np.where(certain, 1.0, run.probabilities)
    odds = np.where(certain, np.inf, log_odds(probability, evidence, steps))
    both = both_ways(space, np.concatenate(theta != 0))
    found = Draws(space, theta, probability, odds, both, run.problem, run.errors, run.draws)
    return found, run.chains


def log_odds(probability: Floats, evidence: Floats, steps: int) -> Floats:
    """Finite log odds. `evidence` breaks ties, and goes on where so many `steps` gave 0 or 1."""
    odds = special.logit(probability)
    beyond = abs(odds[np.isfinite(odds)]).max(initial=np.log(2 * steps))
    extreme = np.where(odds > 0, np.maximum(beyond, evidence), np.minimum(-beyond, evidence))
    return np.where(np.isfinite(odds), odds, extreme) + 1e-9 * np.tanh(evidence / 10)


def both_ways(space: ParameterSpace, graphs: Flags, weights: Floats | None = None) -> Floats:
    """(edges,) the share of `graphs` (n, links or more) that have an arrow and its reverse."""
    back = reverse_pairs(space.model.pairs)
    both = graphs[:, : len(back)] & graphs[:, back] & (back >= 0)
    return np.average(both, 0, weights) if len(back) else np.zeros(0)
