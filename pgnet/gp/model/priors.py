"""Every default prior of a `GPNetwork`. All engines read them from here.

Time counts median gaps, and readings count their node's standard deviations from its average, so
no prior depends on the table's units.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from pgnet.arrays import Floats


class Pooled(NamedTuple):
    """Each node's value is `centre`, plus a normal part that all share, plus one of its own."""

    centre: float
    shared: float  # the standard deviations of the two parts
    own: float


# Of the mean and the start's level themselves, and of the logarithms of the others. The one for
# `scale` is on the standard deviation that a node's own driving noise would give its readings.
_UNDIRECTED = {
    "rate": Pooled(0.0, 1.5, 0.5),
    "decay": Pooled(np.log(0.5), 1.5, 0.4),
    "scale": Pooled(0.0, 0.7, 0.4),
    "noise": Pooled(np.log(0.3), 1.0, 0.5),
    "mean": Pooled(0.0, 0.0, 2.0),
    "start_level": Pooled(0.0, 0.0, 3.0),
    "start_spread": Pooled(0.0, 1.0, 0.3),
}
# Arrows are told from shocks by their lag. So the decay, and not the driving noise, is expected to
# be a node's slow part, and its parents to supply some of its variance.
_DIRECTED = _UNDIRECTED | {
    "rate": Pooled(0.7, 1.5, 0.5),
    "decay": Pooled(-0.7, 1.0, 0.5),
    "scale": Pooled(-0.4, 0.7, 0.5),
    "noise": Pooled(-1.2, 1.0, 0.4),
}

# The levels of series and of normalised rows get a nearly flat prior, this many deviations wide.
# One that shrank offsets would need their correlation across nodes, or that would return as edges.
FLAT = 10.0

LONGEST_DELAY = 0.5  # beyond it, x - delay dx/dt is no longer close to x(t - delay)
DELAY = Pooled(-2.6, 0.0, 2.3)  # the logit of the delay's share of that; mostly there is none

# Shocks are common factors in the driving noise. A loading, relative to the node's own driving
# noise, is the factor's size times Student's t, whose tails let a factor hit only a few nodes.
MOST_FACTORS = 8
FACTOR_SIZE = Pooled(-1.0, 0.0, 1.3)  # its logarithm
LOADING_TAILS = 3.0  # degrees of freedom

# A hidden driver has unit variance, and adds to each node's readings by a loading.
DRIVER_LOADING = Pooled(0.0, 0.0, 0.6)
DRIVER_DECAY = Pooled(0.0, 0.0, 2.0)  # logarithms, so wide that a driver may be slow or white
DRIVER_RATE = Pooled(1.5, 0.0, 1.5)

EFFECT_UNIT = 6.0  # the lasting change from an input's largest value, at a coordinate of 1


def on_nodes(directed: bool) -> dict[str, Pooled]:
    """The priors on the nodes' parameters, by name."""
    return _DIRECTED if directed else _UNDIRECTED


def dense_width(pairs: int, nodes: int, directed: bool) -> float:
    """The standard deviation of a link's normal prior, where all candidate links are present.

    It narrows as nodes gain neighbours, because large dense networks with strong edges are all
    unstable.
    """
    degree = pairs * (1 if directed else 2) / nodes
    return float(min(0.5, 0.7 / np.sqrt(max(degree, 1.0))))


def _normal_grid(mean: float, deviation: float, count: int) -> list[tuple[float, float]]:
    """Log weights and values that stand for a normal law, out to 2.5 standard deviations."""
    return [(-z * z / 2, mean + deviation * z) for z in np.linspace(-2.5, 2.5, count)]


def _slab(log_weight: float, size: float, width: float, positive: float = 0.5) -> list[float]:
    """A slab: normal by `width` around +size with the chance `positive`, or else around -size."""
    return [log_weight, size, width, np.log(positive), np.log(1 - positive)]


def normal_slab(width: float) -> Floats:
    """The one slab of a graph that is given."""
    return np.array([_slab(0.0, 0.0, width)])


def edge_slabs(directed: bool) -> Floats:
    """The laws of an edge's strength or of an arrow's gain, of which all edges share one.

    Were they always centred on 0, a network of clear edges would be thought to have many weak ones
    too, and pairs without an edge would get too high a probability.
    """
    if not directed:
        signs = {0.03: 0.1, 0.5: 0.7, 0.97: 0.2}  # a share of positive edges, and its weight
        return np.array([
            _slab(np.log(weight), size, size * relative_width, positive)
            for size in np.geomspace(0.15, 0.45, 5)
            for relative_width in (0.5, 0.25)  # so it is learned whether weak edges are common
            for positive, weight in signs.items()
        ])  # fmt: skip
    slabs = []
    for size_weight, log_size in _normal_grid(-0.5, 0.3, 11):  # the root mean square gain
        for weight, logit in _normal_grid(0.5, 1.5, 7):  # how far gains keep from 0
            size, share = np.exp(log_size), 0.95 * special.expit(logit)
            slabs.append(_slab(size_weight + weight, size * share, size * np.sqrt(1 - share**2)))
    return np.array(slabs)


def effect_slabs() -> Floats:
    """The laws of an input's effect, of which all effects share one."""
    sizes = _normal_grid(0.3, 0.7, 11)
    return np.array([_slab(weight, 0.0, np.exp(size) / EFFECT_UNIT) for weight, size in sizes])


def edge_shares(directed: bool, sources: int) -> Floats:
    """Rows of a log weight, a and b, where the share of pairs that are edges is Beta(a, b).

    In a directed network each source has its own share of targets, so that hubs are learned.
    """
    if not directed:
        return np.array([[0.0, 0.5, 4.0]])
    return np.array([
        [evenness_weight + weight, np.exp(evenness), np.exp(evenness - parents) * (sources + 1)]
        for evenness_weight, evenness in _normal_grid(0.0, 1.0, 9)
        for weight, parents in _normal_grid(0.0, 0.7, 11)  # the log of a node's usual number
    ])  # fmt: skip


def effect_shares() -> Floats:
    """A log weight, a and b, where each input's share of targets is Beta(a, b)."""
    return np.array([[0.0, 1.0, 3.0]])
