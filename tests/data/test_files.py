"""Other formats and layouts give the result of the clean table."""

import numpy as np
import pandas as pd
import pytest

import pgnet


@pytest.fixture
def clean():
    times = pd.to_datetime(["2024-03-01 08:00", "2024-03-02 08:00", "2024-03-02 08:00"] * 2)
    values = {"NA": [1.5, np.nan, 3, 4, 5, -6.25], "Größe": [2, 1, 0.5, np.nan, 7, 8]}
    return pd.DataFrame(
        {"who": ["02"] * 3 + ["2"] * 3, "time": times, "dose": [0, 1, 1] * 2, **values}
    )


def assert_same(source, clean, **options):
    found, wanted = (
        pgnet.read(source, series="who", inputs="dose", **options),
        pgnet.read(clean, series="who", inputs="dose"),
    )
    assert (found.nodes, found.series_names) == (wanted.nodes, wanted.series_names)
    for name in ("times", "values", "inputs"):
        np.testing.assert_array_equal(getattr(found, name), getattr(wanted, name))


def test_a_workbook(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"About": ["Measured in March"]}).to_excel(book, sheet_name="notes")
        untidy = clean.rename(columns={"time": " Time"})
        untidy.to_excel(book, sheet_name="data", startrow=3, startcol=1, index=False, na_rep="#N/A")
        book.sheets["data"]["A1"] = "Results; second try"
    assert_same(tmp_path / "book.XLSX", clean)
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        clean.to_excel(book, sheet_name="old")
        clean.to_excel(book, sheet_name="new")
    with pytest.raises(pgnet.InputError, match="'old' and 'new' could both"):
        pgnet.read(tmp_path / "two.xlsx")


def test_parquet(clean, tmp_path):
    clean.set_index("time").to_parquet(tmp_path / "table.parquet")
    assert_same(tmp_path / "table.parquet", clean)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    (tmp_path / name).write_text("time,a\n0,1\n")
    with pytest.raises(pgnet.InputError, match=name):
        pgnet.read(tmp_path / name)


@pytest.mark.parametrize(
    ("names", "options"),
    [(("node", "value"), {}), (("Gene", "level"), {}), (("k", "v"), {"layout": "long"})],
)
def test_a_long_table(clean, tmp_path, names, options):
    long = clean.melt(["who", "time", "dose"], var_name=names[0], value_name=names[1]).assign(
        note="x"
    )
    long.to_csv(tmp_path / "long.csv", sep=";", decimal=",", index=False)
    assert_same(long, clean, ignore="note", **options)
    assert_same(tmp_path / "long.csv", clean, ignore="note", **options)
    with pytest.raises(pgnet.InputError, match=r"'note'.* are left"):
        pgnet.read(long, series="who", inputs="dose", layout="long")


def test_a_long_table_without_its_series(clean):
    long = clean.drop(columns="dose").melt(["who", "time"])
    with pytest.raises(pgnet.InputError, match="give the others as `series`"):
        pgnet.read(long)


@pytest.mark.parametrize(
    ("name", "values"), [("scan", np.arange(1, 301)), ("Sample ID", np.arange(300) * 7)]
)
def test_row_numbers_are_no_node(table, name, values):
    with pytest.raises(pgnet.InputError, match=f"'{name}' looks like an identifier of rows"):
        pgnet.read(table.assign(**{name: values}))
    assert pgnet.read(table.assign(**{name: values}), nodes=["a", name]).nodes == ("a", name)


def test_wide_tables_with_the_headers_of_long_ones():
    table = pd.DataFrame({"time": range(6), "item": [1, 2] * 3, "score": [3, 1, 4, 1, 5, 9]})
    assert pgnet.read(table).nodes == ("item", "score")
    assert pgnet.read(table.assign(name=[*"ababab"]), nodes=["score", "item"]).nodes == (
        "score",
        "item",
    )


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234.5", "-2,000,000", "3.5"],
        ["1.234,5", "-2.000.000", "3,5"],
        ["1\xa0234,5", "-2 000 000", "3,5"],
        ["1'234.5", "-2'000'000", "\uff13.5"],
    ],
)
def test_marks_for_thousands(cells, tmp_path):
    pd.DataFrame({"time": range(3), "a": cells}).to_csv(tmp_path / "a.csv", sep=";", index=False)
    assert pgnet.read(tmp_path / "a.csv").values.ravel().tolist() == [1234.5, -2e6, 3.5]


def test_slips_in_a_label_make_no_new_series():
    table = pd.DataFrame({"time": range(3), "a": [1, 3, 2.0]})
    assert pgnet.read(table.assign(who=["é", "e\u0301", "é"]), series="who").series_names == ("é",)
    for slip in ("anna.", "anna\x00"):
        with pytest.raises(pgnet.InputError, match="spell them alike"):
            pgnet.read(table.assign(who=["anna", slip, "anna"]), series="who")
