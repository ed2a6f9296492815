import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import pgnet


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(1, 3), st.booleans(), st.booleans(), st.booleans())
def test_against_the_conditional_of_the_joint_gaussian(seed, order, directed, offsets, normalised):
    rng, wanted = np.random.default_rng(seed), np.array([-1.0, 2.0, 2.3, 7.5, 90.0])
    times = np.array([0, 0.5, 2, 2, 3.1, 4, 6, 6.5])
    values = np.where(rng.random((16, 3)) < 0.15, np.nan, rng.normal(2, 1, (16, 3)))
    data = pgnet.read(
        pd.DataFrame(values).assign(time=[*times] * 2, who=[0] * 8 + [1] * 8), series="who"
    )
    options = {"offsets": offsets, "normalised": normalised, "shocks": directed}
    result = pgnet.GPNetwork(data, order, directed, None, 1.5, 1, 2, 0.7, 0.4, **options).fit()
    found = result.trajectories(wanted).set_index("series").loc["1"]

    own, readings = result._fitted.typical, values[8:]
    level = np.nanmean(readings, axis=0) * offsets
    mean, covariance = reference.joint(np.append(times, wanted), order=order, **own)
    seen, new = np.flatnonzero(~np.isnan(readings.ravel())), np.arange(24, 39)
    gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[np.ix_(seen, new)]).T
    expected = mean[new] + gain @ ((readings - level).ravel() - mean[:24])[seen]
    np.testing.assert_allclose(found["mean"], expected + np.tile(level, 5), atol=1e-7)
    variance = (covariance[np.ix_(new, new)] - gain @ covariance[np.ix_(seen, new)]).diagonal()
    errors = np.tile(own["noise"] ** 2 + own.get("row_noise", 0) ** 2, 5)
    np.testing.assert_allclose(found["sd"], np.sqrt(variance - errors), rtol=0.25)


def test_bands_fills_and_forecasts_hold_the_truth(chain):
    paths, readings = pgnet.Process(chain, noise=0.3, mean=4).simulate(np.arange(204) / 2, seed=0)
    nodes, dates = (
        list(paths.columns[1:]),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(paths["time"], "D"),
    )
    gappy = readings[nodes].mask(np.random.default_rng(0).random((204, 4)) < 0.2)
    result = pgnet.GPNetwork(gappy.assign(time=dates)[:200]).sample(100)
    bands, truth = result.trajectories(), paths[nodes][:200].to_numpy().ravel()
    assert 0.84 < ((bands["lower"] < truth) & (truth < bands["upper"])).mean() < 0.96

    filled, missing = result.filled().to_numpy(), gappy[:200].isna().to_numpy()
    np.testing.assert_array_equal(filled[~missing], gappy[:200].to_numpy()[~missing])
    assert np.std((filled.ravel() - truth)[missing.ravel()]) < 0.5

    ahead = result.forecast(4)
    assert ahead["time"].unique().tolist() == dates[200:].tolist()
    assert (abs(ahead["mean"] - readings[nodes][200:].to_numpy().ravel()) < 3.5 * ahead["sd"]).all()
    pd.testing.assert_frame_equal(result.trajectories(dates[200:].astype(str), noise=True), ahead)
    with pytest.raises(pgnet.InputError, match="'soon', which is neither a number nor a date"):
        result.trajectories(["soon"])


def test_what_was_taken_out_is_put_back(chain):
    paths, readings = pgnet.Process(chain, noise=0.1).simulate(np.arange(40) / 2, 6, seed=0)
    nodes = list(paths.columns[2:])
    added = 5 * np.sin(paths["time"]) + paths["series"] * (3 + paths["time"] / 4)
    readings[nodes] = readings[nodes].add(added, axis=0)
    data = pgnet.read(readings, series="series")
    result = pgnet.GPNetwork(data, offsets=True, shared_response=True, drift=1).fit()
    error = result.trajectories()["mean"] - paths[nodes].add(added, axis=0).to_numpy().ravel()
    assert error.std() < 0.15


def test_residual_checks_name_the_nodes_that_do_not_fit(table):
    assert pgnet.GPNetwork(table).fit().residual_checks()["ok"].all()
    table["d"] = np.sin(2.5 * np.arange(300)) + 0.1 * table["d"]
    table.loc[100, "a"] += 9
    checks = pgnet.GPNetwork(table, without="all").fit().residual_checks()
    assert checks.loc["d", "memory_p"] < 1e-6
    assert checks.loc["a", "tails_p"] < 1e-6
    assert checks["ok"][["a", "c", "d"]].tolist() == [False, True, False]
