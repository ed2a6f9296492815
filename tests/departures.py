"""Tables from known networks, with the traits of real data added. Tests and benchmarks share them.

Each kind takes a generator, readings (N, P) of unit spread, their times in median gaps, and a
strength for which 1 is plain to the eye. It returns other readings.
"""

import numpy as np
import pandas as pd
import reference
from scipy import signal, special


def wander(rng, times, memory):
    """(N,) an Ornstein-Uhlenbeck path of unit variance."""
    path = rng.standard_normal(len(times))
    for row, kept in enumerate(np.exp(-abs(np.diff(times)) / memory), 1):
        path[row] = kept * path[row - 1] + np.sqrt(1 - kept**2) * path[row]
    return path


def loadings(rng, values):
    signs = rng.choice([-1, 1], values.shape[1]) if rng.random() < 0.5 else 1
    return signs * rng.uniform(0.4, 1.2, values.shape[1])


def slow_driver(rng, values, times, strength):
    path = wander(rng, times, rng.uniform(2, 10))
    return values + strength * np.outer(path, loadings(rng, values))


def shared_error(rng, values, times, strength):
    return values + 0.8 * strength * np.outer(
        rng.standard_normal(len(times)), loadings(rng, values)
    )


def slow_noise(rng, values, times, strength):
    noise = [wander(rng, times, rng.uniform(1.5, 3)) for _ in values.T]
    return values + 0.8 * strength * np.transpose(noise)


def cycle(rng, values, times, strength):
    angles = 2 * np.pi * times[:, None] / rng.uniform(6, 30) + rng.normal(0, 0.7, values.shape[1])
    wave = np.sin(angles) + rng.choice([0, 0.4]) * np.cos(2 * angles)
    return values + 1.2 * strength * wave * loadings(rng, values)


def spoilt_rows(rng, values, times, strength):
    rows = rng.random((len(times), 1)) < 0.03
    errors = rng.standard_normal(values.shape if rng.random() < 0.5 else rows.shape)
    return values + 5 * strength * rows * errors


def typing_slips(rng, values, times, strength):
    return (values + 6) * np.where(rng.random(values.shape) < 0.01 * strength, 10, 1)


def heavy_tails(rng, values, times, strength):
    return values + 0.25 * strength * rng.standard_t(2, values.shape)


def log_normal(rng, values, times, strength):
    return np.exp(strength * values + rng.normal(size=values.shape[1]))


def saturating(rng, values, times, strength):
    return 100 * special.expit(1.5 * strength * values + rng.normal(size=values.shape[1]))


def counts(rng, values, times, strength):
    depth = 0.6 * strength * rng.standard_normal((len(times), 1))
    means = np.exp(0.7 * values + rng.uniform(1.5, 6, values.shape[1]) + depth)
    return rng.negative_binomial(30, 30 / (30 + means)).astype(float)


def ratings(rng, values, times, strength):
    floors = strength * rng.uniform(-1, 0.7, values.shape[1])
    return 1.0 + ((values - floors)[..., None] > [0, 0.6, 1.2, 1.8]).sum(axis=-1)


def yes_or_no(rng, values, times, strength):
    return 1.0 * (values > 0.5 * strength * rng.normal(size=values.shape[1]))


def joined_runs(rng, values, times, strength):
    run = np.searchsorted(np.sort(rng.uniform(0.15, 0.85, 2)) * len(times), np.arange(len(times)))
    return values + 1.3 * strength * rng.standard_normal((3, values.shape[1]))[run]


def band_passed(rng, values, times, strength):
    sections = signal.butter(2, [0.03, 0.3 / strength], "bandpass", output="sos")
    return signal.sosfiltfilt(sections, values, axis=0).round(4)


def spells(rng, values, times, strength):
    level = wander(rng, times, 25)
    return (
        values * np.exp(0.8 * strength * (level if rng.random() < 0.5 else np.sign(level)))[:, None]
    )


def unlike_people(rng, values, times, strength):
    person = (np.diff(times, prepend=np.inf) < 0).cumsum() - 1
    shape = person.max() + 1, values.shape[1]
    spreads = strength * (0.5 * rng.normal(size=(shape[0], 1)) + 0.3 * rng.normal(size=shape))
    return values * np.exp(spreads)[person] + rng.normal(size=shape)[person]


KINDS = {
    kind.__name__: kind
    for kind in (
        *(slow_driver, shared_error, cycle, spoilt_rows, typing_slips, heavy_tails, log_normal),
        *(saturating, counts, ratings, yes_or_no, joined_runs, band_passed, spells, unlike_people),
        slow_noise,
    )
}


def network(rng, nodes, directed):
    """(P, P) strengths [target, source], with about one edge for each node."""
    shape, size = (nodes, nodes), (0.5, 0.9) if directed else (0.25, 0.45)
    coupling = rng.uniform(*size, shape) * rng.choice([-1, 1], shape)
    coupling *= (rng.random(shape) < (1.2 if directed else 2.2) / (nodes - 1)) & ~np.eye(
        nodes, dtype=bool
    )
    if not directed:
        coupling = np.triu(coupling) + np.triu(coupling).T
    return coupling / max(
        1.0, np.linalg.eigvals(coupling).real.max() / (0.55 if directed else 0.85)
    )


def table(seed, kinds=(), directed=False, nodes=8, rows=300, strength=1.0, gap=0.6, uneven=False):
    """A table with the columns `time` and `series`, and its true edges (P, P) [target, source].

    The same `seed` gives the same network and readings under any `kinds`, which act in turn.
    """
    rng, series = np.random.default_rng([15, seed]), 6 if "unlike_people" in kinds else 1
    coupling, decay = network(rng, nodes, directed), rng.uniform(0.7, 1.4, nodes)
    steps = rng.exponential(1.0, rows // series).cumsum() if uneven else np.arange(rows // series)
    options = {"decay": decay, "rate": rng.uniform(1.5, 4), "noise": 0.0}
    weights = coupling * np.sqrt(np.outer(decay, decay))
    values = np.vstack(
        [reference.simulate(rng, gap * steps, weights, **options) for _ in range(series)]
    )
    values = values / values.std(axis=0) + rng.uniform(0.15, 0.35, nodes) * rng.normal(
        size=values.shape
    )
    times = np.tile(steps, series).astype(float)
    for kind in kinds:
        values = KINDS[kind](rng, values, times, strength)
    frame = pd.DataFrame(values).add_prefix("x")
    return frame.assign(time=times, series=np.arange(len(times)) // len(steps)), coupling != 0
