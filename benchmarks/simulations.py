"""Random networks, and readings from the tests' slow reference."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd

simulate = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "reference.py"))["simulate"]


def random_coupling(rng, nodes, degree=2.0, directed=False):
    """Strengths of 0.2 to 0.45 with either sign, shrunk if need be to stay clear of instability."""
    shape = (nodes, nodes)
    coupling = rng.uniform(0.2, 0.45, shape) * rng.choice([-1, 1], shape)
    coupling *= (rng.random(shape) < degree / (nodes - 1)) & ~np.eye(nodes, dtype=bool)
    if not directed:
        coupling = np.triu(coupling) + np.triu(coupling).T
    return coupling / max(1.0, np.linalg.eigvals(coupling).real.max() / 0.9)


def average_precision(score, true):
    """The mean, over the true edges, of the precision down to each in the ranking."""
    ranked = true[np.argsort(-np.asarray(score), kind="stable")]
    return (ranked.cumsum() / np.arange(1, len(ranked) + 1))[ranked].mean()


def random_table(
    rng, nodes, rows, degree=2.0, gap=0.7, noise=0.3, uneven=False, missing=0.0, series=1, order=2
):
    """A table and its true strengths. Each node has its own decay, scale and noise.

    `noise` is the average ratio to scale. The table's `who` names the series.
    """
    strength, decay = random_coupling(rng, nodes, degree), rng.uniform(0.7, 1.4, nodes)
    scale = rng.lognormal(size=nodes)
    truth = {"order": order, "decay": decay, "rate": 1.5, "scale": scale}
    truth["noise"] = scale * noise * rng.uniform(0.5, 1.5, nodes)
    times = rng.exponential(gap, rows).cumsum() if uneven else gap * np.arange(rows)
    coupling = strength * np.sqrt(np.outer(decay, decay))
    values = np.concatenate([simulate(rng, times, coupling, **truth) for _ in range(series)])
    frame = pd.DataFrame(np.where(rng.random(values.shape) < missing, np.nan, values))
    return frame.assign(time=np.tile(times, series), who=np.repeat(range(series), rows)), strength


def tally(pairs, strength):
    """Counts of false, missed and true edges, for pairs of a `random_table`'s column names."""
    found = sum(strength[int(source), int(target)] != 0 for source, target in pairs)
    true = np.count_nonzero(strength) // 2
    return len(pairs) - found, true - found, true
