"""Tables for the htERGM: codes, thresholds, epochs, and nodes in rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgnet
from pgnet.data import binary, epochs
from pgnet.data.codes import parse_codes

SPINS = np.array([[1, -1], [-1, 0], [0, 1], [1, 1]])


def saved(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    return tmp_path / "table.csv"


@pytest.mark.parametrize(
    ("yes", "no", "absent", "codes"),
    [
        ("1", "0", "", None),
        ("+1", "-1", "NA", None),
        ("Yes", " no", "absent", None),
        ("Yea", "NAY", "Not Voting", None),
        ("1", "6", "9", {1: 1, 6: 0, 9: None}),
        ("1.0", "6", "0", parse_codes("1=yes, 6=no,0=missing,7=")),
        ("Present", "absent", "?", {"present": True, "Absent": False}),
    ],
)
def test_spellings_of_a_vote(tmp_path, yes, no, absent, codes):
    table = pd.DataFrame(np.array([absent, yes, no])[SPINS], columns=["a", "b"]).rename_axis("time")
    data = pgnet.read(saved(tmp_path, table.to_csv()), codes=codes)
    assert binary.spins(data, None)[0].tolist() == SPINS.tolist()


@pytest.mark.parametrize(
    ("cells", "codes", "message"),
    [
        ("1 6 9 1", None, "values 1, 6, 9, which may be codes"),
        ("1 0 -1 1", None, "may be codes"),
        ("yes no present no", None, "'present' in row 4.*`codes`"),
        ("1 6 0 1", {1: 1, 6: 0}, "'0' in row 4, which `codes` does not list"),
        ("1 6 0 1", {1: "perhaps"}, "not 'perhaps'"),
    ],
)
def test_ambiguous_codes(tmp_path, cells, codes, message):
    text = "time,a\n" + "".join(f"{t},{cell}\n" for t, cell in enumerate(cells.split()))
    with pytest.raises(pgnet.InputError, match=message):
        binary.spins(pgnet.read(saved(tmp_path, text), codes=codes), None)


def test_thresholds():
    table = pd.DataFrame(
        {"time": range(5), "a": [0.1, 0.2, 0.4, 9.5, np.nan], "b": [1, 2, 5, 5, 5]}
    )
    data = pgnet.read(table)
    spins, cuts = binary.spins(data, {"b": "median"})
    assert spins.T.tolist() == [[-1, -1, 1, 1, 0], [-1, -1, 1, 1, 1]]
    assert cuts == pytest.approx({"a": 0.3, "b": 2})
    assert binary.spins(data, 1)[0].T.tolist() == [[-1, -1, -1, 1, 0], [-1, 1, 1, 1, 1]]
    with pytest.raises(pgnet.InputError, match="no node"):
        binary.spins(data, {"c": 1})


@given(st.integers(1, 60), st.integers(1, 12), st.sampled_from([1, 0.1, 1 / 24, 3600.0]))
def test_equal_spans_in_any_unit(last, count, unit):
    steps = np.arange(last + 1)
    member, table = epochs.cut(pgnet.read(pd.DataFrame({"time": steps * unit, "a": 1})), count)
    assert member.tolist() == np.minimum(steps * count // last, count - 1).tolist()
    assert (len(table), table["samples"].sum()) == (count, last + 1)


def test_epochs_by_dates_and_by_labels():
    table = pd.DataFrame({"time": ["2020-01-05", "2020-03-01", "2020-02-01"], "a": 1})
    member, found = epochs.cut(pgnet.read(table), ["2020-01-01", "2020-02-01", "2020-03-01"])
    assert (member.tolist(), found["start"][1].month) == ([0, 1, 1], 2)
    table = pd.DataFrame({"time": ["egg", "larva", "egg", "adult"], "a": 1})
    found = epochs.cut(pgnet.read(table, in_order=True), None)[1]
    assert dict(zip(found["start"], found["samples"], strict=True)) == {
        "egg": 2,
        "larva": 1,
        "adult": 1,
    }
    with pytest.raises(pgnet.InputError, match="`in_order`"):
        pgnet.read(table)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("gene,0,2,1\nNA,1,3,2\nb,0.5,,1.5\nb,7,9,8\n", {}),
        ("Title;;;\n\n;0;2;1\nNA;1;3;2\n;;;\nb;0,5;#N/A;1,5\nb;7;9;8\n", {}),
        ("gene,s1,s2,s3\nNA,1,3,2\nTime,0,2,1\nb,0.5,,1.5\nb,7,9,8\n", {}),
        (
            ",note,x,y,z\nNA,k,1,2,3\nb,l,0.5,1.5,\nc,m,1,1,1\nb,n,7,8,9\n",
            {"ignore": ["Note", "c"], "in_order": True},
        ),
    ],
)
def test_nodes_in_rows(tmp_path, text, options):
    data = pgnet.read(saved(tmp_path, text), layout="rows", **options)
    assert (data.nodes, data.times.tolist()) == (("NA", "b", "b (2)"), [0, 1, 2])
    np.testing.assert_array_equal(data.values.T, [[1, 2, 3], [0.5, 1.5, np.nan], [7, 8, 9]])


def test_a_frame_with_nodes_in_its_index(table):
    turned = pgnet.read(table.set_index("time").T, layout="rows")
    np.testing.assert_array_equal(turned.values, pgnet.read(table).values)
