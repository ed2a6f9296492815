"""Stated kinds of readings, and the depth of counts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pgnet
from pgnet import InputError
from pgnet.data.kinds import parse_readings

NAN = np.nan


def table(**columns):
    return pd.DataFrame({"time": range(4), "a": [3, 0, 4, 3], "b": [1, 0, 0, 1]} | columns)


def test_nothing_is_stated_by_default():
    data = pgnet.read(table()).keep_nodes(np.array([True, False]))
    assert (data.covariates, data.covariate_names, data.kinds, data.depth) == (None, (), (), None)


def test_kinds_follow_their_nodes():
    assert pgnet.read(table(), readings="Count").kinds == ("counts", "counts")
    data = pgnet.read(table(), nodes=["b", "a"], readings={"A": "RATING"})
    assert data.kinds == ("", "ratings")
    assert data.keep_nodes(np.array([False, True])).kinds == ("ratings",)


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        ("poisson", "or 'binary'.* not 'poisson'"),
        (["counts"], "or 'binary'"),
        ({"time": "counts"}, "'time', which is no node"),
        ({"a": "counts", "A": "ratings"}, "names 'a' twice"),
        ("counts", "'c' has '-1' in row 2, but counts cannot be negative"),
        ({"c": "binary"}, "'c' has '9' in row 0, beside -1 and 2"),
    ],
)
def test_unusable_kinds(readings, message):
    with pytest.raises(InputError, match=message):
        pgnet.read(table(c=[9, 2, -1, 2]), readings=readings)


@pytest.mark.parametrize("text", ["a=counts,b", "counts,binary", "a=", "a=counts,a=binary"])
def test_misspelt_lists_of_kinds(text):
    with pytest.raises(InputError, match="`readings`"):
        parse_readings(text)


def test_ordered_categories_are_positions():
    words = pd.Categorical(["bad", "none", None, "mild"], ["none", "mild", "bad"], ordered=True)
    frame = table(a=words, b=pd.Categorical([10, 50, 10, 20], [10, 20, 50], ordered=True))
    assert_array_equal(
        pgnet.read(frame, readings="ratings").values.T, [[2, 0, NAN, 1], [0, 2, 0, 1]]
    )
    assert_array_equal(pgnet.read(frame).values.T, [[2, 0, NAN, 1], [10, 50, 10, 20]])
    assert frame["a"].dtype == words.dtype
    long = pd.DataFrame({"time": [0, 1, 0, 1], "node": list("aabb"), "value": words})
    assert_array_equal(pgnet.read(long, readings="ratings").values.T, [[2, 0], [NAN, 1]])


def test_depth_follows_the_rows_and_a_zero_empties_the_counts():
    frame = table(n=[10, 0, 30, 40], ph=[-1, 2, 3, 4])[::-1]
    data = pgnet.read(frame, depth="n", readings={"ph": "measurements"})
    assert data.nodes == ("a", "b", "ph")
    assert_array_equal(data.depth, [10, NAN, 30, 40])
    assert_array_equal(data.values[:2], [[3, 1, -1], [NAN, NAN, 2]])
    assert not data.depth.flags.writeable
    assert_array_equal(data.keep_rows(data.times > 1).depth, [30, 40])
    assert len(replace(data, times=data.times[:2], values=data.values[:2]).times) == 2


@pytest.mark.parametrize(
    ("columns", "readings", "message"),
    [
        ({"n": [9, 9, 0, 9]}, None, "'n' has '0' in row 2, where there are counts"),
        ({"n": [9, NAN, 9, 9]}, None, "'n' gives no depth in row 1"),
        ({"n": [9, -9, 9, 9]}, None, "row 1, but a depth must be a positive"),
        ({"n": [9, 9, 9, "many"]}, None, "row 3, but a depth must be a positive"),
        ({"n": 9, "b": [1, 2, -3, 4]}, None, "'b' has -3 in row 2, but `depth`"),
        ({"n": 9}, "ratings", "gives every node another kind"),
    ],
)
def test_unusable_depths(columns, readings, message):
    with pytest.raises(InputError, match=message):
        pgnet.read(table(**columns), depth="n", readings=readings)


@pytest.mark.parametrize("roles", [{"depth": "n"}, {"readings": {"a": "counts"}}])
def test_counts_are_not_transformed(roles):
    with pytest.raises(InputError, match="no longer a count"):
        pgnet.read(table(n=9), **roles).transform("sqrt")
