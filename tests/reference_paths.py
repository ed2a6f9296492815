"""The posterior of the arrows between two nodes in continuous time, by importance sampling.

Parameters are drawn from the priors in docs/model.md, with shocks and a delay. A Kalman filter sums
out the paths, the levels and the mean start. The readings are standardised, with gaps of 1.
"""

import numpy as np
from scipy import linalg, special


def probabilities(values, order, count, seed=0):
    """Of 0 -> 1 and of 1 -> 0, for one series (N, 2), and the effective number of draws."""
    rng = np.random.default_rng(seed)
    priors = np.array(
        [(-0.7, 1, 0.5), (0.7, 1.5, 0.5), (-0.4, 0.7, 0.5), (-1.2, 1, 0.4), (0, 1, 0.3)]
    )
    centres = rng.normal(priors[:, 0], priors[:, 1], (count, 1, 5))
    decay, rate, drive, noise, start = np.exp(
        rng.normal(centres, priors[:, 2], (count, 2, 5))
    ).transpose(2, 0, 1)
    on = rng.random((count, 2)) < 1 / (1 + 3 / rng.lognormal(0, 0.7, (count, 1)))  # by target
    size, share = (
        rng.lognormal(-0.5, 0.3, (count, 1)),
        0.95 * special.expit(rng.normal(0.5, 1.5, (count, 1))),
    )
    gain = rng.normal(share * rng.choice([-1, 1], (count, 2)), np.sqrt(1 - share**2))
    weight = on * decay * size * gain
    delay = 0.5 * special.expit(rng.normal(-2.6, 2.3, count))
    loadings = rng.lognormal(-1, 1.3, (count, 1)) * rng.standard_t(3, (count, 2))

    size, x = 2 * order, np.arange(2)
    drift, driving = np.zeros((2, count, size, size))
    mass = np.tile(np.eye(size), (count, 1, 1))
    drift[:, x, x], drift[:, x, 1 - x], mass[:, x, 1 - x] = -decay, weight, delay[:, None] * weight
    root = np.sqrt(2 * decay) * drive
    if order == 2:
        drift[:, x, x + 2], drift[:, x + 2, x + 2] = 1, -rate
        root = root * np.sqrt(1 + decay / rate) * rate
    shocks = np.eye(2) + loadings[:, :, None] * loadings[:, None]
    driving[:, -2:, -2:] = root[:, :, None] * shocks * root[:, None]
    solved = np.linalg.inv(mass)
    drift, driving = solved @ drift, solved @ driving @ solved.mT
    stable = np.linalg.eigvals(drift).real.max(axis=1) < 0
    drift, driving, noise, start, on = (a[stable] for a in (drift, driving, noise, start, on))
    count = len(on)
    unit = np.eye(size)
    lyapunov = np.einsum("nab,cd->nacbd", drift, unit) + np.einsum("ab,ncd->nacbd", unit, drift)
    flat = np.linalg.solve(lyapunov.reshape(count, size**2, -1), -driving.reshape(count, -1, 1))
    stationary = flat.reshape(drift.shape)

    whole, added, covariance = np.zeros((3, count, size + 2, size + 2))
    whole[:, :size, :size], whole[:, :2, size:] = drift, -drift[:, :2, :2]  # x includes its level
    step = linalg.expm(whole)
    added[:, :size, :size] = (
        stationary - step[:, :size, :size] @ stationary @ step[:, :size, :size].mT
    )
    covariance[:, 2:size, 2:size] = stationary[:, 2:, 2:]
    covariance[:, x, x], covariance[:, size + x, size + x] = 9 + start**2, 4
    mean, loglik = np.zeros((count, size + 2)), 0.0
    for row in (values - values.mean(axis=0)) / values.std(axis=0):
        for node, reading in enumerate(row):
            error, link = reading - mean[:, node], covariance[:, node].copy()
            variance = link[:, node] + noise[:, node] ** 2
            loglik = loglik - (error**2 / variance + np.log(variance)) / 2
            mean = mean + link * (error / variance)[:, None]
            covariance -= link[:, :, None] * (link / variance[:, None])[:, None]
        mean, covariance = (step @ mean[..., None])[..., 0], step @ covariance @ step.mT + added
    shares = special.softmax(np.nan_to_num(loglik, nan=-np.inf))
    return (shares @ on)[::-1], 1 / (shares**2).sum()
