"""The effective sample size of a table whose rows are autocorrelated."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pgnet.arrays import Ints
from pgnet.data.container import Data

_LEAST_PAIRS, _NOTICED, _MOST_MEMORY = 30, 1.2, 0.95


def overcount(data: Data, spins: NDArray[np.int8], epoch: Ints) -> float:
    """The factor by which autocorrelation widens the variance of a sum of two spins' products.

    It is (1 + r) / (1 - r), where r is the product of the two largest correlations between
    successive rows of an epoch. Rows that share their time have no order, and do not count.
    """
    alone = ~pd.MultiIndex.from_arrays([data.series, data.times]).duplicated(keep=False)
    follows = alone[1:] & alone[:-1] & ~data.opens[1:] & (np.diff(epoch) == 0)
    if follows.sum() < _LEAST_PAIRS:
        return 1.0
    readings = pd.DataFrame(np.where(spins, spins, np.nan))
    centred = (readings - readings.groupby(epoch).transform("mean")).to_numpy()
    later, earlier = centred[1:][follows], centred[:-1][follows]
    both = np.isfinite(later * earlier)
    squares = np.where(both, (later**2 + earlier**2) / 2, 0.0).sum(axis=0)
    # The constant keeps a node with few changes from setting the factor by chance.
    memories = np.nansum(later * earlier, axis=0) / (squares + _LEAST_PAIRS / 3)
    memory = min(np.sort(memories.clip(0))[-2:].prod(), _MOST_MEMORY)
    factor = float((1 + memory) / (1 - memory))
    return factor if factor > _NOTICED else 1.0
