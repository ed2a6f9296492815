import time

import pytest

from pgnet import progress


@pytest.mark.parametrize(
    ("show", "patience", "appears"), [(True, 0, True), (True, 60, False), (None, 0, False)]
)
def test_a_bar_appears_only_on_long_work_where_wanted(capsys, monkeypatch, show, patience, appears):
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    with progress.Progress(show) as bar:
        bar.stage("Counting", 2)()
        time.sleep(0.3)
    printed = capsys.readouterr()
    assert ("Counting" in printed.err and "50%" in printed.err) == appears
    assert not printed.out
