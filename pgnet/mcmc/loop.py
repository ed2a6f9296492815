"""Run Markov chains in equal blocks, until they converge or have used up their work or time."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from pgnet.arrays import Floats
from pgnet.mcmc import verdict
from pgnet.parallel import Workers

type Named = dict[str, np.ndarray]

_BLOCKS = 20  # of a chain at first; at twice as many, neighbours are joined
_ROUND = 5  # blocks that a worker runs at a time
_FEWEST_DRAWS = 100  # that are kept for R-hat, however few the user asked for


class Block(NamedTuple):
    """What a chain gives for consecutive steps."""

    probabilities: np.ndarray  # the mean over all of the steps
    draws: Named  # each (draws, ...)


class Chain(Protocol):
    """A Markov chain. It is pickled where it runs on a cluster."""

    @property
    def most_steps(self) -> int:
        """The length after its warm-up past which the chain is not run on."""

    def warm_up(self) -> None:
        """Reach the bulk of the posterior, and tune the moves."""

    def advance(self, draws: int, thinning: int) -> Block:
        """Take `draws` times `thinning` steps, and keep the state after each `thinning`."""


class Schedule(NamedTuple):
    """How long chains run."""

    draws: int  # that the result keeps of each chain
    fewest_steps: int = 0  # of each chain, after its warm-up
    aim: float = verdict.PROBABILITY_ERROR  # chains run on until no probability has a larger error


class Run[C: Chain](NamedTuple):
    """What all chains gave together."""

    chains: list[C]  # as they ended
    steps: int  # of each, after its warm-up
    probabilities: Floats
    errors: Floats  # their Monte Carlo errors
    draws: Named  # each (chain, draw, ...)
    problem: str | None


def run[C: Chain](
    chains: Sequence[C],
    schedule: Schedule,
    watch: Callable[[Named], verdict.Arrays],
    workers: Workers,
) -> Run[C]:
    """Warm the chains up and sample. Each runs on its own, so that R-hat can see them disagree.

    Args:
        watch: From draws (chain, draw, ...), picks those on which the chains must agree.
    """
    chains = list(workers.map("Warming up", warmed_up, chains))
    length = -(-max(schedule.draws, _FEWEST_DRAWS) // _BLOCKS)
    thinning = max(round(schedule.fewest_steps / (_BLOCKS * length)), 1)
    blocks, steps = [list[Block]() for _ in chains], 0
    while True:
        stage, began = f"Sampling, after {steps:,} steps of each chain", time.monotonic()
        for at, (chain, new) in enumerate(workers.map(stage, _advanced, chains, length, thinning)):
            chains[at] = chain
            blocks[at] += new
        steps += _ROUND * length * thinning
        late = 2 * time.monotonic() - began > workers.deadline  # after one more such round
        if len(blocks[0]) < _BLOCKS and not late:
            continue
        if len(blocks[0]) == 2 * _BLOCKS:
            blocks = [list(map(_joined, own[::2], own[1::2])) for own in blocks]
            thinning *= 2

        means = np.array([[block.probabilities for block in own] for own in blocks])
        draws = {
            name: np.array([np.concatenate([block.draws[name] for block in own]) for own in blocks])
            for name in blocks[0][0].draws
        }
        errors = verdict.monte_carlo_errors(means)
        problem = verdict.problem(errors, watch(draws), draws)
        settled = problem is None and errors.max(initial=0.0) <= schedule.aim
        room = min(chain.most_steps for chain in chains) - steps
        if late and len(blocks[0]) < _BLOCKS:
            problem = f"the time ran out after {steps:,} steps of each chain, too few to judge them"
        elif late and problem:
            problem += ", when the time ran out"
        if settled or late or room < _ROUND * length * thinning:
            made = len(blocks[0]) * length
            kept = np.linspace(0, made - 1, min(schedule.draws, made)).round().astype(int)
            draws = {name: values[:, kept] for name, values in draws.items()}
            probabilities = means.mean(axis=(0, 1), dtype=float).clip(0, 1)
            return Run(chains, steps, probabilities, errors, draws, problem)


def warmed_up[C: Chain](chain: C) -> C:
    """Warm a chain up and return it, as a task for `Workers.map`."""
    chain.warm_up()
    return chain


def _advanced[C: Chain](chain: C, draws: int, thinning: int) -> tuple[C, list[Block]]:
    return chain, [chain.advance(draws, thinning) for _ in range(_ROUND)]


def _joined(first: Block, second: Block) -> Block:
    """Two consecutive blocks as one, with every other draw."""
    draws = {
        name: np.concatenate([values, second.draws[name]])[1::2].copy()
        for name, values in first.draws.items()
    }
    return Block((first.probabilities + second.probabilities) / 2, draws)
