"""Times in several columns, as labels, or as even steps."""

import numpy as np
import pandas as pd
import pytest

import pgnet
from pgnet import InputError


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
