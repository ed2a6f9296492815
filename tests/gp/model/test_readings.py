"""Warps, and the way from the warped scale back to the table's units."""

import departures
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import pgnet
from pgnet.gp.model.readings import Readings
from pgnet.gp.model.warps import CURVES, Warp, normal_scores


@given(
    st.sampled_from(list(CURVES)),
    st.floats(-5, 5),
    st.sampled_from([-3, 0.1, 2]),
    st.floats(0.05, 0.95),
)
def test_a_warp_rises_is_undone_and_has_the_slope_that_it_states(name, origin, unit, place):
    warp, reading = Warp(name, origin, unit), np.array([origin + unit * place])
    slope = reference.slope(lambda step: warp.forward(reading + step), 1e-5)
    assert np.log(slope) == pytest.approx(warp.log_slope(reading), abs=1e-5)
    assert warp.inverse(warp.forward(reading)) == pytest.approx(reading, abs=1e-9)


def test_normal_scores_are_the_mean_hidden_value_behind_each_rating():
    hidden = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    ratings = 1.0 + np.digitize(hidden, [0.3, 0.9, 2.0])
    expected = [hidden[ratings == level].mean() for level in (1, 2, 3, 4)]
    np.testing.assert_allclose(
        normal_scores(ratings).forward(np.arange(1.0, 5)), expected, atol=1e-3
    )


def test_the_moments_of_a_logarithms_inverse_are_those_of_the_log_normal():
    found = Readings((Warp("logarithm"),)).moments(np.array([[1.0]]), np.array([[0.6]]))
    law = stats.lognorm(0.6, scale=np.e)
    assert np.ravel(found) == pytest.approx([law.mean(), law.std()])


def test_paths_and_forecasts_are_in_the_tables_units():
    frame, _ = departures.table(3, ["spells", "log_normal"], nodes=4, rows=400, strength=0.8)
    frame.iloc[:, :4] *= np.exp(np.sin(frame[["time"]].to_numpy() / 1.3))
    whole = frame.iloc[:, :4].to_numpy(copy=True)
    hidden = np.random.default_rng(0).random(whole.shape) < 0.15
    frame.iloc[:, :4] = np.where(hidden, np.nan, whole)
    result = pgnet.GPNetwork(frame.drop(columns="series")).fit()
    assert {"warp", "spread", "cycles"} <= set(result.adjustments)
    bands = result.trajectories(noise=True)
    lower, upper = (bands[end].to_numpy().reshape(whole.shape) for end in ("lower", "upper"))
    assert ((lower < whole) & (whole < upper))[hidden].mean() == pytest.approx(0.9, abs=0.06)
    filled = result.filled().to_numpy()
    assert np.corrcoef(np.log([filled[hidden], whole[hidden]]))[0, 1] > 0.85
    np.testing.assert_array_equal(filled[~hidden], whole[~hidden])
    assert (result.forecast(30)["lower"] > 0).all()
    rest = result.predict([0, 50], knockouts="x0").pivot(
        index="time", columns="node", values="median"
    )
    np.testing.assert_allclose(np.log(rest.iloc[0]), np.log(whole).mean(axis=0), atol=0.4)
    assert rest["x0"].iloc[1] == pytest.approx(np.nanmin(frame["x0"]))


def test_kinds_may_be_mixed_and_ratings_stay_on_their_scale():
    frame, _ = departures.table(3, nodes=4)
    frame["x0"], frame["x1"] = 1 + np.digitize(frame["x0"], [0, 1, 1.5]), frame["x1"] > 0
    frame["x2"] = np.random.default_rng(0).poisson(np.exp(3 + frame["x2"]))
    result = pgnet.GPNetwork(frame.drop(columns="series")).fit()
    warps = result.tables()["nodes.csv"]["warp"].tolist()
    assert warps == ["normal scores", "normal scores", "logarithm", "none"]
    ahead = result.forecast(20).query("node == 'x0'")
    assert (ahead["lower"].min(), ahead["upper"].max() <= 4) == (1, True)
    stated = pgnet.read(frame, ignore="series", readings={"x0": "measurements", "x3": "ratings"})
    warps = pgnet.GPNetwork(stated, without="all").fit().tables()["nodes.csv"]["warp"].tolist()
    assert warps == ["none", "none", "none", "normal scores"]


def test_the_pymc_model_has_the_mode_of_the_fit():
    import pymc as pm

    frame, _ = departures.table(1, ["cycle", "log_normal", "spoilt_rows"], nodes=3, strength=0.7)
    model = pgnet.GPNetwork(frame.drop(columns="series"), order=1)
    result, built = model.fit(), model.to_pymc()
    assert {"cycles", "outliers"} <= set(result.adjustments)
    mode = pm.find_MAP(model=built, progressbar=False, return_inferencedata=False, jitter=False)
    np.testing.assert_allclose(mode["coupling"], result.coupling, atol=0.01)
