import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pgnet
from pgnet import InputError

NAN = np.nan


def table(**columns):
    """Six rows, in the reverse order of time."""
    return pd.DataFrame({"time": range(5, -1, -1), "a": [3, 1, 4, 1, 5, 9], **columns})


def test_numbers_stay_and_labels_become_indicators_in_the_order_of_time():
    frame = table(site=["b", " B ", "a", None, "a", "B"], age=[1.5, 2, NAN, 4, 5, 6])
    data = pgnet.read(frame, covariates=["SITE", "age"])
    assert data.nodes == ("a",)
    assert data.covariate_names == ("site=a", "site=B", "age")
    expected = [[0, 1, 6], [1, 0, 5], [NAN, NAN, 4], [1, 0, NAN], [0, 1, 2], [0, 1, 1.5]]
    assert_array_equal(data.covariates, expected)
    assert not data.covariates.flags.writeable
    assert_array_equal(data.keep_rows(data.times > 3).covariates, expected[4:])
    assert_array_equal(data.transform("log").covariates, expected)


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        ([True, False] * 3, ["False", "True"]),
        ([True, False, None] * 2, ["False", "True"]),
        (["yes", "no", "NA"] * 2, ["no", "yes"]),
        (["none", "drug"] * 3, ["drug", "none"]),
        (pd.Categorical([2, 1, None] * 2, [3, 2, 1]), ["1", "2"]),
    ],
)
def test_what_counts_as_labels(column, levels):
    data = pgnet.read(table(c=column), covariates="c")
    assert data.covariate_names == tuple(f"c={level}" for level in levels)


def test_decimal_commas(tmp_path):
    (path := tmp_path / "table.csv").write_text("time;a;c\n0;1;1,5\n1;2;-\n2;4;2,25\n")
    assert_array_equal(pgnet.read(path, covariates="c").covariates[:, 0], [1.5, NAN, 2.25])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1, 2, "high", 2, 1, 2], "'high' in row 2, which is not a number"),
        ([1, 2, "yes", 2, 1, 2], "'yes' in row 2, which is not a number"),
        (["1,5", "2,5"] * 3, "'1,5' in row 0, which is not a number"),
        ([1, 2, np.inf, 2, 1, 2], "row 2, which is infinite"),
        (list("pqrstt"), "5 different labels in 6 rows"),
        ([NAN] * 6, "'c' is empty"),
    ],
)
def test_unusable_covariates(column, message):
    with pytest.raises(InputError, match=message):
        pgnet.read(table(c=column), covariates="c")


@pytest.mark.parametrize("role", ["inputs", "ignore", "nodes", "series", "depth"])
def test_a_column_has_one_role(role):
    with pytest.raises(InputError, match=f"given twice: .*`{role}`"):
        pgnet.read(table(c=[1, 2] * 3), covariates="c", **{role: "c"})


@pytest.mark.parametrize("layout", ["long", "rows"])
def test_other_layouts_read_as_the_wide_one(layout, tmp_path):
    wide = table(b=[2, 7, 1, 8, 2, 8], site=list("xyxyyx"), total=[10, 20, 30, 40, 50, 60])
    path = tmp_path / "table.csv"
    if layout == "long":
        long = wide.melt(["time", "site", "total"])
        long.loc[6:, "site"] = long["site"].str.upper()
        long.to_csv(path, index=False)
    else:
        wide.set_index("time").T.to_csv(path)
    roles = {"covariates": "site", "depth": "total", "readings": {"b": "counts"}}
    found, expected = pgnet.read(path, layout=layout, **roles), pgnet.read(wide, **roles)
    for name in ("nodes", "values", "covariates", "covariate_names", "kinds", "depth"):
        assert_array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("role", ["covariates", "depth"])
def test_htergm_refuses_what_it_cannot_allow_for(role):
    data = pgnet.read(table(a=[0, 1] * 3, b=[1, 1, 0] * 2, c=[5, 6] * 3), **{role: "c"})
    with pytest.raises(InputError, match=f"HTERGM cannot allow for `{role}`"):
        pgnet.HTERGM(data)
