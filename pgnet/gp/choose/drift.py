"""The likelihood of one node whose series each drift slowly."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from pgnet.gp.model.likelihood import Likelihood, for_all_series
from pgnet.jit import Floats

_SIZES = np.array([0.5, 1.0, 2.0])  # of the slowest wave, in spreads of the node


def marginal_loglik(likelihood: Likelihood, values: Mapping[str, Floats], waves: int) -> float:
    """With a slope and further cosine waves integrated out. They shrink as a random walk's do."""
    data, given = likelihood.data, for_all_series(values)
    times = pd.Series(data.times).groupby(data.series)
    first, last = times.transform("min"), times.transform("max")
    place = ((data.times - first) / (last - first)).fillna(0.5).to_numpy()[:, None]
    shapes = [2 * place - 1, *(np.cos(np.pi * k * place) / k for k in range(2, waves + 1))]
    tables = (
        np.where(data.seen, values["mean"] + np.nanstd(data.values) * s, np.nan) for s in shapes
    )
    errors, terms = likelihood.innovations(given)
    white = np.hstack(
        [likelihood.on(replace(data, values=t)).innovations(given)[0] for t in tables]
    )

    starts = np.flatnonzero(np.diff(data.series, prepend=-1))
    information, axes = np.linalg.eigh(np.add.reduceat(white[:, :, None] * white[:, None], starts))
    pulls = np.einsum("sij,si->sj", axes, np.add.reduceat(white * errors, starts))
    variances = _SIZES[:, None, None] ** 2
    gains = variances * pulls**2 / (1 + variances * information) - np.log1p(variances * information)
    return float(terms.sum() + special.logsumexp(0.5 * gains.sum(axis=(1, 2)), b=1 / len(_SIZES)))
