"""Dates and durations in any spelling, in a table and as arguments."""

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


def test_a_night_of_times_of_day_needs_its_dates():
    with pytest.raises(InputError, match="add a column of dates"):
        read_times([f"{hour % 24}:00" for hour in range(21, 27)])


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
