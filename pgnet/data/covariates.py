"""Turn the columns of covariates into numbers: a numeric one as it is, others as indicators."""

import numpy as np
import pandas as pd

from pgnet.arrays import Flags, Floats
from pgnet.data import cells
from pgnet.errors import InputError

# Among numbers these words mark a missing cell. Among labels they name a level, as in drug=none.
_LEVEL_WORDS = ("none", "absent", "abstain", "abstained", "not voting")
_LEAST_ROWS_PER_LEVEL = 2  # on average; a level of one row explains that row's readings away


def read_covariates(columns: pd.DataFrame, decimal: str) -> tuple[Floats | None, tuple[str, ...]]:
    """The covariates (N, C), with NaN for missing cells, and their names. None without columns."""
    names, values = [], []
    for name, column in columns.items():
        if _holds_numbers(column):
            found = {str(name): _numbers(column, decimal)}
        else:
            found = _indicators(column)
        names += list(found)
        values += list(found.values())
    return np.column_stack(values) if values else None, tuple(names)


def _holds_numbers(column: pd.Series) -> bool:
    """Whether most filled cells are numbers. Booleans, yes and no, and categories are labels."""
    if column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    # Either decimal mark counts here: a number with the wrong one is a mistake, and not a label.
    numeric = ~np.isnan(cells.try_numbers(column, ".")) | ~np.isnan(cells.try_numbers(column, ","))
    numeric &= ~cells.text(column).str.isalpha().to_numpy(bool)
    return bool(2 * numeric.sum() > (~cells.is_blank(column)).sum())


def _numbers(column: pd.Series, decimal: str) -> Floats:
    """A mostly numeric column as floats. A word in it is refused."""
    values = cells.try_numbers(column, decimal)
    stray: Flags = np.isnan(values) | cells.text(column).str.isalpha().to_numpy(bool)
    problem = "which is not a number" + (" with a decimal comma" if decimal == "," else "")
    advice = ": correct the cell, or if this covariate holds labels, write them all as words"
    cells.refuse(column, stray & ~cells.is_blank(column) & ~np.isinf(values), problem + advice)
    return cells.numbers(column, decimal)


def _indicators(column: pd.Series) -> dict[str, Floats]:
    """For each level in sorted order, a name like "site=B" and 0 or 1 for each row (N,)."""
    labels = cells.text(column.astype(object)).str.normalize("NFC")
    levels = labels.str.casefold()
    blank = cells.is_blank(column) & ~levels.isin(_LEVEL_WORDS).to_numpy()
    # The least spelling of each level names it, whatever the order of the rows.
    spellings = labels[~blank].groupby(levels[~blank].to_numpy()).min()
    filled = int((~blank).sum())
    if not filled:
        raise InputError(f"Column {column.name!r} is empty: list it under `ignore`.")
    if len(spellings) > max(2, filled / _LEAST_ROWS_PER_LEVEL):
        raise InputError(
            f"Column {column.name!r} has {len(spellings)} different labels in {filled} rows, so as "
            "a covariate it would explain the readings away: merge them into a few groups, give "
            "numbers, or list it under `ignore`."
        )
    return {
        f"{column.name}={spelling}": np.where(blank, np.nan, levels == level)
        for level, spelling in spellings.items()
    }
