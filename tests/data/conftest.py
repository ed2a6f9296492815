"""Small tables of each field, a way to save them, and a user who does what a message says."""

import re

import numpy as np
import pandas as pd
import pytest

import pgnet

ITEMS = ["sad", "tense", "calm", "glad", "hungry"]


@pytest.fixture
def diary():
    """Three people, ten days, and six prompts a day two hours apart, with sliders from 0 to 100."""
    keys = pd.MultiIndex.from_product(
        [[1, 2, 3], range(1, 11), range(1, 7)], names=["id", "day", "beep"]
    ).to_frame(index=False)
    sliders = np.random.default_rng(0).normal(50, 18, (len(keys), 5)).clip(0, 100).round()
    keys["hours"] = 24 * (keys["day"] - 1) + 7 + 2 * keys["beep"]
    return keys.join(pd.DataFrame(sliders.astype(int), columns=ITEMS))


@pytest.fixture
def scans():
    """Sixty scans of four regions."""
    values = np.random.default_rng(1).normal(800, 5, (60, 4)).round(2)
    return pd.DataFrame(values, columns=["r1", "r2", "r3", "r4"])


@pytest.fixture
def saved(tmp_path):
    def saved(table, name="table.csv", **options):
        """The path of a file that holds a text, or a DataFrame as the name's suffix asks."""
        path, options = tmp_path / name, {"index": False} | options
        path.parent.mkdir(exist_ok=True)
        if isinstance(table, str):
            path.write_bytes(table.encode())
        elif path.suffix == ".xlsx":
            table.to_excel(path, **options)
        else:
            table.to_csv(path, **{"sep": "\t" if path.suffix == ".tsv" else ","} | options)
        return path

    return saved


@pytest.fixture
def hint():
    def hint(pattern, source, **options):
        """The comma-separated list that the refusal offers, at the pattern's one group."""
        with pytest.raises(pgnet.InputError) as refusal:
            pgnet.read(source, **options)
        found = re.search(pattern, str(refusal.value))
        assert found, refusal.value
        return found[1].split(",")

    return hint
