"""Files that released versions wrote still give the numbers that they gave then."""

import json

import pandas as pd
import pytest
from pinned import FOLDER, numbers

import pgnet


@pytest.mark.parametrize("name", sorted(file.stem for file in FOLDER.glob("*.nc")))
def test_a_released_file_gives_its_pinned_numbers(name):
    found = numbers(pgnet.load(FOLDER / f"{name}.nc"))
    for title, columns in json.loads((FOLDER / f"{name}.json").read_text()).items():
        table, pinned = pd.DataFrame(found[title])[list(columns)], pd.DataFrame(columns)
        pd.testing.assert_frame_equal(table, pinned, rtol=1e-6, atol=1e-8, obj=title)
