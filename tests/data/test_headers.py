"""Samples' names, rows of labels, short headers, annotation, and cells that derail a parser."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pgnet
from pgnet import InputError

HOURS, GENES = [0, 0.5, 2, 12], ["g1", "g2", "g3"]
VALUES = np.random.default_rng(0).normal(8, 1, (3, 4, 3)).round(3)  # replicate, time, gene


def by_sample(form):
    """Genes in rows, with the replicates of each time side by side."""
    names = [form.format(t=t, r=r + 1, a="abc"[r]) for t in HOURS for r in range(3)]
    return pd.DataFrame(VALUES.T.reshape(3, -1), pd.Index(GENES, name="gene"), names)


def assert_three_replicates(data):
    assert (data.nodes, len(data.series_names)) == (tuple(GENES), 3)
    np.testing.assert_array_equal(data.values, np.concatenate(VALUES))
    np.testing.assert_allclose(data.times / data.times[-1] * 12, HOURS * 3)


@pytest.mark.parametrize(
    "form",
    [
        *("T{t}_rep{r}", "{t}h.{a}", "rep{r}_t{t}", "WT_{t}hr_{r}", "X{t}h_{r}", "ZT{t}{a}"),
        *(
            "Day {t} mouse {r}",
            "{t}_R{r}",
            "{t} min ({a})",
            "donor{r}-{t}hpi",
            "T{t}R{r}",
            "{t}h{r}",
        ),
    ],
)
@pytest.mark.parametrize("name", ["genes.csv", "genes.xlsx"])
def test_times_and_replicates_in_the_names_of_samples(saved, form, name):
    """Fault B8."""
    table = by_sample(form)
    assert_three_replicates(pgnet.read(saved(table, name, index=True), layout="rows"))
    assert_three_replicates(pgnet.read(table.T.rename_axis("sample"), "sample"))


def test_labels_with_replicates_stay_three_series():
    table = by_sample("T{t}_rep{r}")
    assert pgnet.read(table, layout="rows", in_order=True).times.tolist() == [0, 1, 2, 3] * 3
    table.columns = [f"{stage}_rep{r}" for stage in ("egg", "larva", "pupa", "fly") for r in "123"]
    with pytest.raises(InputError, match="`in_order`"):
        pgnet.read(table, layout="rows")
    data = pgnet.read(table, layout="rows", in_order=True)
    assert data.time_labels == ("egg", "larva", "pupa", "fly")
    np.testing.assert_array_equal(data.values, np.concatenate(VALUES))


def test_names_that_are_not_taken_apart():
    halves = by_sample("{t}").set_axis(
        [f"day{d}_{h}" for d in range(6) for h in ("am", "pm")], axis=1
    )
    with pytest.raises(InputError, match="`in_order`"):
        pgnet.read(halves, layout="rows")
    assert pgnet.read(halves, layout="rows", in_order=True).times.tolist() == [*range(12)]
    assert pgnet.read(by_sample("{t}"), layout="rows").series_names == ("all",)
    with pytest.raises(InputError, match="'D1', 'T0' could be the time"):
        pgnet.read(by_sample("D{r}_T{t}"), layout="rows")
    assert_three_replicates(pgnet.read(by_sample("D{r}_{t}h"), layout="rows"))


@pytest.mark.parametrize("form", ["T{t}_rep{r}", "{t}h_{a}"])
@pytest.mark.parametrize("name", ["counts.tsv", "counts.xlsx"])
def test_annotation_around_the_samples(saved, hint, form, name):
    about = {"Chr": [1, 2, "X"], "Start": [5, 9, 7], "Strand": [*"+-+"], "Length": [900, 40, 77]}
    table = pd.DataFrame(about | {"baseline2": [3, 4, 5]}, GENES).join(by_sample(form))
    file = saved(table.assign(taxonomy=["k__a; p__b"] * 3), name, index=True, index_label="Geneid")
    ignore = hint(r"Set `ignore` to (.+?)\. If", file, layout="rows")
    assert_three_replicates(pgnet.read(file, layout="rows", ignore=ignore))


def test_annotation_does_not_pass_for_a_label(saved, hint):
    file = saved("gene,Length,egg,larva,fly\na,900,1,2,3\nb,40,5,4,6\n")
    assert hint(r"Set `ignore` to (.+?)\. If", file, layout="rows", in_order=True) == ["Length"]


def test_counts_under_a_comment(saved):
    """Fault B7."""
    file = saved(
        "# Constructed from biom file\n#OTU ID\t0\t1\t3\na\t5.0\t7.0\t2.0\nb\t1.0\t0.0\t9.0\n"
    )
    data = pgnet.read(file, layout="rows")
    assert (data.nodes, data.times.tolist()) == (("a", "b"), [0, 1, 3])


@pytest.mark.parametrize("name", ["survey.csv", "survey.xlsx", None])
@pytest.mark.parametrize("count", [1, 2])
def test_rows_of_labels_under_the_header(diary, saved, name, count):
    """Fault B10."""
    answers = diary.iloc[:20, 4:].assign(StartDate=pd.date_range("2024-05-01", periods=20))
    labels = [[f"1. How {c},\ntoday?" for c in answers], [f'{{"ImportId":"{c}"}}' for c in answers]]
    table = pd.concat([pd.DataFrame(labels[:count], columns=answers.columns), answers])
    data = pgnet.read(saved(table, name) if name else table, "StartDate")
    np.testing.assert_array_equal(data.values, diary.iloc[:20, 4:])
    assert (data.times.tolist(), "labels under the header" in repr(data)) == ([*range(20)], True)


def test_a_row_of_units(saved):
    data = pgnet.read(saved("time;a;b\ns;mV;\n0;1,5;2\n1;2,5;3\n2;1;1\n"))
    assert data.values.tolist() == [[1.5, 2], [2.5, 3], [1, 1]]


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("names", [["1", "2", "3", "4"], ["s1", "s2", "x", "y"]])
def test_a_header_one_cell_short(saved, separator, names):
    """Fault B11."""
    table = pd.DataFrame(VALUES[0], names, GENES)
    table.insert(0, "time", HOURS)
    options = {"sep": separator, "index": True, "index_label": False, "quoting": 2}
    data = pgnet.read(saved(table, **options))
    assert (data.times.tolist(), data.values.tolist()) == (HOURS, VALUES[0].tolist())
    assert_three_replicates(pgnet.read(saved(by_sample("T{t}_{r}"), **options), layout="rows"))


def test_a_header_that_lacks_its_last_name_is_not_shifted(saved):
    with pytest.raises(InputError, match="Column 3 has a value in row 2, but no name"):
        pgnet.read(saved("time,a\n1,7,3\n2,4,1\n3,6,2\n4,2,2\n"))


def test_dates_or_samples_in_a_column_without_a_name_are_the_times(saved, scans):
    file = saved(scans.set_axis(pd.date_range("2024-01-01", periods=60)), index=True)
    assert pgnet.read(file).times.tolist() == [*range(60)]
    assert_three_replicates(pgnet.read(saved(by_sample("T{t}_rep{r}").T, index=True)))


@pytest.mark.parametrize(
    "text",
    [
        'time\tnote\ta\n0\t"\t1.5\n1\tx\t2.5\n2\t"\t3.5\n',
        'time\ta\tnote\n0\t1.5\t"5 cm\n1\t2.5\tx\n2\t3.5\t"so\n',
        'time,a,note\n0,1.5,"two\nlines"\n1,2.5,x\n2,3.5,y\n',
        "note,time,a\rx,0,1.5\r,1,2.5\r,2,3.5\r",
        'time,note,a\n0,"1,2",1.5\n1,"2,3",2.5\n2,"1,4",3.5\n',
    ],
)
def test_every_row_is_read_as_written(saved, text):
    """Fault B16."""
    for options in ({"ignore": "note"}, {"nodes": "a"}):
        data = pgnet.read(saved(text), **options)
        assert (data.times.tolist(), data.values.tolist()) == ([0, 1, 2], [[1.5], [2.5], [3.5]])


def test_thousands_of_columns(saved):
    """Fault B17."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(4, 7500))).add_prefix("gene ")
    np.testing.assert_allclose(pgnet.read(saved(table.assign(time=HOURS))).values, table)


def test_an_error_in_a_workbook_is_named(tmp_path):
    """Fault B17."""
    book = openpyxl.Workbook()
    for row in [["time", "a"], [0, 1.5], [1, "#DIV/0!"], [2, "#N/A"], [3, 2.5]]:
        book.active.append(row)
    book.save(file := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match=r"'a' has '#DIV/0!' in row 3.*`missing`"):
        pgnet.read(file)
    assert pgnet.read(file, missing="#DIV/0!").seen.ravel().tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    "form", ["{t}_{r}", "{t}-{r}", "t{t}.{r}", "X{t}{again}", "{t}{again}", "{t}h_rep{r}_S{n}_L001"]
)
def test_replicates_that_are_only_numbered(form):
    table, again = by_sample("{t}"), ["", ".1", ".2"]
    table.columns = [
        form.format(t=4 * (n // 3), r=n % 3 + 1, again=again[n % 3], n=n) for n in range(12)
    ]
    data = pgnet.read(table, layout="rows")
    np.testing.assert_array_equal(data.values, np.concatenate(VALUES))
    assert data.times.tolist() == [0, 4, 8, 12] * 3


@pytest.mark.parametrize(
    ("header", "times", "series"),
    [
        ("-2h_a,0h_a,2h_a,-2h_b,0h_b,2h_b", [-2, 0, 2] * 2, 2),
        ("S1_0h,S2_0h,S3_2h,S4_2h,S5_4h,S6_4h", [0, 0, 2, 2, 4, 4], 1),
        ("0,2,4,0,2,4", [0, 2, 4] * 2, 2),
        ("0,0.1,0.2,0.5,1,2", [0, 0.1, 0.2, 0.5, 1, 2], 1),
        ("day-1_rep1,day-2_rep1,day-3_rep1,day-1_rep2,day-2_rep2,day-3_rep2", [1, 2, 3] * 2, 2),
    ],
)
def test_further_headers(saved, header, times, series):
    text = f"gene,{header}\na,1,5,2,6,3,9\nb,4,2,8,1,7,3\n!series_matrix_table_end\n"
    data = pgnet.read(saved(text), layout="rows")
    assert (data.times.tolist(), len(data.series_names), data.nodes) == (times, series, ("a", "b"))


def test_a_header_of_replicates_alone_is_no_time(saved):
    file = saved("gene,0,,2,,4,\n,r1,r2,r1,r2,r1,r2\na,1,5,2,6,3,9\nb,4,2,8,1,7,3\n")
    for in_order in (False, True):
        with pytest.raises(InputError, match="such as 2h_rep1"):
            pgnet.read(file, layout="rows", in_order=in_order)


def test_nodes_in_rows_under_numbers_or_no_names(saved):
    table = pd.DataFrame(VALUES[0].T, [7157, 672, 675], HOURS)
    assert pgnet.read(table, layout="rows").nodes == ("7157", "672", "675")
    numbered = table.set_axis(GENES).reset_index(names="gene")
    assert pgnet.read(saved(numbered, index=True), layout="rows").nodes == tuple(GENES)
    assert pgnet.read(saved(numbered.iloc[:, ::-1]), layout="rows").nodes == tuple(GENES)
    with pytest.raises(InputError, match="'all' is the sum of"):
        pgnet.read(pd.concat([table, table.sum().to_frame("all").T]), layout="rows")
    for source, nodes in [(table, ("x0", "x1", "x2")), (numbered, tuple(GENES))]:
        data = pgnet.read(saved(source, header=False), layout="rows", step=2)
        assert (data.nodes, data.values.tolist()) == (nodes, VALUES[0].tolist())


def test_a_first_row_of_words_beside_its_time_is_no_row_of_labels(saved):
    with pytest.raises(InputError, match="'<LOD' in row 2"):
        pgnet.read(saved("time,a,b\n0h,<LOD,<LOD\n2h,1,2\n4h,3,1\n6h,2,5\n"))


def test_a_long_table_whose_names_are_numbers():
    votes = pd.DataFrame({"roll": [1, 1, 2, 2], "cast": [1, 1, 0, 0], "icpsr": [71, 49] * 2})
    assert pgnet.read(votes, "roll", layout="long").nodes == ("71", "49")


@pytest.mark.parametrize(("separator", "decimal", "end"), [(",", ".", "\n"), (";", ",", "\r\n")])
def test_a_file_that_is_parsed_in_parts(saved, recwarn, separator, decimal, end):
    """Only the last part has words for missing cells, so the parts differ in their types."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300_000, 2)).round(4)).add_prefix(
        "x"
    )
    table.iloc[-5:, 0] = np.nan
    options = {"sep": separator, "decimal": decimal, "lineterminator": end, "na_rep": "missing"}
    file = saved(table.assign(time=table.index, who="01"), encoding="utf-8-sig", **options)
    data = pgnet.read(file, series="who")
    np.testing.assert_array_equal(data.values, table)
    assert (data.series_names, data.rows[-1], len(recwarn)) == (("01",), 300_001, 0)


def test_a_byte_order_mark_ahead_of_the_first_reading(saved):
    data = pgnet.read(saved('\ufeff"1.5",2.5\n3.5,1.5\n'), step=1)
    assert data.values.tolist() == [[1.5, 2.5], [3.5, 1.5]]
