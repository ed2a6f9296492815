"""Whether the series drift slowly, and in how many straight pieces."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.quick_fit import lone_node, quick_fit
from pgnet.gp.model.baseline import ROWS_TO_A_PIECE
from pgnet.gp.model.likelihood import Likelihood, for_all_series
from pgnet.gp.model.parameters import Values
from pgnet.gp.model.statement import Model

_SIZES = np.array([0.5, 1.0, 2.0])  # of the slowest wave, in standard deviations of the node


def pieces_of_drift(model: Model) -> int:
    """The likeliest number of pieces, or 0 unless drift is likely in at least two nodes."""
    data = model.data
    rows = np.median(np.bincount(data.series, data.seen.any(axis=1)))
    options = [pieces for pieces in limits.PIECES if pieces * ROWS_TO_A_PIECE <= rows]
    if not options:
        return 0
    nodes = (lone_node(model, node, spread=True) for node in range(len(data.nodes)))
    factors, share = np.array([_log_factors(n, options) for n in nodes]), limits.DRIFTING_SHARE
    totals = np.logaddexp(factors + np.log(share), np.log1p(-share)).sum(axis=0)
    likely = np.sort(factors, axis=0)[-2] > limits.SECOND_NODE_MARGIN
    likely &= totals > limits.DRIFT_MARGIN
    return options[int(np.argmax(np.where(likely, totals, -np.inf)))] if likely.any() else 0


def _log_factors(alone: Model, options: list[int]) -> list[float]:
    """For one node, the log Bayes factor for drift with each number of pieces."""
    plain, z, _ = quick_fit(alone, all_peaks=True)
    values, factors = plain.values(z), []
    without = float(plain.loglik(z) - 0.5 * z @ z)
    for pieces in options:
        other, z, _ = fit = quick_fit(replace(alone, drift=pieces), all_peaks=True)
        found = {name: value for name, value in other.values(z).items() if name != "mean"}
        loglik = marginal_loglik(plain.likelihood, values | found, pieces)
        brief = pieces > 1 and fit.memories < limits.MEMORIES_TO_A_PIECE * pieces
        factors.append(-np.inf if brief else plain.weight * loglik - float(z @ z) / 2 - without)
    return factors


def marginal_loglik(likelihood: Likelihood, values: Values, waves: int) -> float:
    """One node's log-likelihood, with each series' slope and cosine waves integrated out.

    The waves shrink with their frequency, as those of a random walk do.
    """
    data, given = likelihood.data, for_all_series(values)
    times = pd.Series(data.times).groupby(data.series)
    first, last = times.transform("min"), times.transform("max")
    place = ((data.times - first) / (last - first)).fillna(0.5).to_numpy()[:, None]
    shapes = [2 * place - 1, *(np.cos(np.pi * k * place) / k for k in range(2, waves + 1))]
    tables = values["mean"] + np.nanstd(data.values) * np.where(data.seen, shapes, np.nan)
    errors, terms = likelihood.innovations(given)
    white = np.hstack([likelihood.with_readings(table).innovations(given)[0] for table in tables])

    starts = np.flatnonzero(data.opens)
    information, axes = np.linalg.eigh(np.add.reduceat(white[:, :, None] * white[:, None], starts))
    pulls = np.einsum("sij,si->sj", axes, np.add.reduceat(white * errors, starts))
    variances = _SIZES[:, None, None] ** 2
    gains = variances * pulls**2 / (1 + variances * information) - np.log1p(variances * information)
    return float(terms.sum() + special.logsumexp(0.5 * gains.sum(axis=(1, 2)), b=1 / len(_SIZES)))
