import dataclasses
import inspect

import pytest

import pgnet
from pgnet.loading import CLASSES
from pgnet.output.result import Result
from pgnet.saving.migrations import MIGRATIONS
from pgnet.saving.schema import FORMAT, SCHEMA


@pytest.mark.parametrize("name", SCHEMA)
def test_every_field_is_stored_or_left_out(name):
    cls, kind = CLASSES[name], SCHEMA[name]
    fields = getattr(cls, "_fields", None) or [field.name for field in dataclasses.fields(cls)]
    assert sorted([*kind.attributes.values(), *kind.left_out.split()]) == sorted(fields)


def test_every_public_result_has_a_kind():
    classes = filter(inspect.isclass, (getattr(pgnet, name) for name in pgnet.__all__))
    results = {cls for cls in classes if issubclass(cls, Result)}
    assert results == {cls for cls in CLASSES.values() if issubclass(cls, Result)}


def test_every_earlier_format_has_a_migration():
    assert sorted(MIGRATIONS) == list(range(1, FORMAT))
