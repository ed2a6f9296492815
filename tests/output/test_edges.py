import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pgnet.output.edges import rank_and_select


@given(st.lists(st.floats(-60, 60), min_size=1, max_size=30), st.floats(0, 0.9))
def test_selection_is_the_largest_top_set_within_the_rate(odds, fdr):
    pairs = pd.DataFrame(
        {"source": "a", "target": "b", "weight": 1.0, "strength": 0.0, "log_odds": odds}
    )
    table = rank_and_select(pairs, fdr)
    chances = table["probability"].to_numpy()
    np.testing.assert_array_equal(table["log_odds"], sorted(odds, reverse=True))
    np.testing.assert_allclose(chances, 1 / (1 + np.exp(-table["log_odds"])))
    sizes = range(1, len(odds) + 1)
    allowed = [n for n in sizes if sum(1 - chances[:n]) / n <= fdr and chances[n - 1] >= 0.5]
    assert list(table["selected"]) == [n <= max(allowed, default=0) for n in sizes]
