"""Exact edge probabilities, from the marginal likelihood of every graph by importance sampling.

It shares no code with pgnet. The model is of order 2 on an even grid, with decay 1, mean 0, a
known rate, and one unknown scale and noise, under the priors that docs/model.md states.
"""

import itertools

import numpy as np
from scipy import special, stats

RATE = 2.7
OPTIONS = {
    "rate": RATE,
    "decay": 1.0,
    "mean": 0.0,
    "scale": "shared",
    "noise": "shared",
    "drift": 0,
}


def loglik(values, gap, strength, scale, noise):
    """For a batch of strengths (n, P, P): each of their eigenvectors is one Gaussian process."""
    eigenvalues, vectors = np.linalg.eigh(strength)
    k, lags = (1 - eigenvalues)[..., None], gap * np.arange(len(values))
    shape = (RATE * np.exp(-k * lags) - k * np.exp(-RATE * lags)) / (k * (RATE**2 - k**2))
    lagged = 2 * RATE**2 * shape * scale[:, None, None] ** 2
    lagged[..., 0] += noise[:, None] ** 2
    # Durbin and Levinson's recursion predicts each reading from all before it.
    modes, total, variance = (values @ vectors).mT, 0.0, lagged[..., 0]
    weights = np.zeros((*variance.shape, 0))
    for row in range(len(values)):
        if row:
            turn = (lagged[..., row] - (weights * lagged[..., 1:row]).sum(-1)) / variance
            weights = np.concatenate(
                [turn[..., None], weights - turn[..., None] * weights[..., ::-1]], -1
            )
            variance = variance * (1 - turn**2)
        error = modes[..., row] - (weights * modes[..., :row]).sum(-1)
        total = total - 0.5 * (error**2 / variance + np.log(2 * np.pi * variance))
    return total.sum(-1)


def log_slabs(strengths):
    """The log density of the strengths (n, edges) of a graph's edges."""
    parts = []
    for size, parts_of in itertools.product(np.geomspace(0.15, 0.45, 5), (2, 4)):
        above, below = (stats.norm.pdf(strengths, sign * size, size / parts_of) for sign in (1, -1))
        for share, weight in ((0.03, 0.1), (0.5, 0.7), (0.97, 0.2)):
            each = np.log(share * above + (1 - share) * below + 1e-300)
            parts.append(np.log(weight / 10) + each.sum(axis=1))
    return special.logsumexp(parts, axis=0)


def log_marginal(rng, values, gap, ends, draws):
    """The integral of likelihood times prior, over the stable strengths of one graph."""
    log_spread, count = np.log(values.std(axis=0)).mean(), len(ends)
    centre = log_spread + np.log([(2 * RATE**2 / (1 + RATE)) ** -0.5, 0.3])
    widths = np.hypot([0.7, 1.0], [0.4, 0.5])
    mean, covariance = np.append(np.zeros(count), centre), np.diag([0.05] * count + [0.1, 0.5])
    for size in [draws // 4] * 6 + [draws]:
        proposal = stats.multivariate_t(mean, covariance, df=5, seed=rng)
        points = proposal.rvs(size)
        strength = np.zeros((size, values.shape[1], values.shape[1]))
        strength[:, ends[:, 0], ends[:, 1]] = strength[:, ends[:, 1], ends[:, 0]] = points[
            :, :count
        ]
        kept = (np.linalg.eigvalsh(strength)[:, -1] < 1) & (
            abs(points[:, count:] - centre) < 7
        ).all(1)
        points = points[kept]
        logs = loglik(values, gap, strength[kept], *np.exp(points[:, count:].T))
        logs += log_slabs(points[:, :count]) - proposal.logpdf(points)
        logs += stats.norm.logpdf(points[:, count:], centre, widths).sum(axis=1)
        weights = special.softmax(logs)
        mean, covariance = (
            weights @ points,
            0.6 * np.cov(points.T, aweights=weights) + 0.3 * covariance,
        )
    return special.logsumexp(logs) - np.log(draws)


def probabilities(values, gap, draws, believed=None):
    """For each pair in column order. `believed` gives prior probabilities by a pair's place."""
    rng, believed = np.random.default_rng(0), believed or {}
    pairs = np.array(list(itertools.combinations(range(values.shape[1]), 2)))
    graphs, logs = np.array(list(itertools.product([False, True], repeat=len(pairs)))), []
    for graph in graphs:
        others = np.delete(graph, list(believed))
        prior = special.betaln(0.5 + others.sum(), 4 + (~others).sum())
        prior += sum(np.log(p if graph[at] else 1 - p) for at, p in believed.items())
        logs.append(prior + log_marginal(rng, values, gap, pairs[graph], draws))
    return special.softmax(logs) @ graphs
