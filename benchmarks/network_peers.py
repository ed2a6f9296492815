"""Other ways to select edges. Runs in the peers' environment, and imports nothing of pgnet.

Each gives a mask, and takes the rows as evenly spaced. Partial correlation and the two graphical
lassos centre each series, and fill a missing cell with its mean.
"""

import numpy as np
import remote
from scipy import stats
from sklearn.covariance import GraphicalLassoCV
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GridSearchCV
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


def latent_graphical_lasso(case):
    """The sparse part of REGAIN's sparse minus low-rank precision, cross-validated on its score.

    GGLasso is not used because its eBIC scores the sparse part alone, and so favours no low rank.
    """
    from regain.covariance import LatentGraphicalLasso

    penalties = {"alpha": np.logspace(0, -2.5, 8), "tau": np.logspace(1, -2, 8)}
    search = GridSearchCV(LatentGraphicalLasso(), penalties).fit(filled(case))
    return search.best_estimator_.precision_ != 0


def poisson_lognormal(case):
    """pyPLNmodels' sparse network for counts, with a level for each series. BIC sets the penalty.

    The offsets are the logs of the rows' totals. Rows with a missing cell or no counts are dropped.
    The library's BIC includes the penalty term, and so favours small penalties and dense networks.
    """
    from pyPLNmodels import PlnNetworkCollection

    counts, series = case["values"].astype(float), int(case.get("series", 1))
    members = np.arange(series).repeat(len(counts) // series)
    rows = counts.sum(axis=1) > 0  # false for NaN too
    nodes = counts[rows].any(axis=0)  # the library would drop an empty column, and shift the rest
    levels = (members[rows, None] == np.unique(members[rows])).astype(float)
    models = PlnNetworkCollection(
        counts[np.ix_(rows, nodes)], exog=levels, add_const=False, compute_offsets_method="logsum"
    )
    mask = np.zeros((len(nodes), len(nodes)), bool)
    mask[np.ix_(nodes, nodes)] = models.fit().best_model("BIC").precision.numpy() != 0
    return mask | mask.T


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
    remote.serve(
        partial_correlation,
        graphical_lasso,
        latent_graphical_lasso,
        poisson_lognormal,
        pcmci,
        pcmci_arrows,
        lasso_var,
    )
