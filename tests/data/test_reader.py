import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgnet
from pgnet import InputError

CLEAN = "time,a,b\n0,1.5,2\n1,,3.25\n3,-4,5\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **roles):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return pgnet.read(path, **roles)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",,", ",NA,").replace(",", "  "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n") + ",,\n",
        CLEAN.replace(",,", ",#N/A,"),
        CLEAN.replace(",,", ", Null ,"),
        CLEAN.replace("time", " TIME "),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("1.5", '"1,5"').replace("3.25", '"3,25"'),
        "\ufeff" + CLEAN,
        "Levels over time\nTime, in hours\n\n" + CLEAN,
        "time,,\n,,\n" + CLEAN,
        '"","time","a","b"\n"1",0,1.5,2\n"2",1,NA,3.25\n"3",3,-4,5\n',
        "time,a,b\n3,-4,5\n0,1.5,2\n1,,3.25\n",
    ],
)
def test_files_as_people_save_them(read, text):
    data = read(text)
    assert data.nodes == ("a", "b")
    np.testing.assert_array_equal(data.times, [0, 1, 3])
    np.testing.assert_array_equal(data.values, [[1.5, 2], [np.nan, 3.25], [-4, 5]])


@pytest.mark.parametrize(
    ("stamps", "unit"),
    [
        (["2024-03-12", "2024-03-13", "2024-03-15"], "day"),
        (["12/03/2024", "13/03/2024", "15/03/2024"], "day"),
        (["3/12/24", "3/13/24", "3/15/24"], "day"),
        (["01.03.2024", "02.03.2024", "04.03.2024"], "day"),
        (["1 Mar 2024", "2024-03-02", "March 4 2024"], "day"),
        (["20240228", "20240229", "20240302"], "day"),
        (["2024-03-31T00:00+01:00", "2024-03-31T01:00+01:00", "2024-03-31T04:00+02:00"], "hour"),
        (["3/13/2024 11:00 AM", "3/13/2024 12:00 PM", "3/13/2024 2:00 PM"], "hour"),
        (["0h", "1h", "3h"], "hour"),
        (["9:59", "10:00", "10:02"], "minute"),
    ],
)
def test_spellings_of_time(read, stamps, unit):
    data = read("time,a\n" + "".join(f"{stamp},1\n" for stamp in stamps))
    np.testing.assert_allclose(data.times - data.times[0], [0, 1, 3])
    assert data.time_unit == unit


@pytest.mark.parametrize(
    ("text", "roles", "message"),
    [
        (CLEAN, {"time": "hour"}, "no column 'hour': the table has 'time', 'a', 'b'"),
        (CLEAN, {"nodes": ["a", "c"]}, "no column 'c'"),
        (CLEAN, {"ignore": "a", "nodes": "a"}, "'a' is given twice: under `nodes` and `ignore`"),
        (CLEAN, {"ignore": ["a", "b"]}, "no columns left"),
        (CLEAN.replace("3.25", "high"), {}, "Column 'b' has 'high' in row 3, which is not a num"),
        ("Title\n\n" + CLEAN.replace("3.25", "<1"), {}, "Column 'b' has '<1' in row 5"),
        (CLEAN.replace("-4", "-inf"), {}, "Column 'a' has '-inf' in row 4, which is infinite"),
        (CLEAN.replace("\n1,", "\n,"), {}, "Column 'time' gives no time in row 3"),
        (CLEAN.replace("\n1,", "\nsoon,"), {}, "Column 'time' has 'soon' in row 3"),
        (CLEAN.replace("\n1,", "\ninf,"), {}, "Column 'time' has 'inf' in row 3"),
        (CLEAN.replace("b", "a"), {}, "2 columns named 'a'"),
        (CLEAN.replace("5\n", "5,9\n"), {}, "Column 4 has a value in row 3, but no name"),
        (CLEAN.replace("1.5", '"1,500"'), {}, "'1,500' in row 2"),
        ("time;a\n0;1,5\n1;1.234\n", {}, "'1.234' in row 3.*decimal commas"),
        ("time,a\n01/02/2024,1\n03/02/2024,2\n", {}, "row 2, where day and month could be either"),
        ("time,a\n13/02/2024,1\n02/14/2024,2\n", {}, "row 3, where the month comes first"),
        ("time,a\nMarch,1\nApril,2\n", {}, "'March' in row 2, which is neither"),
        ("time,id,a\n0,x,1\n1,,2\n", {"series": "id"}, "Column 'id' gives no series in row 3"),
        ("time,id,a\n0,X,1\n1,x,2\n", {"series": "id"}, "'x' in row 3, and 'X' elsewhere"),
        ("time,a,note\n0,1,ok\n1,2,fine\n", {}, "Column 'note' has 'ok' in row 2.*`ignore`"),
        ("time,a,b\n0,1,2\n", {}, "Too few rows: column 'time' has 1"),
        ("time,a,b\n", {}, "Too few rows: column 'time' has 0"),
        ("\n", {}, "empty"),
        (b"time,\xb5\n0,1\n1,2\n", {}, "not UTF-8"),
    ],
)
def test_unreadable_input_is_named(read, text, roles, message):
    with pytest.raises(InputError, match=message):
        read(text, **roles)


def test_absent_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*nothing\.csv"):
        pgnet.read(tmp_path / "nothing.csv")


def test_series_names_stay_labels(read):
    """Fault 9."""
    names = ["2a", "10", "2", "02", "NA"]
    rows = [f"{name},{time},{at}" for time in (0, 1) for at, name in enumerate(names)]
    data = read("\n".join(["id,time,a", *rows]), series="id")
    assert data.series_names == ("02", "2", "2a", "10", "NA")
    np.testing.assert_array_equal(data.values[::2, 0], [3, 2, 0, 1, 4])
    assert read("id,time,a\n2,0,1\n02,0,1\n", series="id").series_names == ("02", "2")


@given(st.permutations(range(9)))
def test_order_of_rows_does_not_matter(order):
    """Fault 5."""
    frame = pd.DataFrame(
        {"s": list("xxxyyyzzz"), "time": [0, 1, 5, 0, 2, 3, 1, 4, 6], "a": range(9)}
    )
    data = pgnet.read(frame.iloc[order], series="s")
    np.testing.assert_array_equal(data.values[:, 0], range(9))
    np.testing.assert_array_equal(data.series, np.repeat([0, 1, 2], 3))
    np.testing.assert_array_equal(data.times, frame["time"])


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("who", np.tile(["ann", "bo", "cy"], 12)),
        ("Subject ID", np.tile([7, 8, 9], 12)),
        ("dish", np.tile([7, 8, 9], 12)),
    ],
)
def test_identifier_beside_repeated_times_is_named(name, labels):
    frame = pd.DataFrame(
        {"time": np.repeat(range(12), 3), "a": np.arange(36.0) ** 0.5, name: labels}
    )
    for roles in ({}, {"nodes": ["a"]}):
        with pytest.raises(InputError, match=f"Times repeat, and column '{name}'.*`series`"):
            pgnet.read(frame, **roles)
    assert len(pgnet.read(frame, series=name).series_names) == 3
    assert pgnet.read(frame, ignore=name).nodes == ("a",)
    assert pgnet.read(frame, nodes=["a"], ignore=[name]).series_names == ("all",)


@pytest.mark.parametrize("levels", [2, 5, 30])
@pytest.mark.parametrize("times", [6, 60])
def test_ratings_and_counts_are_not_identifiers(levels, times):
    values = np.random.default_rng(levels).integers(0, levels, (2 * times, 40))
    assert len(pgnet.read(pd.DataFrame(values).assign(time=np.repeat(range(times), 2))).nodes) == 40


def test_frame_with_an_index_of_dates_and_nullable_columns():
    index = pd.date_range("2024-01-01", periods=3, freq="6h", tz="Europe/Berlin", name="time")
    frame = pd.DataFrame({"a": pd.array([1, None, 3], "Int64"), 7: [True, False, True]}, index)
    before = frame.copy()
    data = pgnet.read(frame)
    assert (data.nodes, data.time_unit, data.origin) == (("a", "7"), "hour", index[0])
    np.testing.assert_array_equal(data.times, [0, 6, 12])
    np.testing.assert_array_equal(data.values, [[1, 1], [np.nan, 0], [3, 1]])
    pd.testing.assert_frame_equal(frame, before)


def test_roles(read):
    data = read("time,a,b,dose,x\n0,1,2,0,?\n1,3,4,5,?\n", nodes=["B", "a"], inputs="dose")
    assert (data.nodes, data.input_names) == (("b", "a"), ("dose",))
    np.testing.assert_array_equal(data.values, [[2, 1], [4, 3]])
    np.testing.assert_array_equal(data.inputs, [[0], [5]])


def test_a_file_gives_the_numbers_of_its_frame(table, read):
    np.testing.assert_array_equal(read(table.to_csv()).values, pgnet.read(table).values)


def test_transform(read):
    np.testing.assert_array_equal(read("time,a\n0,4\n1,0\n").transform("sqrt").values, [[2], [0]])
    with pytest.raises(InputError, match="Column 'a' has -4 in row 4, which has no log"):
        read(CLEAN).transform("log")


def test_the_rows_that_open_a_series():
    table = pd.DataFrame({"time": [1, 0, 0, 2, 5, 1], "who": list("abaabc"), "x": range(6)})
    data = pgnet.read(table.assign(y=[3, 1, 4, 1, 5, 9]), series="who", nodes=["x", "y"])
    assert data.opens.tolist() == [True, False, False, True, False, True]
