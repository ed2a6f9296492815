"""With no option given, each trait of real tables is found, and gives no edges."""

import departures
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgnet
from pgnet.gp.choose.clean import clean
from pgnet.gp.choose.decide import decide

FOUND = {
    "slow_driver": "hidden",
    "shared_error": "hidden",
    "cycle": "cycles",
    "spoilt_rows": "outliers",
    "typing_slips": "outliers",
    "log_normal": "warp",
    "saturating": "warp",
    "counts": "hidden",
    "ratings": "warp",
    "joined_runs": "steps",
    "band_passed": "stride",
    "spells": "spread",
    "unlike_people": "spread",
}


def network(frame, read=None, **options):
    return pgnet.GPNetwork(pgnet.read(frame, series="series", **read or {}), **options)


def cleaned(frame, read=None, **options):
    return clean(network(frame, read, **options)._screened())


def tally(result, true):
    """The number of false edges that were selected, and the share of true ones."""
    edges = result.edges().query("selected")
    right = true[tuple(edges[end].str[1:].astype(int) for end in ("target", "source"))]
    return (~right).sum(), right.sum() / (true.sum() / (1 if result.directed else 2))


@pytest.mark.parametrize("kind", FOUND)
def test_a_trait_is_found_and_the_edges_stay_right(kind):
    frame, true = departures.table(4, [kind])
    result = network(frame).fit()
    false, recall = tally(result, true)
    assert FOUND[kind] in result.adjustments
    assert false <= 2
    assert recall >= 0.75


@pytest.mark.parametrize("kind", ["shared_error", "spoilt_rows", "counts"])
def test_left_in_the_same_traits_give_many_false_edges(kind):
    frame, true = departures.table(4, [kind])
    assert tally(network(frame, without="all").fit(), true)[0] >= 5


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
@pytest.mark.parametrize("method", ["search", "paths"])
def test_other_engines_allow_for_two_traits_at_once(method):
    directed = method == "paths"
    frame, true = departures.table(0, ["shared_error", "log_normal"], directed)
    model = network(frame, directed=directed)
    result = model.sample(50, chains=2) if directed else model.search()
    assert {"warp", "hidden"} <= set(result.adjustments)
    false, recall = tally(result, true)
    assert (false <= 1, recall >= 0.6) == (True, True)


def test_plain_tables_are_left_as_they_are():
    for seed in range(12):
        frame, _ = departures.table(seed, directed=seed % 2, uneven=seed % 3 == 0)
        assert cleaned(frame).adjustments == ()
    for seed in range(3):
        assert decide(network(departures.table(seed)[0])._screened()).hidden == 0


def test_what_is_found_is_what_was_done():
    frame, _ = departures.table(0)
    frame["x1"] += 3 * np.cos(2 * np.pi * (frame["time"] - 3) / 11.3)
    frame.loc[200:, ["x2", "x3", "x4"]] += 4
    frame.loc[50:53, "x0":"x7"] = -40.0
    frame.loc[120, "x5"] = 30.0
    result = network(frame, {"missing": []}, without=["hidden", "widening"]).fit()
    outliers, terms = result.outliers(), result.baseline().set_index(["kind", "node"])
    assert outliers.query("whole_row")["row"].unique().tolist() == [50, 51, 52, 53]
    assert (120, "x5", 30.0) in outliers[["row", "node", "reading"]].itertuples(index=False)
    assert result.model.terms.periods == pytest.approx([11.3], abs=0.05)
    assert terms.loc[("cycle", "x1"), ["size", "peak"]].tolist() == pytest.approx([3, 3], abs=0.4)
    assert terms.loc["step", "term"].unique().tolist() == ["time 200"]
    np.testing.assert_allclose(terms.loc["step", "size"], [0, 0, 4, 4, 4, 0, 0, 0], atol=0.7)
    assert "50, 51, 52, 53" in repr(result)
    assert set(result.tables()) == {"edges.csv", "nodes.csv", "outliers.csv", "baseline.csv"}


def test_a_drivers_loadings_and_memory_are_reported():
    frame, _ = departures.table(2, rows=600)
    rng, loadings = np.random.default_rng(0), np.array([1.2, 1, 1, 0.8, -1, -1, 0, 0.6])
    frame.iloc[:, :8] += np.outer(rng.normal(size=600), loadings)
    drivers = network(frame).fit().drivers()
    np.testing.assert_allclose(drivers["loading"], loadings, atol=0.2)
    assert (drivers["memory"] < 0.6).all()


def test_covariates_act_on_their_own_row():
    frame, true = departures.table(4)
    rng = np.random.default_rng(0)
    frame["motion"], frame["site"] = rng.normal(size=300), rng.choice(["a", "b", "c"], 300)
    shifts = 1.5 * frame["motion"] + 2.0 * (frame["site"] == "a")
    frame.iloc[:, :8] += shifts.to_numpy()[:, None]
    frame.loc[7, "motion"] = np.nan
    result = network(frame, {"covariates": ["motion", "site"]}).fit()
    sizes = result.baseline().groupby("term")["size"].mean()
    assert sizes[["motion", "site=a", "site=b"]].tolist() == pytest.approx([1.5, 2, 0], abs=0.1)
    assert (result.model.hidden, tally(result, true)[0] <= 1) == (0, True)


def test_the_time_of_day_is_found_from_dates_and_known_periods_are_taken():
    frame, _ = departures.table(0, rows=120)
    hours = 24 * (frame["time"] // 4) + 9 + 3.5 * (frame["time"] % 4)
    frame.iloc[:, :8] += np.sin(2 * np.pi * hours / 24).to_numpy()[:, None]
    frame["time"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h")
    assert cleaned(frame).terms.periods == pytest.approx([24], abs=0.05)
    assert cleaned(frame, cycles="7D", without="cycles").terms.periods.tolist() == [168]


def test_a_given_depth_is_divided_out_and_comes_back():
    frame, true = departures.table(4)
    rng = np.random.default_rng(0)
    frame["total"] = np.exp(0.7 * rng.normal(size=300))
    frame.iloc[:, :8] = 1.0 * rng.poisson(
        np.exp(4 + 0.6 * frame.iloc[:, :8]).mul(frame["total"], axis=0)
    )
    result = network(frame, {"depth": "total"}).fit()
    assert (result.model.hidden, tally(result, true)[0] <= 2) == (0, True)
    paths = result.trajectories().pivot(index="time", columns="node", values="mean")
    assert np.median(abs(np.log(paths / (frame.iloc[:, :8].to_numpy() + 0.5)))) < 0.15


def test_shares_of_a_whole_are_taken_as_logarithms_with_a_level_for_each_row():
    frame, _ = departures.table(4)
    logs = frame.iloc[:, :8].to_numpy(copy=True)
    frame.iloc[:, :8] = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    model = cleaned(frame, without="outliers")
    assert model.adjustments == ("warp", "normalised")
    np.testing.assert_allclose(np.diff(model.adjusted.values), np.diff(logs), atol=1e-9)


def test_a_node_is_not_lost_to_thinning():
    frame, _ = departures.table(0, ["band_passed"])
    stride = cleaned(frame).readings.stride
    frame["rare"] = np.where(frame["time"] % (5 * stride) == 1, frame["time"] % 7, np.nan)
    assert (stride > 1, cleaned(frame).adjusted.seen[:, -1].sum() > 5) == (True, True)


@pytest.mark.parametrize("amplitude", [1, 10])
def test_a_cycle_is_found_however_strong_and_is_no_filter(amplitude):
    frame, _ = departures.table(0)
    frame.iloc[:, :8] += amplitude * np.cos(2 * np.pi * frame[["time"]].to_numpy() / 24)
    model = cleaned(frame)
    assert (model.adjustments, model.terms.periods[0]) == (("cycles",), pytest.approx(24, abs=0.2))


def test_series_that_were_treated_differently_get_different_courses():
    times, rng = np.arange(14), np.random.default_rng(0)
    frame = pgnet.Process(np.zeros((5, 5)), noise=0.3).simulate(times, 8, rng).readings
    courses = 2.5 * rng.normal(size=(2, 14, 5))
    frame.iloc[:, 2:] += courses[frame["series"] % 2, frame["time"].astype(int)]
    result = network(frame).fit()
    assert result.model.courses.tolist() in ([0, 1] * 4, [1, 0] * 4)
    assert not result.edges()["selected"].any()


def test_relaxing_from_far_starts_is_no_step_outlier_or_treatment():
    rng = np.random.default_rng(0)
    drift, x, rows = (
        departures.network(rng, 12, True) - np.eye(12),
        6 * rng.normal(size=(12, 12)),
        [],
    )
    for step in range(200):
        rows += [x + 0.2 * rng.normal(size=x.shape)] * (step % 10 == 0)
        x = x + 0.03 * x @ drift.T + 0.1 * rng.normal(size=x.shape)
    frame = pd.DataFrame(np.concatenate(rows)).assign(
        time=np.arange(240) // 12, series=np.arange(240) % 12
    )
    model = cleaned(frame, directed=True)
    assert not {"steps", "cycles", "outliers", "stride"} & set(model.adjustments)
    assert "inverse sinh" not in {warp.name for warp in model.readings.warps}
    assert model.courses is None or not model.courses.any()


def test_a_response_that_the_past_foretells_badly_is_no_skew():
    """Nearly noiseless paths rise from random starts to one level, and are read with even noise."""
    rng, times = np.random.default_rng(0), np.arange(21.0)
    starts, speeds = rng.uniform(-0.7, 0.05, (40, 1, 30)), rng.uniform(0.1, 0.6, (40, 1, 30))
    values = 0.8 + starts * np.exp(-speeds * times[:, None]) + 0.04 * rng.normal(size=(40, 21, 30))
    frame = pd.DataFrame(np.concatenate(values))
    model = cleaned(frame.assign(time=np.tile(times, 40), series=frame.index // 21), directed=True)
    assert sum(warp.name != "none" for warp in model.readings.warps) <= 3
    assert len(model.readings.outliers) < 30


def test_more_rows_bring_no_more_false_edges():
    """Errors of reading with a memory of their own leak along the network's indirect paths."""
    frame, true = departures.table(1, rows=12000)
    rng = np.random.default_rng(0)
    frame.iloc[:, :8] += (
        0.9 * np.array([departures.wander(rng, frame["time"], 6) for _ in range(8)]).T
    )
    plain, result = network(frame, without="all", drift=0).fit(), network(frame, drift=0).fit()
    assert tally(plain, true)[0] >= 4
    assert tally(result, true)[0] <= 1
    assert tally(result, true)[1] >= 0.75


def test_the_verdict_names_the_nodes_that_misfit():
    frame, _ = departures.table(0, nodes=4)
    assert network(frame).fit().verdict.startswith("The model fits:")
    frame.loc[::40, "x2"] += 9
    result = network(frame, without="all").fit()
    assert result.verdict == "The model fits only roughly. Its residuals are heavy-tailed in x2."
    assert result.converged


def test_outliers_are_filled_in_where_holes_would_slow_a_large_table():
    frame, _ = departures.table(0, nodes=40)
    before = frame.loc[::15, "x3"].to_numpy()
    frame.loc[::15, "x3"] = 25.0
    model = cleaned(frame)
    assert model.adjusted.seen.all()
    assert np.std(model.adjusted.values[::15, 3] - before) < 0.8


def test_units_and_the_order_of_nodes_change_no_choice():
    frame, _ = departures.table(2, ["cycle", "spoilt_rows", "log_normal"])
    other = frame[frame.columns[::-1]].assign(x0=1e6 * frame["x0"], time=60 * frame["time"] + 1e5)
    first, second = (cleaned(one).adjusted.values for one in (frame, other))
    standard = [(v - np.nanmean(v, 0)) / np.nanstd(v, 0) for v in (first, second[:, ::-1])]
    np.testing.assert_allclose(*standard, atol=0.02)


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([6, 12, 40]), st.integers(2, 5), st.integers(1, 4))
def test_any_small_ragged_table_is_fitted_or_refused_in_words(seed, rows, nodes, series):
    rng = np.random.default_rng(seed)
    laws = [
        rng.standard_cauchy,
        lambda size: rng.poisson(0.7, size),
        lambda size: rng.lognormal(0, 3, size),
    ]
    frame = pd.DataFrame({node: laws[rng.integers(3)](size=rows) for node in range(nodes)})
    frame = frame.mask(rng.random(frame.shape) < 0.15)
    frame = frame.assign(time=rng.integers(rows, size=rows), series=rng.integers(series, size=rows))
    try:
        model = decide(network(frame)._screened())
    except pgnet.InputError:
        return
    assert np.isfinite(model.adjusted.values[model.adjusted.seen]).all()
    assert (np.nanstd(model.adjusted.values, axis=0) > 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"without": "warps"}, "under `without`"),
        ({"hidden": 8}, "less than the number of nodes"),
        ({"hidden": -1}, "hidden"),
        ({"cycles": "24h"}, "plain numbers"),
        ({"cycles": [0]}, "must be positive"),
        ({"cycles": "daily"}, "a duration such as"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pgnet.InputError, match=message):
        network(departures.table(0, rows=20)[0], **options)
