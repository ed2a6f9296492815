"""Times in one column, in several or in none; dates in any spelling; and clocks that restart."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgnet
from pgnet import InputError


def read_times(stamps):
    return pgnet.read(pd.DataFrame({"time": stamps, "a": np.sqrt(np.arange(len(stamps)))}))


def assert_is_the_diary(data, diary):
    assert (data.nodes, data.series_names) == (tuple(diary.columns[4:]), ("1", "2", "3"))
    np.testing.assert_allclose(data.times - data.times[0], diary["hours"] - 9)
    np.testing.assert_array_equal(data.values, diary.iloc[:, 4:])
    assert data.time_unit == "hour"


def dated(diary, form="%m/%d/%Y"):
    """The diary with a date and a time of day, as an app exports it."""
    moments = pd.Timestamp("2024-03-11") + pd.to_timedelta(diary["hours"], "h")
    stamps = {"date": moments.dt.strftime(form), "time": moments.dt.strftime("%H:%M:%S")}
    return diary.drop(columns=["day", "beep", "hours"]).assign(**stamps)


@pytest.mark.parametrize("time", [["day", "beep"], ["beep", "day"], "day,beep"])
@pytest.mark.parametrize("name", ["diary.csv", "diary.xlsx"])
def test_days_and_prompts(diary, saved, time, name):
    """Fault B2."""
    file = saved(diary.drop(columns="hours").sample(frac=1, random_state=0), name)
    data = pgnet.read(file, time, "id")
    assert_is_the_diary(data, diary)
    assert "2 hours apart, and the night as 14 hours" in repr(data)


@pytest.mark.parametrize("options", [{}, {"ignore": "day"}, {"nodes": ["sad", "calm"]}])
@pytest.mark.parametrize("shuffled", [False, True])
def test_prompts_alone_are_refused_with_the_way_on(diary, hint, options, shuffled):
    table = diary.drop(columns="hours")
    table = table.sample(frac=1, random_state=0) if shuffled else table
    time = hint(r"restarts.*`time`, as in (\S+)\.", table, time="beep", series="id", **options)
    assert_is_the_diary(pgnet.read(table, time, "id"), diary)


@pytest.mark.parametrize("options", [{}, {"ignore": "date"}])
@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%a %d %b %y"])
def test_dates_and_times_of_day(diary, saved, hint, options, form):
    """Fault B3."""
    file = saved(dated(diary, form))
    time = hint(r"restarts.*`time`, as in (\S+)\.", file, series="id", **options)
    data = pgnet.read(file, time, "id")
    assert_is_the_diary(data, diary)
    assert data.origin.tz_localize(None) == pd.Timestamp("2024-03-11 09:00")


def test_days_alone_are_refused_with_the_way_on(diary, hint):
    for table, day in [(diary.drop(columns="hours"), "day"), (dated(diary), "date")]:
        time = hint(r"`time`, as in (\S+)\.", table, time=day, series="id")
        assert_is_the_diary(pgnet.read(table, time, "id"), diary)
        assert len(pgnet.read(table, day, "id", ignore=time[1]).times) == 180


def test_the_days_of_one_person_are_no_series(diary, hint):
    alone = diary.query("id == 1").drop(columns=["id", "hours"])
    assert hint(r"^The clock.*`time`, as in (\S+)\.", alone, time="beep") == ["day", "beep"]


def test_one_message_names_the_series_and_the_days(diary):
    with pytest.raises(InputError, match=r"'id' looks like an identifier.*as in day,beep"):
        pgnet.read(diary.drop(columns="hours"), "beep")


def test_other_pairs_of_columns(diary):
    items = diary.drop(columns=["beep", "hours"])
    assert_is_the_diary(pgnet.read(items.assign(Hour=diary["hours"] % 24), "day,hour", "id"), diary)
    named = items.assign(slot=np.array(list("uvwxyz"))[diary["beep"] - 1])
    assert_is_the_diary(pgnet.read(named, ["day", "slot"], "id", in_order=True), diary)
    with pytest.raises(InputError, match="put that word in its name"):
        pgnet.read(items.assign(at=diary["hours"] % 24), "day,at", "id")
    with pytest.raises(InputError, match="counts on from day to day"):
        pgnet.read(items.assign(n=diary.index % 60 + 1), "day,n", "id")
    months = pd.DataFrame({"Year": [2023, 2023, 2024], "month": [11, 12, 1], "a": [1.5, 2, 0]})
    assert pgnet.read(months, ["year", "month"]).times.tolist() == [0, 30, 61]


def test_a_column_with_a_comma_in_its_name_stays_one(saved):
    assert pgnet.read(saved('"time, h",a\n0,1\n2,5\n'), "time, h").times.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("2024-03-01 12:00:00 UTC", "2024-03-01 13:00:00 UTC"),
        ("2024/3/1 12:00 PM", "2024/3/1 1:00 PM"),
        ("01.03.2024 12:00", "01.03.2024 13:00"),
        ("1-Mar-24 12:00", "1-Mar-24 1 pm"),
        ("March 1st, 2024 at 12:00", "Friday, March 1, 2024 1:00:00 p.m."),
        ("01mar2024 12:00:00", "01MAR2024 13:00:00"),
        (
            "Fri Mar 01 2024 14:00:00 GMT+0200 (Eastern European Time)",
            "Fri Mar 01 2024 15:00 GMT+2",
        ),
        ("Fri Mar  1 12:00:00 2024", "Fri Mar  1 13:00:00 2024"),
        ("2024-03-01T07:00:00.000-05:00", "2024-03-01T13:00:00Z"),
        ("2024-03-01 12:00 CET", "2024-03-01 13:00 CET"),
        ("20240301T120000Z", "20240301T130000Z"),
        ("202403011200", "202403011300"),
    ],
)
def test_noon_on_the_first_of_march(first, second):
    """Faults B12 and B13."""
    data = read_times([first, second])
    assert data.origin.timestamp() == pd.Timestamp("2024-03-01 12:00Z").timestamp()
    assert (data.times.tolist(), data.time_unit) == ([0, 1], "hour")


@given(
    st.lists(
        st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2025, 1, 1)),
        min_size=2,
        max_size=6,
    ),
    st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%Y", "%m-%d-%y", "%d.%m.%y", "%y-%m-%d", "%d %B %Y", "%Y.%m.%d"]
    ),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p"]),
)
def test_dates_are_read_rightly_or_refused(moments, day, clock):
    moments = pd.Series([one.replace(microsecond=0) for one in moments])
    if day == "%y-%m-%d":  # only days that lie together tell this from a year at the end
        moments = moments[0].replace(day=1) + pd.to_timedelta(moments.dt.day - 1, "D")
    try:
        data = read_times(moments.dt.strftime(day + clock))
    except InputError as error:
        data = str(error)
    if isinstance(data, str):
        assert "YYYY-MM-DD" in data
    else:
        assert data.to_labels(data.times).tz_localize(None).round("s").tolist() == sorted(moments)


@pytest.mark.parametrize(
    ("stamps", "hours"),
    [
        (["30m", "1h", "1h30min"], [0.5, 1, 1.5]),
        (["0", "2 hrs", "1 Day"], [0, 2, 24]),
        (["Day 1", "day2", "Week 1"], [24, 48, 168]),
        (["23:00:00", "25:30:00", "2 days, 2:00:00"], [23, 25.5, 50]),
        (["-1h", "0,5h", "2hpi"], [-1, 0.5, 2]),
        (["11:00 AM", "12:00 PM", "2 pm"], [11, 12, 14]),
    ],
)
def test_durations(stamps, hours):
    data = read_times(stamps)
    found = pd.to_timedelta(data.times, data.time_unit) / pd.Timedelta(hours=1)
    np.testing.assert_allclose(found, hours)


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (["31/12 22:00", "01/01 22:00"], "date with a year"),
        (["30-Dec", "2-Jan"], "date with a year"),
        (["1-Jan-67", "1-Jan-70"], "century"),
        (["24-03-15", "24-03-16"], "year could come first or last"),
        (["3m", "6m", "12m"], "minutes or months"),
        (["2w", "1m", "1y"], "minutes or months"),
        (["2024-03-30 12:00 CET", "2024-03-31 12:00 CEST"], "another time zone"),
        (["2024-03-30 12:00+02:00", "2024-03-31 12:00"], "without the time zone"),
        (["2024-02-28", "2024-02-30", "2024-03-01"], "'2024-02-30' in row 1"),
        (["S1", "S2", "S3"], "`in_order`"),
    ],
)
def test_what_stays_ambiguous_is_refused(stamps, message):
    """Fault B13."""
    with pytest.raises(InputError, match=message):
        read_times(stamps)


def test_years_of_two_digits_keep_their_order():
    assert read_times(["1-Jan-76", "1-Jan-77"]).times.tolist() == [0, 366]
    assert read_times(["31-Dec-99", "1-Jan-00"]).times.tolist() == [0, 1]


@pytest.mark.parametrize("form", ["h:mm", "[h]:mm:ss"])
def test_a_workbooks_hours_past_a_day(tmp_path, form):
    """Faults B13 and B17."""
    book = openpyxl.Workbook()
    book.active.append(["time", "a"])
    for row, hours in enumerate([0, 12, 24, 30, 50], 2):
        book.active.append([hours / 24, row**0.5])
        book.active.cell(row, 1).number_format = form
    book.save(tmp_path / "book.xlsx")
    data = pgnet.read(tmp_path / "book.xlsx")
    assert (data.times.tolist(), data.time_unit) == ([0, 12, 24, 30, 50], "hour")


def test_a_column_of_days_without_times(tmp_path):
    """Fault B17."""
    days = pa.table({"time": [datetime.date(2024, 3, day) for day in (1, 2, 5)], "a": [1.0, 3, 2]})
    pyarrow.parquet.write_table(days, tmp_path / "days.parquet")
    for source in (tmp_path / "days.parquet", days.to_pandas(types_mapper=pd.ArrowDtype)):
        assert pgnet.read(source).times.tolist() == [0, 1, 4]


def test_arguments_are_read_as_the_table_is():
    """Fault B14."""
    data = read_times(["01.04.2024", "02.04.2024", "05.04.2024"])
    assert data.to_numbers(["03.04.2024", "2024-04-04", "5 Apr 2024"]).tolist() == [2, 3, 4]
    assert data.to_numbers(["36h"]).tolist() == [1.5]
    assert data.to_numbers([20240403, 20240404]).tolist() == [2, 3]
    assert read_times([1, 2, 3]).to_numbers([202401.0]).tolist() == [202401]
    with pytest.raises(InputError, match=r"`times` has 'inf', which is not a number\.$"):
        data.to_numbers([1, np.inf])
    with pytest.raises(InputError, match="`times` has '03/04/2024', where day and month could be"):
        data.to_numbers("03/04/2024")
    berlin = pd.date_range("2024-03-01", periods=3, freq="h", tz="Europe/Berlin")
    for zoned in (read_times(berlin), read_times(berlin.astype(str))):
        assert zoned.to_numbers(["2024-03-01 02:00"]).tolist() == [2]
        assert zoned.to_numbers(berlin.tz_convert("UTC")).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="not times like the table's"):
        read_times([1, 2, 3]).to_numbers("2024-03-01")


def test_labels_take_the_order_that_all_series_agree_on(saved):
    """Fault B15."""
    text = "id,wave,a\n1,1.1,5\n1,1.10,6\n2,1.1,4\n2,1.2,3\n2,1.10,7\n"
    data = pgnet.read(saved(text), "wave", "id", in_order=True)
    assert (data.time_labels, data.times.tolist()) == (("1.1", "1.2", "1.10"), [0, 2, 0, 1, 2])
    with pytest.raises(InputError, match="disagree on the order"):
        pgnet.read(saved(text + "1,1.2,8\n"), "wave", "id", in_order=True)
    unknown = "id,wave,a\n1,pre,5\n1,mid,6\n2,pre,4\n2,post,3\n"
    with pytest.raises(InputError, match="whether 'mid' or 'post' comes first"):
        pgnet.read(saved(unknown), "wave", "id", in_order=True)
    data = pgnet.read(saved(unknown + "1,post,\n"), "wave", "id", in_order=True)
    assert data.time_labels == ("pre", "mid", "post")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("scans.tsv", {}),
        ("scans.csv", {"sep": ";", "decimal": ","}),
        ("scans.xlsx", {}),
        ("scans.1D", {"sep": " ", "header": False}),
        ("scans.tsv", {"header": False, "decimal": ","}),
        ("scans.csv", {"header": False}),
        ("scans.txt", {"sep": " ", "header": False, "decimal": ","}),
        ("scans.csv", {"index": True}),
        ("scans.tsv", {"header": [1001, 1002, 2001, 2002]}),
        ("scans.xlsx", {"header": False}),
    ],
)
def test_evenly_spaced_rows(scans, saved, name, options):
    """Fault B6."""
    scans.iloc[[7] if options.get("header") is False else [0, 7]] = np.nan  # censored scans
    file = saved(scans, name, na_rep="n/a" * (options.get("sep") == " "), **options)
    with pytest.raises(InputError, match="give `step`"):
        pgnet.read(file)
    data = pgnet.read(file, step="2s")
    np.testing.assert_array_equal(data.values, scans)
    assert (data.times.tolist(), data.time_unit) == (list(range(0, 120, 2)), "second")
    assert data.nodes[0] == str((options.get("header", scans.columns.tolist()) or ["x0"])[0])


def test_comments_and_empty_lines_are_no_steps(scans, saved):
    lines = scans.to_csv(sep=" ", header=False, index=False).replace(" ", "  ").splitlines()
    text = "\n".join(
        [
            "# made by a pipeline",
            "# TR 2",
            *lines[:9],
            "",
            *(f" {x} " for x in lines[9:]),
            "# </matrix>",
        ]
    )
    np.testing.assert_array_equal(pgnet.read(saved(text, "a.1D"), step=2).values, scans)


def test_steps_count_within_each_series_and_exclude_times(scans):
    data = pgnet.read(scans.assign(who=["a", "b"] * 30), series="who", step=0.5)
    assert data.times.tolist() == (0.5 * np.arange(30)).tolist() * 2
    for options, message in [({"step": 0}, "positive"), ({"step": 1, "time": "t"}, "only one")]:
        with pytest.raises(InputError, match=message):
            pgnet.read(scans, **options)
    with pytest.raises(InputError, match="has a column 'time'"):
        pgnet.read(scans.assign(time=range(60)), step=1)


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


def test_a_night_of_times_of_day_needs_its_dates():
    with pytest.raises(InputError, match="add a column of dates"):
        read_times([f"{hour % 24}:00" for hour in range(21, 27)])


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


@pytest.mark.parametrize(
    ("stamps", "days"),
    [
        (["Day-1", "Day-2", "Day-7"], [1, 2, 7]),
        (["Day-7", "Day-1", "Day0", "Day3"], [-7, -1, 0, 3]),
        (["08Mar2024:09:00:00", "09Mar2024:09:00:00"], [0, 1]),
        (["20240308_090000", "20240309_090000"], [0, 1]),
        (["08.03.2024 09.00", "09.03.2024 21.00"], [0, 1.5]),
        (["X2020.01.05", "X2020.01.15"], [0, 10]),
        (["2020M12", "2021M01"], [0, 31]),
        (["2020Q4", "2021Q1"], [0, 92]),
        (["2020-W53", "2021-W02"], [0, 14]),
        ([202012, 202101], [0, 31]),
    ],
)
def test_further_spellings(stamps, days):
    data = read_times(stamps)
    assert (data.times.tolist(), data.time_unit) == (days, "day")


@pytest.mark.parametrize("numbers", [[28.03, 1.04], [240331, 240401], [2020.12, 2021.01]])
def test_dates_that_look_like_numbers_are_refused(numbers):
    with pytest.raises(InputError, match="may be a date"):
        pgnet.read(pd.DataFrame({"Date": numbers, "a": [1.5, 2]}), "date")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"day": [0, 0, 1, 1, 2, 2], "hour": [0, 12, 24, 36, 48, 60]}, "'hour' does not count"),
        ({"day": [0, 0, 0, 1, 1, 1], "hour": [930, 1400, 2015] * 2}, "like 9:30"),
        ({"week": [1, 1, 2, 2, 3, 3], "day": [1, 5, 8, 12, 15, 19]}, "'day' does not count"),
        ({"run": [1, 1, 1, 2, 2, 2], "volume": [1, 2, 3] * 2}, "make no time together"),
        ({"month": [1, 1, 1, 2, 2, 2], "day": [29, 30, 31, 1, 2, 3]}, "make no time together"),
        (
            {"day": [1] * 4 + [2] * 4, "at": ["10:00", "16:00", "22:00", "0:30"] * 2},
            "past midnight",
        ),
    ],
)
def test_columns_that_do_not_add_up_to_a_time(columns, message):
    table = pd.DataFrame(columns)
    with pytest.raises(InputError, match=message):
        pgnet.read(table.assign(a=table.index**0.5), list(columns))


@pytest.mark.parametrize(
    "parts",
    [
        {"quarter": [3, 4, 1, 2]},
        {"quarter": ["Q3", "Q4", "Q1", "Q2"]},
        {"month": ["Jul", "October", "jan", "Apr"]},
    ],
)
def test_years_with_quarters_or_months(hint, parts):
    table = pd.DataFrame({"year": [2022, 2022, 2023, 2023], **parts, "a": [1.5, 3, 2, 0]})
    time = hint(r"`time`, as in (\S+)\.", table, time="year")
    assert pgnet.read(table, time).times.tolist() == [0, 92, 184, 274]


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
