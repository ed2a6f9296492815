"""The verdict against chains whose Monte Carlo error is known."""

import numpy as np
import pytest
from scipy import signal

from pgnet.mcmc import verdict

NO_ERROR = np.zeros(1)


def autoregressive(correlation, *shape):
    """Stationary AR(1) chains (chain, draw, ...) of variance 1."""
    noise = np.random.default_rng(0).normal(size=shape)
    noise[:, 1:] *= (1 - correlation**2) ** 0.5
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.8])
def test_the_error_of_autoregressive_block_means(correlation):
    errors = verdict.monte_carlo_errors(0.5 + 0.1 * autoregressive(correlation, 4, 40, 10, 20))
    lags = abs(np.subtract.outer(range(40), range(40)))
    assert errors.shape == (10, 20)
    assert errors.mean() == pytest.approx(0.1 * (np.mean(correlation**lags) / 4) ** 0.5, rel=0.1)


def test_past_the_careful_errors_blocks_count_as_independent(monkeypatch):
    monkeypatch.setattr(verdict, "_CAREFUL_ERRORS", 1)
    means = 0.5 + autoregressive(0.8, 4, 40, 2) * [0.01, 0.1]
    ratios = verdict.monte_carlo_errors(means) / (means.std(axis=(0, 1), ddof=1) / 160**0.5)
    assert ratios[0] == pytest.approx(1)
    assert ratios[1] > 2


@pytest.mark.parametrize("modes", [[0, 0, 1, 1], [0, 0, 0, 1], [0, 1]])
@pytest.mark.parametrize("kind", [float, bool, np.int8])
def test_chains_that_are_stuck_in_different_modes(modes, kind):
    draws = np.repeat(modes, 20).reshape(-1, 20, 1).astype(kind)
    assert "not mixed" in verdict.problem(verdict.monte_carlo_errors(draws), {})
    assert "disagree on the mode" in verdict.problem(NO_ERROR, {"the mode": draws})


@pytest.mark.parametrize(("shift", "scale", "agree"), [(0, 1, True), (2, 1, False), (0, 9, False)])
def test_one_chain_in_one_quantity_differs(shift, scale, agree):
    draws = autoregressive(0.3, 4, 400, 3)
    draws[0, :, 1] = shift + scale * draws[0, :, 1]
    assert (verdict.problem(NO_ERROR, {"x": draws}) is None) == agree


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_draw_that_is_not_finite_never_passes(value):
    draws = 0.5 + 0.01 * autoregressive(0, 4, 100, 2)
    assert verdict.problem(verdict.monte_carlo_errors(draws), {"x": draws}) is None
    draws[1, 7, 0] = value
    assert verdict.problem(verdict.monte_carlo_errors(draws), {}) is not None
    assert verdict.problem(NO_ERROR, {"x": draws}) is not None


@pytest.mark.filterwarnings("error")
def test_a_quantity_that_never_varies_raises_no_alarm():
    ones = np.ones((4, 100, 2))
    errors = verdict.monte_carlo_errors(ones)
    beside = np.concatenate([ones, autoregressive(0, 4, 100, 1)], axis=2)
    assert not errors.any()
    assert verdict.problem(errors, {"constant": ones, "beside another": beside}) is None


def test_divergences():
    diverging = np.arange(400).reshape(4, 100)
    assert verdict.problem(NO_ERROR, {}, {"diverging": diverging < 4}) is None
    assert "2% of the sampler's paths" in verdict.problem(
        NO_ERROR, {}, {"diverging": diverging < 8}
    )
