import subprocess
import sys
from pathlib import Path

import pytest

from pgnet.folder import replacing


def write(folder, names):
    with replacing(folder) as drafts:
        for name in names:
            (drafts / name).write_text("new")


def contents(folder):
    return {path.name: path.is_dir() or path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("blocked", "abcd")
@pytest.mark.parametrize("error", [PermissionError, KeyboardInterrupt])
def test_all_files_are_replaced_or_none(tmp_path, monkeypatch, blocked, error):
    for name in "acd":
        (tmp_path / name).write_text("old")
    replace = Path.replace

    def refuse(source, target):
        if target == tmp_path / blocked:
            raise error
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refuse)
        with pytest.raises(error):
            write(tmp_path, "abcd")
    assert contents(tmp_path) == dict.fromkeys("acd", "old")
    write(tmp_path, "abcd")
    assert contents(tmp_path) == dict.fromkeys("abcd", "new")


@pytest.mark.parametrize("blocked", "abc")
def test_a_folder_in_the_way_stays(tmp_path, blocked):
    (tmp_path / blocked).mkdir()
    with pytest.raises((IsADirectoryError, PermissionError)):
        write(tmp_path, "abc")
    assert contents(tmp_path) == {blocked: True}


def test_drafts_are_cleared_only_once_their_run_is_dead(tmp_path):
    (tmp_path / ".unfinished-nodes").mkdir()  # the checkpoint of `pgnet rewire`
    code = """
import pathlib, sys
from pgnet.folder import replacing
with replacing(pathlib.Path(sys.argv[1])) as drafts:
    (drafts / "other").write_text("other")
    print(drafts, flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as other:
        drafts = Path(other.stdout.readline().strip())
        write(tmp_path, "a")
        assert contents(drafts) == {"other": "other"}
        other.kill()
    with replacing(tmp_path) as outer:
        (outer / "c").write_text("new")
        write(tmp_path, "b")
    assert contents(tmp_path) == dict.fromkeys("abc", "new") | {".unfinished-nodes": True}
