"""The table of edges that every result gives."""

import numpy as np
import pandas as pd
from scipy import special

from pgnet.errors import InputError


def check_fdr(fdr: float) -> float:
    """Return `fdr`, or raise an `InputError` if it is no false discovery rate."""
    if not 0 <= fdr < 1:
        raise InputError(f"The false discovery rate must be at least 0 and below 1, not {fdr}.")
    return fdr


def rank_and_select(pairs: pd.DataFrame, fdr: float, evidence: str = "log_odds") -> pd.DataFrame:
    """Sort by the `evidence`, and put `probability` and `selected` after the first three columns.

    The selection is the largest top set whose mean of 1 - probability is at most `fdr`, without
    any edge that is less likely than not.
    """
    table = pairs.iloc[np.lexsort((-pairs["strength"].abs(), -pairs[evidence]))]
    table = table.reset_index(drop=True)
    counted = "probability" in table
    probability = table.pop("probability") if counted else special.expit(table["log_odds"])
    expected = np.cumsum(1 - probability) / np.arange(1, len(table) + 1)
    table.insert(3, "probability", probability)
    table.insert(4, "selected", (expected <= check_fdr(fdr)) & (probability >= 0.5))
    return table
