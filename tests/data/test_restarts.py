"""Clocks that restart are refused, and rows in any other order are read."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgnet
from pgnet import InputError


@pytest.mark.parametrize("series", [None, "who"])
@pytest.mark.parametrize("lengths", [(30, 30), (45, 15), (20, 20, 20)])
def test_a_clock_that_restarts_and_each_way_on(scans, series, lengths):
    """Fault B5."""
    table = scans.assign(time=np.concatenate([2 * np.arange(n) for n in lengths]))
    table = table.assign(who="a") if series else table
    with pytest.raises(InputError, match=f"'time' restarts in row {lengths[0]},"):
        pgnet.read(table, series=series)
    runs = table.assign(run=np.repeat(range(len(lengths)), lengths))
    assert np.bincount(
        pgnet.read(runs, series=[*filter(None, [series]), "run"]).series
    ).tolist() == list(lengths)
    np.testing.assert_array_equal(
        pgnet.read(table, series=series, step=2, ignore="time").values, scans
    )
    assert len(pgnet.read(table.sort_values("time"), series=series).times) == 60


def test_sessions_of_one_person_are_not_overlaid(scans):
    table = scans.assign(
        time=np.arange(60) % 15, who=np.arange(60) // 30, session=np.arange(60) // 15 % 2
    )
    for ignore in (None, "session"):
        with pytest.raises(InputError, match="'session' changes: add that column to `series`"):
            pgnet.read(table, series="who", ignore=ignore)
    assert pgnet.read(table, series="who,session").series_names == ("0/0", "0/1", "1/0", "1/1")
    dishes = table.rename(columns={"session": "dish"})
    assert len(pgnet.read(dishes, series="who", ignore="dish").series_names) == 2


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(1, 6), st.integers(1, 4))
def test_rows_in_any_order_and_repeated_times_are_no_restart(seed, times, repeats, series):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"time": np.tile(np.repeat(range(times), repeats), series)})
    table = table.assign(who=table.index // (times * repeats), a=rng.normal(size=len(table)))
    halves = pd.concat([table[table["time"] % 2 == part] for part in (0, 1)])
    for rows in (table, table[::-1], table.sample(frac=1, random_state=seed), halves):
        assert len(pgnet.read(rows, series="who").times) == len(table)


def test_the_samples_of_an_epoch_may_have_dates():
    votes = pgnet.simulate_rewiring(4, 3, 30, seed=1).table
    votes["date"] = pd.date_range("2024-01-01", periods=len(votes))
    assert len(pgnet.read(votes, ignore="date").times) == 90


def test_rewire_does_not_overlay_series_on_a_counter_of_rows():
    votes = pgnet.simulate_rewiring(4, 3, 30, seed=1).table.rename(columns={"time": "session"})
    votes["vote"] = votes.groupby("session").cumcount() + 1
    with pytest.raises(InputError, match="'vote' counts the rows and restarts in each series"):
        pgnet.HTERGM(pgnet.read(votes, "vote", "session"), epochs=3)
    in_turn = pgnet.read(votes, step=1, ignore=["vote", "session"])
    side_by_side = pgnet.read(votes, series="session", step=1, ignore="vote")
    waves = pgnet.read(votes.rename(columns={"vote": "wave"}), "wave", "session")
    epochs = [repr(pgnet.HTERGM(data)) for data in (in_turn, side_by_side, waves)]
    assert epochs == [f"HTERGM(4 nodes, {count} epochs)" for count in (90, 30, 30)]


@pytest.mark.parametrize(("name", "labels"), [("PIN", [71, 12, 40]), ("who", list("xyz"))])
@pytest.mark.parametrize("nodes", [None, ["sad", "calm"]])
def test_people_who_answer_at_their_own_times_are_not_pooled(diary, name, labels, nodes):
    hours = diary["hours"] + np.random.default_rng(0).random(180)
    table = diary.iloc[:, 4:].assign(time=hours, **{name: np.repeat(labels, 60)})
    with pytest.raises(InputError, match=f"where '{name}' changes: add that column to `series`"):
        pgnet.read(table, nodes=nodes)
    assert len(pgnet.read(table, series=name).series_names) == 3
    assert len(pgnet.read(table, covariates=name).series_names) == 1


def test_runs_whose_clocks_differ_a_little_restart_too(scans):
    with pytest.raises(InputError, match="restarts in row 30"):
        pgnet.read(scans.assign(time=scans.index % 30 * 2 + scans.index // 30 * 0.03))


@pytest.mark.parametrize("replicates", [1, 3])
def test_ratings_that_are_named_after_days_and_hours_are_nodes(replicates):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.integers(1, 8, (90, 3)), columns=["good_day", "day quality", "hours_slept"]
    )
    assert len(pgnet.read(table.assign(day=table.index // replicates), "day").nodes) == 3
