import re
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


def test_a_pipe_gets_lines_while_the_work_goes_on(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    monkeypatch.setattr(progress, "_BETWEEN_LINES", 0.01)
    with progress.Progress(True) as bar:
        bar.stage("Warming up", 4)()
        printed = ""
        for _ in range(1000):
            time.sleep(0.01)
            if "Warming up, 25%" in (printed := printed + capsys.readouterr().err):
                break
        assert re.search(r"(?m)^0:\d\d Warming up, 25%$", printed)
