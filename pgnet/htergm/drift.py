"""Notice nodes whose rates change over time. Edges would otherwise explain a shared change."""

import numpy as np
from scipy import special

from pgnet.arrays import Ints
from pgnet.htergm.panel import Panel

_MOST_BLOCKS, _LEAST_SAMPLES, _LEVEL = (3, 8, 24), 8, 0.003


def blocks(panel: Panel, most: int) -> Ints:
    """(T,) each epoch's block: up to `most` of them, with about equal numbers of samples."""
    samples = len(panel.member)
    count = min(most, samples // _LEAST_SAMPLES)
    places = panel.starts[:-1].clip(max=samples - 1) * count // samples
    return np.unique(places, return_inverse=True)[1]


def rates_drift(panel: Panel) -> bool:
    """Whether the nodes' means differ between blocks, by chi-squared tests on three time scales."""
    spins, chances = panel.spins.astype(float), []
    for most in _MOST_BLOCKS:
        firsts = np.flatnonzero(np.diff(blocks(panel, most)[panel.member], prepend=-1))
        sums, counts = np.add.reduceat(spins, firsts), np.add.reduceat(abs(spins), firsts)
        mean, freedom = sums.sum(axis=0) / counts.sum(axis=0), (counts > 0).sum(axis=0) - 1
        scores = ((sums - counts * mean) ** 2 / np.maximum(counts, 1)).sum(axis=0) / (1 - mean**2)
        if freedom.any():
            # A few nodes that drift far, or many that drift a little.
            chances.append(special.chdtrc(freedom, scores)[freedom > 0].min() * len(mean))
            chances.append(special.chdtrc(freedom.sum(), scores.sum()))
    return min(chances, default=1.0) < _LEVEL


def bias_blocks(panel: Panel) -> Ints:
    """(T,) the blocks over which a refit takes each bias as constant."""
    return blocks(panel, _MOST_BLOCKS[-1] if rates_drift(panel) else 1)
