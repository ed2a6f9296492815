"""The stand-in's closed forms, against dense algebra and plain loops."""

import departures
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import pgnet
from pgnet.gp.choose import evidence, spread
from pgnet.gp.choose.autoregression import Autoregression, Correlation, Past, between_neighbours


def ragged(seed, rows=70):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).cumsum(axis=0)).mask(
        rng.random((rows, 3)) < 0.15
    )
    frame = frame.assign(time=rng.exponential(size=rows).cumsum(), who=rng.integers(3, size=rows))
    return pgnet.read(frame, series="who")


@given(st.integers(0, 1000), st.booleans())
def test_the_past_of_a_cell_is_its_nodes_last_readings_in_its_series(seed, backward):
    data = ragged(seed)
    found = Past(data, data.seen, backward).regressors(np.nan_to_num(data.values))
    for row, node in np.ndindex(data.values.shape):
        rows = np.flatnonzero(data.seen[:, node] & (data.series == data.series[row]))
        earlier = rows[rows > row] if backward else rows[rows < row][::-1]
        for regressor, (lag, memory) in enumerate([(0, 1), (0, 8), (1, 3), (2, 4)][: len(found)]):
            expected = 0.0
            if lag < len(earlier):
                age = abs(data.times[row] - data.times[earlier[lag]]) / np.median(data.gaps)
                expected = data.values[earlier[lag], node] * np.exp(-age / memory)
            assert found[regressor, row, node] == pytest.approx(expected)


def test_the_pull_is_the_adjoint_of_the_whitening():
    data = ragged(0)
    law = Autoregression(Past(data, data.seen), data.values)
    shift = np.random.default_rng(1).normal(size=data.values.shape)
    assert (law.pull() * shift).sum() == pytest.approx((law.errors * law.whiten(shift)).sum())
    np.testing.assert_allclose(law.whiten(np.nan_to_num(data.values)), law.errors, atol=1e-12)


def test_other_nodes_explain_a_follower_and_nothing_of_an_independent_node():
    rng = np.random.default_rng(0)
    lead, alone, noise = rng.normal(size=(3, 500))
    frame = pd.DataFrame({"lead": lead, "follows": np.roll(lead, 1) + 0.5 * noise, "alone": alone})
    data = pgnet.read(frame.assign(time=range(500)))
    law = Autoregression(Past(data, data.seen), data.values)
    gains = (law.beyond_the_network()[1] - law.loglik) / 500
    np.testing.assert_allclose(gains, [0, np.log(5) / 2, 0], atol=0.06)


@pytest.mark.parametrize(("rows", "nodes"), [(2000, 6), (60, 150)])
def test_a_common_factor_is_removed_from_rows_that_were_not_seen(rows, nodes):
    rng = np.random.default_rng(0)
    seen, new = (rng.normal(size=(2, rows, nodes)) + rng.normal(size=(2, rows, 1))) / 2**0.5
    white = Correlation(seen).remove(new)
    assert white.var() == pytest.approx(1, abs=0.15)
    assert white.sum(axis=1).var() / nodes < 2.5  # it was (nodes + 1) / 2


def test_the_evidence_for_a_regression_term_averages_to_one_where_there_is_none():
    """A Bayes factor is a ratio of densities, so its mean under the null is 1."""

    def weighted(score):
        return np.exp(evidence.of_regression(np.array([[score]])) + stats.norm.logpdf(score))

    halves = [integrate.quad(weighted, *ends)[0] for ends in ((0, 10), (10, 100), (100, 1000))]
    assert 2 * sum(halves) == pytest.approx(1, abs=1e-4)


def test_the_marginal_likelihood_of_a_changing_spread_is_close_to_the_integral():
    rng, counts, kept = (
        np.random.default_rng(0),
        np.full(6, 8.0),
        np.array([0, 0.8, 0.8, 0, 0.8, 0.8]),
    )
    squares = rng.chisquare(counts) * np.exp(0.7 * rng.normal(size=6))
    logs = np.array(
        [0.7 * departures.wander(rng, np.arange(3), -1 / np.log(0.8)) for _ in range(20000)]
    )
    logs = logs.reshape(-1, 6)
    exact = evidence.averaged(-0.5 * (logs @ counts + np.exp(-logs) @ squares))
    assert spread._volatility(squares, counts, kept, 0.7, np.zeros(6))[1] == pytest.approx(
        exact, abs=0.15
    )


def test_the_likelihood_between_neighbours_is_that_of_a_regression_for_each_node():
    data = ragged(3)
    sides = Past(data, data.seen), Past(data, data.seen, backward=True)
    inner = data.seen & (sides[0].fading[1] > 0) & (sides[1].fading[1] > 0)
    found = between_neighbours(*sides, data.values, inner)
    for node, column in enumerate(data.values.T):
        design, targets = [], []
        for series in range(3):
            rows = np.flatnonzero(data.seen[:, node] & (data.series == series))
            for before, row, after in zip(rows, rows[1:], rows[2:], strict=False):
                ages = abs(data.times[[before, after]] - data.times[row]) / np.median(data.gaps)
                design.append([*(column[[before, after]] * np.exp(-ages / m) for m in (1, 8))])
                targets.append(column[row])
        (squares,) = np.linalg.lstsq(np.reshape(design, (-1, 4)), targets)[1]
        assert found[node] == pytest.approx(-0.5 * len(targets) * np.log(squares))
