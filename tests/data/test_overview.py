"""What a table shows of itself."""

import numpy as np
import pandas as pd

import pgnet


def test_kinds_and_doubts_are_shown_and_names_stay_text():
    rng = np.random.default_rng(0)
    columns = {
        "<b>mood</b>": rng.integers(1, 6, 40),
        "reads": rng.poisson(300, 40),
        "vote": rng.integers(2, size=40),
        "level": np.where(np.arange(40) % 4, np.nan, rng.normal(size=40)),
    }
    data = pgnet.read(pd.DataFrame(columns).assign(time=[*range(39), 3900]))
    lines = [line.split() for line in repr(data).splitlines()]
    kinds = {line[0]: line[1] for line in lines if line and line[0] in columns}
    assert list(kinds.values()) == ["ratings", "counts", "binary", "measurements"]
    for shown in (repr(data), data._repr_html_()):
        assert "Over half of the readings are missing" in shown
        assert "The gap before row 39 is 3,862 times the usual one" in shown
    assert "&lt;b&gt;mood" in data._repr_html_()
    assert "<b>mood" not in data._repr_html_()


def test_a_plain_table_raises_no_doubt_and_a_wide_one_stays_short():
    data = pgnet.read(np.random.default_rng(0).normal(size=(40, 500)), step="2s")
    assert repr(data).endswith("Nothing looks wrong.")
    assert len(repr(data).splitlines()) < 60
