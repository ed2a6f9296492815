"""A workbook's one table, as comma-separated text."""

import csv
import datetime
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from pgnet.data.names import plain_name
from pgnet.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TOP_ROWS = 300  # among which a sheet's header is looked for
# A cell in the format h:mm that holds a day or more comes as a date just after this one.
_DAY_ZERO = datetime.datetime(1899, 12, 31)


def as_text(path: Path, clues: Sequence[str]) -> str:
    """The one sheet that has one of the `clues` in a cell, or else the one that is not empty."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{path} is not a workbook that can be read: {error}.") from error
    filled, wanted = [n for n, sheet in sheets.items() if sheet.height], set(map(plain_name, clues))

    def has_clue(name: str) -> bool:
        top = sheets[name].to_python(nrows=_TOP_ROWS)
        return any(plain_name(str(cell)) in wanted for row in top for cell in row)

    names = filled if len(filled) == 1 else list(filter(has_clue, filled)) or filled
    if len(names) > 1:
        raise InputError(
            f"Sheets {names[0]!r} and {names[1]!r} could both be the table: save one alone."
        )
    rows = sheets[names[0]].to_python(skip_empty_area=False, preserve_errors=True) if names else []
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_spelt, r) for r in rows)
    return text.getvalue()


def _spelt(cell: Any) -> Any:
    """A cell as the reader of text should see it. An error such as #DIV/0! stays visible."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime.date) and cell.isoformat() < "1900-03":
        return datetime.datetime.fromisoformat(cell.isoformat()) - _DAY_ZERO
    return cell
