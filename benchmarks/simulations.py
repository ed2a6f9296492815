"""Random networks, and readings from the tests' slow reference."""

import runpy
from pathlib import Path

import numpy as np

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
