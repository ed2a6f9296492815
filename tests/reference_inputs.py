"""The slow reference under inputs: the joint Gaussian, built from the equations gap by gap.

A knocked-out node is set to its level and stops moving. Nothing here needs a resting point, or the
stationary covariance of a perturbed system.
"""

import numpy as np
import reference
from scipy import linalg, stats


def joint(times, inputs, gain, held, *, order, coupling, decay, rate, mean, scale, noise, **extra):
    """Mean (N P,) and covariance of one series' readings. Each row's inputs hold until the next."""
    nodes, size = len(coupling), len(coupling) * order
    resting, covariance = reference.system(coupling, decay, rate, order, extra.get("shocks"))
    driving, x = -resting @ covariance - covariance @ resting.T, np.arange(0, size, order)
    delay = extra.get("delay", 0.0)
    covariance = reference.system(coupling, decay, rate, order, extra.get("shocks"), delay)[1]
    if "start_cov" in extra:
        covariance[x] = covariance[:, x] = 0
        covariance[np.ix_(x, x)] = extra["start_cov"]
    means, cross = [np.zeros(size)], [[covariance]]
    means[0][x] = extra.get("start_mean", 0.0)
    for row, gap in enumerate(np.diff(times)):
        out = ~np.isnan(held[row]) & (gap > 0)
        free = ~np.isin(range(size), x[out])
        drift = np.zeros((size + 1, size + 1))
        drift[:size, :size] = resting
        drift[np.ix_(x, x)] = coupling * gain[row] - np.diag(decay)
        drift[x, size] = extra["effects"] @ inputs[row] if "effects" in extra else 0.0
        drift[x[out]] = 0.0
        solved = reference.inverse_mass(coupling * gain[row] * ~out[:, None], delay, order)
        drift[:size] = solved @ drift[:size]
        white = solved @ (driving * np.outer(free, free)) @ solved.T
        step, inner = linalg.expm(gap * drift)[:size], drift[:size, :size]
        blocks = [[-inner, white], [0 * inner, inner.T]]
        added = step[:, :size] @ linalg.expm(gap * np.block(blocks))[:size, size:]
        before, move = np.append(means[-1], 1.0), step[:, :size] * free
        before[x[out]] = ((held[row] - mean) / scale)[out]
        means.append(step @ before)
        cross.append([move @ part for part in cross[-1]] + [move @ cross[-1][-1] @ move.T + added])
    rows = range(len(times))
    whole = np.block([[cross[i][j] if j <= i else cross[j][i].T for j in rows] for i in rows])
    emit = np.kron(np.eye(len(times)), np.kron(np.diag(scale), np.eye(order)[:1]))
    offsets = np.diag(np.broadcast_to(extra.get("offset", 0.0), nodes) ** 2)
    errors = np.kron(np.eye(len(times)), np.diag(np.broadcast_to(noise, nodes) ** 2))
    levels = np.kron(np.ones((len(times),) * 2), offsets)
    centre = np.tile(mean * np.ones(nodes), len(times)) + emit @ np.concatenate(means)
    hidden = reference.driver_covariance(times, order, **extra)
    return centre, emit @ whole @ emit.T + levels + errors + hidden


def loglik(times, values, series, inputs, gain, held, **parameters):
    """The log density of `values` (N, P), with NaN for missing cells."""
    total = 0.0
    for number, label in enumerate(np.unique(series)):
        rows, own = series == label, dict(parameters)
        if "start_mean" in own:
            own["start_mean"] = own["start_mean"][number % len(own["start_mean"])]
        mean, covariance = joint(times[rows], inputs[rows], gain[rows], held[rows], **own)
        flat = values[rows].ravel()
        if (seen := ~np.isnan(flat)).any():
            law = stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)])
            total += law.logpdf(flat[seen])
    return total
