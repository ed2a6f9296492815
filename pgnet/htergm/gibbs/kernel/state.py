"""What a chain is given, and what it changes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgnet.arrays import Flags, Floats, Ints

# How a parameter is learned. SIGNS keeps the strengths' sizes.
FIXED, SHARED, EACH, VARYING, SIGNS = range(5)
# The places in `State.scalars`. A strength's log size is SIZE plus SPREAD times a Gumbel variable,
# and it is positive with probability SHARE. A bias that varies takes normal STEPs.
DENSITY, STABILITY, TRANSITIVITY, SIZE, SHARE, STEP = range(6)
TRANSITION = ("density", "stability", "transitivity")
SCALARS = (*TRANSITION, "typical_strength", "share_positive", "bias_step")
# The Gumbel law has room for a few strong edges, and none for many that are too weak to see.
SPREAD = 0.25
BIAS_SD, SIZE_PRIOR = 1.5, (-0.8, 0.3)  # normal priors: the deviation; the mean and deviation
SHARE_PRIOR = 3.0  # both parameters of a beta prior
STEP_PRIOR = (2.0, 0.5)  # the inverse gamma's shape and scale, for T times a step's variance
LARGEST_STRENGTH = 10.0
# Each pair is in two of the pseudo-likelihood's factors, so its square root counts it once.
POWER = 0.5
# The last axis of a tally: sums over sweeps of an edge, of its having just appeared, of its weight,
# and of the weight's square.
ON, APPEARED, WEIGHT, SQUARE = range(4)


class Given(NamedTuple):
    """N samples of P nodes in T epochs, and the model."""

    starts: Ints  # (T + 1,)
    missing: Flags  # (P, N)
    presence: Ints  # (P, 2) each node's first epoch, and the end of its epochs
    exact: bool  # whether the emission is the true one, or the pseudo-likelihood
    strength: int  # the form in which it is learned
    bias: int
    transition: Floats  # (3, 2) each normal prior's mean and deviation, which is 0 if it is fixed
    weight: float  # of the log-likelihood: under 1 where rows repeat each other


class Graphs(NamedTuple):
    """The graphs, and what their probability depends on. A pair counts while both are present."""

    edge: NDArray[np.int8]  # (T, P, P)
    masks: Ints  # (words, T, P) the same as bits, 64 to a word
    shared: NDArray[np.int32]  # (T, P, P) the number of shared neighbours
    wedges: Ints  # (T + 1,) its sum over the pairs of the epoch before
    pairs: Ints  # (T + 1, 3, P) by their last state (off, on, new) and by their shared neighbours
    edges: Ints  # (T + 1, 4) the edges by their last state, then the sum of their shared neighbours
    logp: Floats  # (T + 1,) of each graph, given the last


class State(NamedTuple):
    """One chain."""

    graphs: Graphs
    spins: Floats  # (P, N) with the missing ones filled in
    strength: Floats  # (P, P)
    bias: Floats  # (T, P)
    scalars: Floats  # (6,)
    work: Ints  # (2,) the rows of elimination tables that may still be filled; 1 if they ran out
