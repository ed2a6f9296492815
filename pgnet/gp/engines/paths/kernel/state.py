"""The model on a grid of G times, and the state of one chain.

Readings are standardised, and time counts median gaps. Over the step of length h that ends at
point g, node i obeys the trapezoid rule

    (x[g] - x[g-1]) / h + decay (x[g] + x[g-1]) / 2 = design[g] . weights[i] + driving noise

The design's columns are the sources' paths in the middle of the step, less a `delay`, then the
inputs, hidden shocks, and 1.
"""

import math
from typing import NamedTuple

from pgnet.jit import Flags, Floats, Ints, hot

# The logs of a node's parameters. DRIVE is the spread that its own driving noise would give it.
DECAY, RATE, DRIVE, NOISE, START = range(5)
# Each is normal around a centre that all nodes share: its mean and deviation, then the node's.
PRIORS = ((-0.7, 1.0, 0.5), (0.7, 1.5, 0.5), (-0.4, 0.7, 0.5), (-1.2, 1.0, 0.4), (0.0, 1.0, 0.3))
# The logs of the size of an edge's gain and of an input's, and of the two parameters of the beta
# law of a source's share of targets; the logit of how far edges keep from zero; then their priors.
EDGE_SIZE, INPUT_SIZE, DEGREE, EVENNESS, CLEARANCE = range(5)
SHARED_PRIORS = ((-0.5, 0.3), (0.3, 0.7), (0.0, 0.7), (0.0, 1.0), (0.5, 1.5))
FASTEST = 1.5  # the most decay in a usual step; at 2 the rule would start to ring
_CLEAREST = 0.95
LEVEL_SD = 3.0  # of a node's level, of each series' offset, and of the mean start


class Grid(NamedTuple):
    """The data, with the series one after another."""

    step: Floats  # (G,) h, and 0 at the first point of a series
    points: Ints  # (N,) each row's
    counts: Floats  # (P, G) the readings at each point
    sums: Floats  # (P, G)
    squares: Floats  # (P, G)
    clamp: Floats  # (P, G) where a knock-out holds a node, and otherwise NaN
    gain: Floats  # (P, G) the share of a node's effects that inhibitors leave
    sources: Ints  # (R,) the nodes that may have targets
    inputs: int
    shocks: int
    belief: Floats  # (P, R + inputs) prior probabilities, and NaN where they are learned
    smooth: bool  # whether the driving noise has a memory, as at order 2
    offsets: bool
    delayed: bool  # whether the delay is learned
    usual_step: float
    steps: float  # as many usual ones as would close as many loops
    reach: Floats  # (P,) the mean of `gain`, counting a knock-out as 0
    regimes: Floats  # (n, R) the sources' distinct gains, counted likewise


class State(NamedTuple):
    """One chain."""

    paths: Floats  # (P, G)
    design: Floats  # (G, columns)
    weights: Floats  # (P, columns)
    active: Flags  # (P, columns)
    errors: Floats  # (P, G) the driving noise of each step
    whitening: Floats  # (P, 2, G) times a step's error, less times the last one's, is standard
    own: Floats  # (P, 5) logs
    centres: Floats  # (5,)
    start: Floats  # (P,) the mean of a series' first point
    offset: Floats  # (P, G) each series' own level in the readings
    shared: Floats  # (5,)
    loading: Floats  # (P + 1, shocks) the prior variance of each shock's effects; last, their scale
    delay: Floats  # (1,) with which all sources act, in steps


@hot
def slab(shared: Floats, edge: bool) -> tuple[float, float]:
    """m and s, where the gain of an edge or of an input is normal around m or -m, by s.

    Were m always 0, a network of clear edges would be thought to have many weak ones too, and
    pairs without an edge would get too high a probability.
    """
    size = math.exp(shared[EDGE_SIZE if edge else INPUT_SIZE])
    share = _CLEAREST * edge / (1 + math.exp(-shared[CLEARANCE]))
    return size * share, size * math.sqrt(1 - share**2)
