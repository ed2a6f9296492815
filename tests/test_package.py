import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

import pgnet

ROOT = Path(__file__).parents[1]


def test_no_dependency_may_be_older_than_the_one_that_is_tested():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    tested = dict(line.split("==") for line in lines if "==" in line)
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = {needed.name: needed.specifier for needed in map(Requirement, listed)}
    for name, specifier in bounds.items():
        (least,) = (part.version for part in specifier if part.operator == ">=")
        assert Version(least) == Version(tested[name]), name
    numba = Version(tested["numba"])
    assert f"{numba.major}.{numba.minor + 1}" not in bounds["numba"]


def test_every_public_name_loads():
    assert {"GPNetwork", "HTERGM", "InputError", "load", "read"} <= set(pgnet.__all__)
    assert all(callable(getattr(pgnet, name)) for name in pgnet.__all__)
