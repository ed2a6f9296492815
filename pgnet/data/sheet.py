"""Find the table in a text file or a workbook: its separator, its header and its decimal mark."""

import contextlib
import csv
import gzip
import io
import itertools
import re
import statistics
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pgnet.data import workbook
from pgnet.data.names import plain_name
from pgnet.data.table import Table
from pgnet.errors import InputError

FORMATS = "CSV, TSV, Excel, Parquet, Feather, SPSS, Stata, AnnData (.h5ad) and NumPy (.npy)"
_SEPARATORS = ",;\t| "
_SAMPLE_LINES, _FEWEST_LINES, _SAMPLE_CHARACTERS = 300, 12, 100_000
_MANY_COLUMNS = 1000  # from which pandas is faster on the whole file than on its parts
_SAMPLE_CELLS = 40  # of a line, from which the separator and the decimal mark are told
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*([.\s]\d{3})*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NO_VALUE = ("", "NA", "NaN", "nan", "n/a")  # the usual few, which keep a column numeric
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".1d", "")
_MARKUP = (".json", ".jsonl", ".xml", ".html", ".htm", ".mtx", ".ipynb", ".rtf", ".pdf")

type _Rows = list[list[str]]
type Columns = Callable[[int, str], bool]  # picks columns by their position and name


class _Shape(NamedTuple):
    """How a table stands in its file."""

    separator: str
    top: int  # rows above the first row of cells, the header among them
    header: list[str]
    body: _Rows  # the first rows of cells
    has_header: bool = True


def read_sheet(
    path: Path,
    clues: Sequence[str],
    texts: Columns,
    used: Columns = lambda *_: True,
    stepped: bool = False,
) -> Table:
    """The table under the header that has one of the `clues`.

    Rows are numbered as a spreadsheet shows them.

    Args:
        texts: The columns that stay text, so that 02 is not 2.
        used: The columns that have a say in the decimal mark.
        stepped: Whether each row is a step in time. The header may then be absent, and a row of
            empty cells is kept.
    """
    try:
        text, source = _text_of(path, clues)
        lines = _first_lines(text)
        shape = _find_table(lines, clues, stepped)
        header, decimal = shape.header, _decimal_mark(shape, used)
        dialect = {"delimiter": shape.separator, "quoting": _quoting(text, shape)}
        labels = {at: str for at, name in enumerate(header) if texts(at, name)}
        by_column = {at: _NO_VALUE for at in range(len(header)) if at not in labels}
        # A long column may come as numbers in one part and text in another. `cells` takes both.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                source,
                **dialect,
                decimal=decimal,
                skiprows=shape.top,
                names=range(len(header)),
                dtype=labels,
                keep_default_na=False,
                na_values=by_column if labels else _NO_VALUE,
                skipinitialspace=True,
                skip_blank_lines=False,
                compression=None,
                low_memory=len(header) < _MANY_COLUMNS,
            )
    except (OSError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from error
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise InputError(f"{path} is not a regular table: {cause}.") from error
    if len(header) > len(frame):
        frame = frame.copy()  # it joins the columns into one block, which is far faster to work on
    frame.index = pd.RangeIndex(shape.top + 1, shape.top + 1 + len(frame))
    if stepped and len(header) > 1 and frame.iloc[:, 0].isna().any():  # an empty line is no step
        rows = csv.reader(io.StringIO(text), **dialect)  # type: ignore[arg-type]
        empty = [number for number, row in enumerate(rows, 1) if len(row) < 2]
        frame = frame.drop(index=empty, errors="ignore")
    taken = "the nodes' names" if shape.has_header else "readings, as no header shows"
    doubt = stepped and (not shape.has_header or _numbers(header) == _filled(header))
    notes = (f"The first row of numbers is taken as {taken}.",) * doubt
    return Table(frame.set_axis(header, axis="columns"), decimal, notes=notes)


def _text_of(path: Path, clues: Sequence[str]) -> tuple[str, Path | io.StringIO]:
    """A file's text, and what pandas is to parse. It uses several cores only on a file itself."""
    suffix = path.suffix.lower()
    if suffix in workbook.SUFFIXES:
        return (text := workbook.as_text(path, clues)), io.StringIO(text)
    other = InputError(f"{path} is in another format than those that pgnet reads: {FORMATS}.")
    try:
        with (gzip.open if suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read()
            # pandas shifts cells where lines end in a carriage return alone.
            as_it_is = file.newlines in ("\n", "\r\n") and suffix != ".gz" and path.is_file()
    except UnicodeDecodeError as error:
        # Text has no zero byte at its start, unless it is UTF-16 and begins with a mark of that.
        binary = b"\0" in error.object[:1000] and error.object[:2] not in (b"\xff\xfe", b"\xfe\xff")
        if binary or suffix not in _TEXT_SUFFIXES:
            raise other from error
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'.") from error
    if suffix in _MARKUP or "\0\0" in text[:1000]:
        raise other
    return text, path if as_it_is else io.StringIO(text)


def _first_lines(text: str) -> list[str]:
    """The lines from which a file's shape is told. Of very long lines, a few are enough."""
    lines = io.StringIO(text[:_SAMPLE_CHARACTERS]).readlines()[: _SAMPLE_LINES + 1]
    if len(lines) <= _FEWEST_LINES:
        lines = list(itertools.islice(io.StringIO(text), _FEWEST_LINES))
    elif len(text) > sum(map(len, lines[:-1])) + len(lines[-1]):
        lines.pop()  # it may be cut off
    if not any(line.strip() for line in lines):
        raise InputError("The file is empty.")
    return lines


def _find_table(lines: list[str], clues: Sequence[str], stepped: bool) -> _Shape:
    """The separator and the header.

    The header is the fullest row with a cell that is one of the clues; a title may have one too.
    Spaces separate only where nothing else does. Without such a row, the separator is the one that
    gives most numbers, and the header is the first row that is about as full as the last ones.
    """
    splits, wanted = dict[str, _Rows](), set(map(plain_name, clues))
    for separator in [one for one in _SEPARATORS if any(one in line for line in lines)] or ",":
        with contextlib.suppress(csv.Error):  # a wrong separator makes one huge cell of a long line
            splits[separator] = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    if not splits:
        raise InputError("The file has a cell of over 131,072 characters: is a quote left open?")
    likeliest = max(splits, key=lambda separator: _merit(separator, splits[separator]))
    headers = [
        (separator != " " and _filled(row) > 1, _filled(row), len(row), -top, separator)
        for separator, rows in splits.items()
        for top, row in enumerate(rows if wanted else ())
        if not wanted.isdisjoint(map(plain_name, row))
    ]
    if headers:
        ruled, *_, top, separator = max(headers, key=lambda header: header[:-1])
        if ruled or separator == likeliest or not all(_merit(likeliest, splits[likeliest])):
            return _with_header(separator, splits[separator], -top, wanted)
    rows = splits[likeliest]
    top = _first_full_row(rows, _merit(likeliest, rows)[-1])
    if stepped and _holds_readings(rows[top], rows[top + 1 :]):
        return _Shape(likeliest, top, _numbered(rows[top:]), rows[top:], has_header=False)
    return _with_header(likeliest, rows, top, wanted)


def _merit(separator: str, rows: _Rows) -> tuple[int, bool, int]:
    """A key for choosing the separator. It ends with the usual number of cells in the last rows."""
    last = [row for row in rows if any(row)][-_FEWEST_LINES:]
    numbers = sum(_numbers(row[:_SAMPLE_CELLS]) for row in last)
    width = statistics.mode(map(len, last[::-1] or rows))
    return numbers, separator != " " and width > 1, width


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _numbers(row: list[str]) -> int:
    return sum(map(bool, map(_NUMBER.fullmatch, row)))


def _first_full_row(rows: _Rows, width: int) -> int:
    """The first row that is no title or comment, where most rows have `width` cells."""
    usual = statistics.median_high(_filled(row) for row in rows[-_FEWEST_LINES:])
    for top, row in enumerate(rows):
        below = next((other for other in rows[top + 1 :] if any(other)), [""])
        comment = "".join(row[:1]).startswith("#") and (row[0] == "#" or below[0].startswith("#"))
        fits = width - 1 <= len(row) <= width + 1 and _filled(row) >= max(usual - 1, min(usual, 2))
        # A row one cell short is a header only above cells, and not above another header.
        title = (
            len(row) < len(below) and not _numbers(below) and any(map(_numbers, rows[top + 2 :]))
        )
        if fits and any(row) and not comment and not title:
            return top
    return next(top for top, row in enumerate(rows) if row)


def _holds_readings(first: list[str], below: _Rows) -> bool:
    """Whether a first row is no header. Whole numbers, such as regions' labels, may be one."""
    named = not _numbers([row[0] for row in [first, *below] if row])  # each row begins with a name
    cells = [cell.strip() for cell in first[named:] if cell.strip() not in _NO_VALUE]
    if _numbers(cells) < len(cells) or not cells:
        return not cells and len(first) > 1
    digits = [cell.removesuffix(".0") for cell in cells]
    if not all(map(str.isdigit, digits)) or len(set(digits)) < max(len(digits), 2):
        return True
    others = {cell.strip() for row in below for cell in row[:_SAMPLE_CELLS]}
    counts_up = all(int(b) - int(a) == 1 for a, b in itertools.pairwise(digits))
    fractions = any(re.search(r"[.,]\d*[1-9]", cell) for cell in others)
    return not ((counts_up and not others >= set(cells)) or (fractions and digits == cells))


def _numbered(body: _Rows) -> list[str]:
    """Names for columns without a header. Those that only a separator at the end makes get none."""
    last = max(len(row) - (row[-1:] == [""]) for row in body)
    return [f"x{at}" * (at < last) for at in range(max(map(len, body)))]


def _with_header(separator: str, rows: _Rows, top: int, clues: set[str]) -> _Shape:
    """The shape under the header in row `top`. R leaves out the cell above the rows' names."""
    header, body = [name.strip() for name in rows[top]], rows[top + 1 :]
    filled = [row for row in body if any(row)]
    if filled and all(len(row) == len(header) + 1 and row[-1] for row in filled):
        names = [row[0] for row in filled]
        # Else the last name could be the absent one, and the first column be that of the times.
        second = pd.to_numeric(pd.Series([row[1] for row in filled]), "coerce")
        rising = not second.diff().lt(0).mean() > 0.25
        if len(set(names)) == len(names) and (plain_name(header[0]) not in clues or rising):
            header.insert(0, "")
    header += [""] * (max(map(len, rows[top:])) - len(header))
    return _Shape(separator, top + 1, header, body)


def _decimal_mark(shape: _Shape, used: Columns) -> str:
    """The mark that more numbers show. Outside semicolon files, 1,234 does not show one."""
    if not any("," in "".join(row) for row in shape.body):
        return "."
    asked = [at for at, name in enumerate(shape.header[: 10 * _SAMPLE_CELLS]) if used(at, name)]
    cells = {row[at].strip() for row in shape.body for at in asked if at < len(row)}
    commas = [cell for cell in cells if "," in cell and _DECIMAL_COMMA.fullmatch(cell)]
    if shape.separator != ";":
        commas = [cell for cell in commas if not _THOUSANDS.fullmatch(cell)]
    if not commas:
        return "."
    points = [c for c in cells if _DECIMAL_POINT.fullmatch(c) and not _THOUSANDS.fullmatch(c)]
    return "," if len(commas) >= len(points) else "."


def _quoting(text: str, shape: _Shape) -> int:
    """Quotes are plain characters if one that is never closed stands on a line that is whole.

    A cell that truly runs over several lines leaves at least one of them short.
    """
    odd = [line for line in text.split("\n") if line.count('"') % 2] if '"' in text else []
    rows = [line.split(shape.separator) for line in odd]
    opens = any(cell.lstrip()[:1] == '"' and cell.count('"') == 1 for row in rows for cell in row)
    whole = all(len(row) == len(shape.header) for row in rows)
    return csv.QUOTE_NONE if opens and whole else csv.QUOTE_MINIMAL
