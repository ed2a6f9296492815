"""Find the table in a text file or a workbook."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from pgnet.errors import InputError

_SEPARATORS = ",;\t| "
_SAMPLE_LINES = 300
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*([.\s]\d{3})*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def plain_name(name: str) -> str:
    """A name without its case and the spaces around it."""
    return name.strip().casefold()


def same_name(one: str, other: str) -> bool:
    """Whether two column names differ at most in case and in spaces around them."""
    return plain_name(one) == plain_name(other)


def spelling_of(name: str, columns: Sequence[str]) -> str | None:
    """The one of the `columns` that a user means by `name`, or None if there is none."""
    matches = [name] if name in columns else [c for c in columns if same_name(c, name)]
    if len(set(matches)) > 1:
        raise InputError(f"{name!r} could mean column {matches[0]!r} or {matches[-1]!r}.")
    return matches[0] if matches else None


def read_sheet(
    path: Path, clues: Sequence[str], texts: Sequence[str] | None = None
) -> tuple[pd.DataFrame, str]:
    """The table under the header that has one of the `clues`, and its decimal mark.

    Rows are numbered as a spreadsheet shows them. The columns named in `texts`, or by default all,
    stay text, so that 02 is not 2.
    """
    try:
        book = path.suffix.lower() in _WORKBOOKS
        text = _workbook(path, clues) if book else path.read_bytes().decode("utf-8-sig")
        lines = io.StringIO(text, newline="")
        separator, top, rows = _find_table(list(itertools.islice(lines, _SAMPLE_LINES)), clues)
        lines.seek(0)
        header = [name.strip() for name in rows[0]]
        header += [""] * (max(map(len, rows)) - len(header))
        decimal = _decimal_mark(rows[1:], separator)
        as_text = set(map(plain_name, header if texts is None else texts))
        labels = [at for at, name in enumerate(header) if plain_name(name) in as_text]
        frame = pd.read_csv(
            lines,
            sep=separator,
            decimal=decimal,
            skiprows=top + 1,
            names=range(len(header)),
            dtype=dict.fromkeys(labels, str),
            keep_default_na=False,
            na_values={at: ["", "NA", "NaN"] for at in range(len(header)) if at not in labels},
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'.") from error
    except (csv.Error, pd.errors.ParserError, CalamineError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise InputError(f"{path} is not a regular table: {cause}.") from error
    frame.index = pd.RangeIndex(top + 2, top + 2 + len(frame))
    return frame.set_axis(header, axis="columns"), decimal


def _workbook(path: Path, clues: Sequence[str]) -> str:
    """As text, the one sheet that has a clue, or else the one that is not empty."""
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    filled = {name: sheet for name, sheet in sheets.items() if sheet.size}
    wanted = set(map(plain_name, clues))

    def has_clue(sheet: pd.DataFrame) -> bool:
        top = sheet[:_SAMPLE_LINES].to_numpy()
        return any(plain_name(str(cell)) in wanted for cell in top.flat)

    names = [name for name, sheet in filled.items() if has_clue(sheet)] or list(filled)
    if len(names) > 1:
        raise InputError(
            f"Sheets {names[0]!r} and {names[1]!r} could both be the table: save one alone."
        )
    return filled[names[0]].to_csv(header=False, index=False) if names else ""


def _find_table(lines: list[str], clues: Sequence[str]) -> tuple[str, int, list[list[str]]]:
    """The separator, the number of rows above the header, and the rows from the header on.

    The header is the fullest row with a cell that is one of the clues; a title may have one too.
    Spaces separate only where nothing else does. Without such a row, the fullest one serves, so
    that the caller can list the columns that there are.
    """
    candidates, wanted = [], set(map(plain_name, clues))
    for separator in _SEPARATORS:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        for top, row in enumerate(rows):
            filled = sum(bool(cell.strip()) for cell in row)
            named = not wanted.isdisjoint(map(plain_name, row))
            ruled = separator != " " and filled > 1
            candidates.append(((ruled, named, named and filled, len(row), -top), separator, rows))
    if not any(line.strip() for line in lines):
        raise InputError("The file is empty.")
    rank, separator, rows = max(candidates, key=lambda candidate: candidate[0])
    return separator, -rank[-1], rows[-rank[-1] :]


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    """A comma if some number shows that it is one. Outside semicolon files 1,234 does not."""
    cells = [cell.strip() for row in rows for cell in row if "," in cell]
    numbers = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    certain = any(separator == ";" or not _THOUSANDS.fullmatch(cell) for cell in numbers)
    return "," if certain else "."
