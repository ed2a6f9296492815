"""The run loop, on two-state chains whose mean and Monte Carlo error are known."""

import itertools
import re
from types import SimpleNamespace

import numpy as np
import pytest

from pgnet import InputError, parallel
from pgnet.mcmc import loop
from pgnet.parallel import open_workers


class Switches:
    """Independent bits, each of which flips with probability `rate` at a step."""

    def __init__(self, seed, rate, most_steps, bits):
        self.rng, self.rate, self.most_steps = np.random.default_rng(seed), rate, most_steps
        self.history, self.warm_ups = np.full((1, bits), seed % 2), 0

    def warm_up(self):
        self.warm_ups += 1

    def advance(self, draws, thinning):
        flips = self.rng.random((draws * thinning, self.history.shape[1])) < self.rate
        path = (self.history[-1] + flips.cumsum(axis=0)) % 2
        steps = len(self.history) + np.arange(len(path))
        self.history = np.vstack([self.history, path])
        kept = slice(thinning - 1, None, thinning)
        return loop.Block(path.mean(axis=0), {"bits": path[kept], "step": steps[kept]})


def run(rate, schedule, most_steps=0, bits=3, watch=lambda _: {}, workers=1, minutes=None):
    chains = [Switches(seed, rate, most_steps, bits) for seed in range(4)]
    with open_workers(workers, None, None, False, True, minutes) as pool:
        return loop.run(chains, schedule, watch, pool)


@pytest.mark.parametrize("rate", [0.5, 0.02])
def test_the_error_of_two_state_chains(rate):
    found = run(rate, loop.Schedule(100, 4000), bits=200)
    error = (0.25 * (1 - rate) / rate / (4 * 4000)) ** 0.5
    assert found.steps == 4000
    assert found.errors.mean() == pytest.approx(error, rel=0.1)
    assert np.mean((found.probabilities - 0.5) ** 2) ** 0.5 == pytest.approx(error, rel=0.15)


@pytest.mark.parametrize("aim", [0.03, 0.015])
def test_chains_run_on_until_the_error_is_small(aim):
    found = run(0.05, loop.Schedule(100, aim=aim), 10**6)
    needed = 0.25 * 19 / (4 * aim**2)
    assert found.problem is None
    assert found.errors.max() <= aim
    assert 0.7 * needed < found.steps < 2 * needed


def test_chains_run_on_while_they_disagree():
    found = run(0.5, loop.Schedule(100), 800, watch=lambda draws: {"time": draws["step"]})
    assert found.steps == 800
    assert "disagree on time" in found.problem


def test_stuck_chains_end_with_their_budget():
    found = run(0, loop.Schedule(10), 1100)
    assert (found.steps, found.draws["bits"].shape) == (1000, (4, 10, 3))
    assert "not mixed" in found.problem


@pytest.mark.parametrize("most_steps", [100, 200, 300, 800])
def test_joined_blocks_keep_every_step_and_evenly_spaced_draws(most_steps):
    found = run(0.01, loop.Schedule(100), most_steps)
    paths, steps = np.array([chain.history for chain in found.chains]), found.draws["step"][0]
    assert found.steps == steps[-1] == paths.shape[1] - 1 == most_steps
    assert [chain.warm_ups for chain in found.chains] == [1] * 4
    np.testing.assert_allclose(found.probabilities, paths[:, 1:].mean(axis=(0, 1)))
    np.testing.assert_array_equal(found.draws["bits"], paths[:, steps])
    np.testing.assert_allclose(
        steps, np.linspace(0, most_steps, 101)[1:], atol=2 * (most_steps == 300)
    )


def test_workers_change_no_draw():
    alone = run(0.2, loop.Schedule(50), 1000)
    together = run(0.2, loop.Schedule(50), 1000, workers=2)
    np.testing.assert_array_equal(together.draws["bits"], alone.draws["bits"])


@pytest.mark.parametrize(
    ("minutes", "rate", "steps", "verdict"),
    [
        (1, 0.5, 25, "too few to judge"),
        (12, 0, 150, "not mixed.*the time ran out"),
        (99, 0.5, 100, None),
    ],
)
def test_chains_stop_before_a_round_that_would_end_too_late(
    monkeypatch, minutes, rate, steps, verdict
):
    clock = SimpleNamespace(monotonic=itertools.count(0, 60).__next__)  # a minute between looks
    for module in (loop, parallel):
        monkeypatch.setattr(module, "time", clock)
    found = run(rate, loop.Schedule(100), 10**6, minutes=minutes)
    assert (found.steps, found.draws["bits"].shape[1]) == (steps, min(steps, 100))
    assert re.search(verdict, found.problem) if verdict else found.problem is None


@pytest.mark.parametrize("minutes", [0, -1, np.nan, "2"])
def test_a_limit_of_time_must_be_positive(minutes):
    with pytest.raises(InputError, match="`max_minutes` must be a positive number"):
        run(0.5, loop.Schedule(10), minutes=minutes)
