"""Other ways to select edges. Runs in the peers' environment, and imports nothing of pgnet.

Each gives a mask, and takes the rows as evenly spaced. The first two centre each series,
and fill a missing cell with its mean.
"""

import numpy as np
import remote
from scipy import stats
from sklearn.covariance import GraphicalLassoCV
from sklearn.linear_model import LassoCV
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI


def by_series(case):
    """(series, rows, P), centred in each series, with unit spread."""
    values = case["values"].reshape(case.get("series", 1), -1, case["values"].shape[1])
    values = values - np.nanmean(values, axis=1, keepdims=True)
    return values / np.nanstd(values, axis=(0, 1))


def filled(case):
    return np.nan_to_num(np.concatenate(by_series(case)))


def benjamini_hochberg(p_values):
    pairs, mask = np.triu_indices(len(p_values), 1), np.zeros(p_values.shape, bool)
    mask[pairs] = stats.false_discovery_control(p_values[pairs]) <= 0.1
    return mask | mask.T


def partial_correlation(case):
    values = filled(case)
    precision, nodes = np.linalg.inv(np.corrcoef(values.T)), values.shape[1]
    partial = np.triu(precision / np.sqrt(np.outer(*[precision.diagonal()] * 2)), 1)
    z = np.arctanh(partial) * np.sqrt(len(values) - case["series"] - nodes)
    return benjamini_hochberg(2 * stats.norm.sf(abs(z)))


def graphical_lasso(case):
    return GraphicalLassoCV().fit(filled(case)).precision_ != 0


def pcmci(case):
    """PCMCI+ at lags 0 and 1, with its default level of 0.01. Any link joins a pair."""
    values = np.nan_to_num(by_series(case), nan=999.0)
    frame = DataFrame(values, missing_flag=999.0, analysis_mode="multiple")
    graph = PCMCI(frame, ParCorr()).run_pcmciplus(tau_max=1)["graph"]
    linked = (graph != "").any(axis=2)
    return linked | linked.T


def pcmci_arrows(case):
    """[target, source]: PCMCI+'s links at lag 1, and those that it orients at lag 0."""
    values = np.nan_to_num(by_series(case), nan=999.0)
    frame = DataFrame(values, missing_flag=999.0, analysis_mode="multiple")
    return (PCMCI(frame, ParCorr()).run_pcmciplus(tau_max=1)["graph"] == "-->").any(axis=2).T


def lasso_var(case):
    """[target, source]: each node's cross-validated lasso on the row before."""
    values = np.nan_to_num(by_series(case))
    before, after = np.concatenate(values[:, :-1]), np.concatenate(values[:, 1:])
    return np.array([LassoCV().fit(before, column).coef_ != 0 for column in after.T])


if __name__ == "__main__":
    remote.serve(partial_correlation, graphical_lasso, pcmci, pcmci_arrows, lasso_var)
