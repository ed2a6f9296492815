"""The slow reference: the joint Gaussian of all readings, from SciPy's expm and Lyapunov solver.

It shares no code with pgnet, and its state is ordered by node, not by block.
"""

import numpy as np
from scipy import linalg, special, stats


def inverse_mass(coupling, delay, order):
    """What solves dx/dt + delay C dx/dt = ... for dx/dt, on the whole state."""
    on_x = np.diag(np.eye(order)[0])
    return np.linalg.inv(np.eye(len(coupling) * order) + np.kron(delay * coupling, on_x))


def system(coupling, decay, rate, order, shocks=None, delay=0.0):
    """The drift and the stationary covariance of (x_1, u_1, u_1', ..., x_2, ...)."""
    nodes = len(coupling)
    rate = np.broadcast_to(rate, nodes)
    first, last = np.eye(order)[0], np.eye(order)[-1]
    stiffness = np.diag(np.broadcast_to(decay, nodes)) - coupling
    drift = (
        np.kron(-stiffness, np.outer(first, first))
        + np.kron(np.diag(-rate), np.diag(1 - first))
        + np.kron(np.eye(nodes), np.eye(order, k=1))
    )
    density = 2 * np.sqrt(np.pi) * rate ** (2 * order - 1)
    density = density * special.gamma(order) / special.gamma(order - 0.5)
    driving = np.sqrt(np.outer(density, density)) * (np.eye(nodes) if shocks is None else shocks)
    solved = inverse_mass(coupling, delay, order)
    drift, driving = solved @ drift, solved @ np.kron(driving, np.outer(last, last)) @ solved.T
    return drift, linalg.solve_continuous_lyapunov(drift, -driving)


def driver_covariance(times, order, drivers=None, driver_decay=(), driver_rate=(), **_):
    """(N P, N P) what hidden drivers add to the covariance of the readings, or 0 without any."""
    lags, index = np.unique(np.abs(np.subtract.outer(*[np.array(times)] * 2)), return_inverse=True)
    total = 0.0
    for number, (decay, rate) in enumerate(zip(driver_decay, driver_rate, strict=True)):
        drift, stationary = system(np.zeros((1, 1)), decay, rate, order)
        lagged = (linalg.expm(lags[:, None, None] * drift) @ stationary)[index, 0, 0]
        total += np.kron(lagged / stationary[0, 0], np.outer(*[drivers[:, number]] * 2))
    return total


def joint(times, coupling, *, order, decay, rate, mean, scale, noise, **extra):
    """Mean (N P,) and covariance (N P, N P) of one series' readings, row after row."""
    nodes, count = len(coupling), len(times)
    shocks, delay = extra.get("shocks"), extra.get("delay", 0.0)
    drift, stationary = system(coupling, decay, rate, order, shocks, delay)
    scale, noise = np.broadcast_to(scale, nodes), np.broadcast_to(noise, nodes)
    emit = np.kron(np.diag(scale), np.eye(order)[:1])
    start, start_mean = stationary.copy(), np.zeros(nodes * order)
    start_mean[::order] = extra.get("start_mean", 0.0)
    if "start_cov" in extra:
        start[::order] = start[:, ::order] = 0
        start[::order, ::order] = extra["start_cov"]
    since = [emit @ linalg.expm(drift * (time - min(times))) for time in times]
    row_noise = np.broadcast_to(extra.get("row_noise", 0.0), nodes)
    errors = np.diag(noise**2) + np.outer(row_noise, row_noise)
    covariance = np.empty((count, nodes, count, nodes))
    for i in range(count):
        for j in range(count):
            if times[i] >= times[j]:
                block = emit @ linalg.expm(drift * (times[i] - times[j])) @ stationary @ emit.T
                block += since[i] @ (start - stationary) @ since[j].T
                block += np.diag(np.broadcast_to(extra.get("offset", 0.0), nodes) ** 2)
                covariance[i, :, j], covariance[j, :, i] = block, block.T
    covariance = covariance.reshape(count * nodes, -1) + np.kron(np.eye(count), errors)
    covariance += driver_covariance(times, order, **extra)
    return np.concatenate([mean + part @ start_mean for part in since]), covariance


def loglik(times, values, coupling, series=None, **parameters):
    """The log density of `values` (N, P), with NaN for missing cells."""
    series = np.zeros(len(times), int) if series is None else series
    total = 0.0
    for number, label in enumerate(np.unique(series)):
        own = dict(parameters)
        if "start_mean" in own:
            own["start_mean"] = own["start_mean"][number % len(own["start_mean"])]
        mean, covariance = joint(times[series == label], coupling, **own)
        flat = values[series == label].ravel()
        seen = ~np.isnan(flat)
        if seen.any():
            factor = linalg.cholesky(covariance[np.ix_(seen, seen)], lower=True)
            white = linalg.solve_triangular(factor, (flat - mean)[seen], lower=True)
            total += stats.norm.logpdf(white).sum() - np.log(np.diag(factor)).sum()
    return total


def root(covariance):
    """The symmetric root. Any other would turn with the eigenvectors, which vary by processor."""
    variances, axes = np.linalg.eigh(covariance)
    return axes * np.sqrt(variances.clip(0)) @ axes.T


def simulate(rng, times, coupling, *, order=2, decay=1.0, rate=1.0, scale=1.0, noise=0.2):
    """Readings (N, P) of one series with mean zero, by exact steps of the state."""
    drift, stationary = system(coupling, decay, rate, order)
    steps, path = {}, [root(stationary) @ rng.standard_normal(len(drift))]
    for gap in np.diff(times):
        if gap not in steps:
            step = linalg.expm(drift * gap)
            steps[gap] = step, root(stationary - step @ stationary @ step.T)
        path.append(steps[gap][0] @ path[-1] + steps[gap][1] @ rng.standard_normal(len(drift)))
    clean = np.array(path)[:, ::order] * scale
    return clean + noise * rng.standard_normal(clean.shape)


def slope(function, step=1e-4):
    """The derivative at 0, by a central difference of fourth order."""
    near, far = (function(size) - function(-size) for size in (step, 2 * step))
    return (8 * near - far) / (12 * step)
