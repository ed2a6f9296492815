"""Codes for missing readings, and columns that are no nodes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgnet
from pgnet import InputError

IGNORE, MISSING = r"Set `ignore` to (.+?)\. If", r"set `missing` to (\S+), or to none"


def scale(low, high, rows=120, nodes=5, seed=0):
    """Correlated whole numbers from `low` to `high`."""
    rng = np.random.default_rng(seed)
    normal = 0.6 * rng.normal(size=(rows, 1)) + 0.8 * rng.normal(size=(rows, nodes))
    values = ((low + high) / 2 + (high - low) / 4 * normal).round().clip(low, high)
    return pd.DataFrame(values).add_prefix("q")


def timed(table):
    return table.assign(time=np.arange(len(table)))


CODES = [(1, 7, -99), (0, 100, -1), (1, 5, 9), (1, 7, 9), (1, 5, -1), (0, 100, 999), (0, 1, 9)]


@pytest.mark.parametrize(("low", "high", "code"), [*CODES, (1, 5, 0), (0, 4, -1)])
def test_rows_that_a_code_fills_are_left_out_and_named(saved, low, high, code):
    """Fault B1."""
    table = scale(low, high)
    table.iloc[[5, 17, 18, 60]] = np.nan
    file = saved(timed(table.fillna(code)))
    with pytest.warns(pgnet.ReadWarning, match=f"every node is {code} .*row 7, 19, 20, 62"):
        data = pgnet.read(file)
    np.testing.assert_array_equal(data.values, table)
    assert "row 7, 19, 20, 62" in repr(data)
    np.testing.assert_array_equal(pgnet.read(file, missing=code).values, table)
    assert pgnet.read(file, missing=["none"]).seen.all()


@pytest.mark.parametrize(("low", "high", "code"), [*CODES, (1, 5, 42), (0, 100, -999.9)])
def test_a_code_in_single_cells_is_named(hint, low, high, code):
    table = scale(low, high).mask(np.random.default_rng(1).random((120, 5)) < 0.08)
    coded = timed(table.fillna(code))
    np.testing.assert_array_equal(pgnet.read(coded, missing=hint(MISSING, coded)).values, table)
    assert pgnet.read(coded, missing=[]).seen.all()


@pytest.mark.parametrize("codes", [(-77, -88, -99), (97, 98, 99), (-99, 99, 999), (8, 9, 9)])
def test_several_codes_are_named_at_once(hint, codes):
    rng = np.random.default_rng(2)
    gone = rng.random((120, 5)) < 0.15
    coded = timed(scale(1, 5).mask(gone, rng.choice(codes, gone.shape)))
    data = pgnet.read(coded, missing=hint(MISSING, coded))
    np.testing.assert_array_equal(data.values, scale(1, 5).mask(gone))


def test_missing_takes_words_covariates_and_single_columns(saved):
    file = saved("time,a,b,age,u\n0,9,Skipped,-9,-9\n1,2.5,9,30,0\n2,3,4,31,0\n")
    roles = {"covariates": "age", "inputs": "u"}
    with pytest.raises(InputError, match=r"'Skipped' in row 2.*under `missing`"):
        pgnet.read(file, **roles)
    data = pgnet.read(file, **roles, missing=["skipped", -9])
    assert (data.seen[0].tolist(), data.inputs[0, 0]) == ([True, False], -9)
    assert np.isnan(data.covariates[0, 0])
    data = pgnet.read(file, **roles, missing={"A": 9, "b": ["skipped"]})
    np.testing.assert_array_equal(data.values, [[np.nan, np.nan], [2.5, 9], [3, 4]])


@pytest.mark.parametrize("centre", [0, 800])
def test_scrubbed_scans(scans, centre):
    """Fault B4."""
    table = scans - 800 + centre
    table.iloc[[20, 21, 40]] = np.nan
    with pytest.warns(pgnet.ReadWarning, match="row 20, 21, 40"):
        np.testing.assert_array_equal(pgnet.read(table.fillna(0), step=2).values, table)


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 10**6), st.sampled_from([15, 60, 400]), st.integers(2, 12))
def test_ordinary_readings_raise_no_alarm(seed, rows, nodes):
    rng, shape = np.random.default_rng(seed), (rows, nodes)
    walks = rng.normal(size=shape).cumsum(axis=0)
    tables = [scale(*ends, rows, nodes, seed) for ends in [(-3, 3), (1, 5), (0, 100), (-1, 1)]]
    tables += [
        rng.poisson(rng.lognormal(1, 2, nodes) * rng.lognormal(0, 0.7, shape)),
        rng.lognormal(6, 0.3, shape).round() * (rng.random(shape) < 0.7),  # zeros that sit apart
        np.log(rng.poisson(30 * rng.random(shape)) + 1e-4),
        walks - walks[0],
        np.exp(abs(walks).cumsum(axis=0) / walks.size),
    ]
    for table in tables:
        assert pgnet.read(timed(pd.DataFrame(table))).seen.all()


def test_votes_are_judged_over_the_whole_table():
    """Fault B18."""
    rng = np.random.default_rng(0)
    votes = timed(pd.DataFrame({"a": rng.choice([1, 6], 40), "b": rng.choice([1, 6], 40)}))
    votes["loyal"] = rng.choice([1, 9], 40)
    with pytest.raises(InputError, match="'loyal' has 1 and 9, so they may be codes"):
        pgnet.HTERGM(votes)
    panel = pgnet.HTERGM(pgnet.read(votes, codes={1: "yes", 6: "no", 9: None}))._panel
    assert panel.readings[:, 2].tolist() == (votes["loyal"] == 1).tolist()
    assert (pgnet.HTERGM(votes.assign(loyal=1))._panel.readings[:, 2] == -1).all()


@pytest.mark.parametrize("name", ["export.csv", "export.xlsx"])
def test_one_message_names_every_column_that_is_no_node(diary, saved, hint, name):
    rng, items = np.random.default_rng(0), diary.iloc[:, 4:]
    answered = pd.Timestamp("2024-03-11") + pd.to_timedelta(diary["hours"] + rng.random(180), "h")
    export = diary.rename(columns={"day": "tag", "beep": "nummer"}).assign(
        answered=answered.dt.round("s"),
        sent=answered.dt.strftime("%d/%m/%Y %H:%M"),
        unix=answered.astype("datetime64[s]").astype(int),
        n=diary.index % 60,
        device="phone",
        distress=items[["sad", "tense"]].mean(axis=1),
        total=items.sum(axis=1),
        remark=np.where(rng.random(180) < 0.1, "tired", ""),
    )
    file = saved(export[rng.random(180) < 0.9], name)
    ignore = hint(IGNORE, file, time="hours", series="id", ignore="device")
    assert pgnet.read(file, "hours", "id", ignore=ignore).nodes == tuple(items)
    assert hint(IGNORE, file, time="hours", ignore="device") == ignore
    assert pgnet.read(file, "hours", "id", nodes=["sad", "n"]).nodes == ("sad", "n")


@pytest.mark.parametrize("ends", [(0, 100), (1, 7)])
@pytest.mark.parametrize("decimals", [0, 1, 2, 15])
@pytest.mark.parametrize("place", [0, 2, 7])
def test_a_rounded_mean_of_some_items(hint, ends, decimals, place):
    """Fault B9."""
    table = scale(*ends, nodes=7)
    table.insert(place, "score", table[["q0", "q1", "q4"]].mean(axis=1).round(decimals))
    table = timed(table.mask(np.random.default_rng(0).random(table.shape) < 0.02))
    assert hint(IGNORE, table) == ["score"]


def test_subscales_reversed_items_and_totals(hint):
    items = scale(1, 7, nodes=8)
    table = timed(items).assign(
        good=items.iloc[:, :4].sum(axis=1),
        bad=((items["q4"] + items["q5"] + 8 - items["q6"]) / 3).round(2),
        overall=items.mean(axis=1).round(2),
    )
    assert hint(IGNORE, table) == ["good", "bad", "overall"]
    genes = pd.DataFrame(np.random.default_rng(0).poisson(200, (12, 900)))
    assert hint(IGNORE, timed(genes.assign(reads=genes.sum(axis=1)))) == ["reads"]


def test_shares_of_a_whole_and_majorities_are_nodes():
    rng = np.random.default_rng(0)
    assert len(pgnet.read(timed(pd.DataFrame(rng.dirichlet([2] * 4, 80).round(3)))).nodes) == 4
    votes = pd.DataFrame(rng.integers(2, size=(80, 3)))
    assert len(pgnet.read(timed(votes.assign(follower=votes.median(axis=1)))).nodes) == 4


def test_scrubbed_scans_beside_a_region_out_of_view(scans):
    table = (scans - 800).assign(outside=0.0)
    table.iloc[[20, 21, 40]] = 0.0
    with pytest.warns(pgnet.ReadWarning, match="row 20, 21, 40"):
        assert pgnet.read(table, step=2).seen.any(axis=1).sum() == 57


def test_plain_codes_in_one_column_each(hint):
    table = scale(1, 7)
    table.iloc[3, 0], table.iloc[[5, 9], 1] = -99, 999
    assert hint(MISSING, timed(table)) == ["-99", "999"]


def test_a_table_of_words_is_told_of_codes():
    words = timed(pd.DataFrame({"a": ["low", "high"] * 10, "b": ["high", "low"] * 10}))
    with pytest.raises(InputError, match="`codes`"):
        pgnet.read(words)
    assert pgnet.read(words, codes={"low": 0, "high": 1}).values[0].tolist() == [0, 1]


def test_an_economy_has_no_counters():
    rng = np.random.default_rng(0)
    economy = {
        "volume": rng.poisson(5000, 50),
        "gdp": (4e9 * rng.uniform(1, 1.08, 50).cumprod()).round(),
        "signal": rng.integers(1, 6, 50),
    }
    assert pgnet.read(pd.DataFrame(economy).assign(year=range(1970, 2020)), "year").seen.all()
