"""The model on a grid of G times, and the state of one chain.

Readings are standardised, and time counts median gaps. A reading is the node's level, plus its
series' offset, plus the path x, plus the hidden drivers times their loadings, plus noise. Over the
step of length h that ends at point g, node i obeys the trapezoid rule

    (x[g] - x[g-1]) / h + decay (x[g] + x[g-1]) / 2 = design[g] . weights[i] + driving noise

where the design's first columns are the sources' paths, a `delay` before the middle of the step,
and the inputs. Once the driving noise is whitened, it is the common factors times their loadings,
plus a standard normal *residual*. The factors are the design's next columns. Its last are those
that add to the readings and not to the rule: the drivers, and then the level.
"""

from typing import Any, NamedTuple

from pgnet.arrays import Flags, Floats, Ints

# The logs of a node's parameters. DRIVE is the spread that its own driving noise would give it.
RATE, DECAY, DRIVE, NOISE, START = range(5)
CENTRE, SHARED, OWN = range(3)  # the columns of a prior, as in `priors.Pooled`
FASTEST = 1.5  # the most decay in a usual step; at 2 the rule would start to ring


class Priors(NamedTuple):
    """The model's priors, in the kernel's units."""

    graph: Any  # the fields of a GraphPrior
    nodes: Floats  # (5, 3)
    delay: Floats  # (3,) on the logit of its share of the longest
    longest_delay: float  # 0 if there is none
    factor_size: Floats  # (3,) on its logarithm
    tails: float  # the loadings' degrees of freedom
    drivers: Floats  # (2, 3) on the logs of a hidden driver's RATE and DECAY
    driver_loading: float  # standard deviations, as are the next three
    level: float
    start_level: float  # 0 if each series starts at rest
    offset: float


class Grid(NamedTuple):
    """The data, with the series one after another."""

    step: Floats  # (G,) h, and 0 at the first point of a series
    spans: Ints  # (offsets, 2) the first point and the end of each series, if they have offsets
    counts: Floats  # (P, G) the readings at each point
    sums: Floats  # (P, G)
    squares: Floats  # (P, G)
    clamp: Floats  # (P, G) the level at which a knock-out holds a node, and otherwise NaN
    gain: Floats  # (P, G) the share of a node's effects that inhibitors leave
    reach: Floats  # (P,) the mean of `gain`, counting a knock-out as 0
    usual_step: float
    sources: Ints  # (R,) the nodes that may have targets
    link: Ints  # (P, R + inputs) the number of each weight's link, or -1
    smooth: bool  # whether the driving noise has a memory, as at order 2
    weight: float  # the share of the readings that the baseline leaves free, unless `power` has it
    power: float  # to which the likelihood is raised wherever a link or a parameter is drawn
    priors: Priors


class State(NamedTuple):
    """One chain."""

    paths: Floats  # (P, G)
    design: Floats  # (G, columns)
    weights: Floats  # (P, columns)
    active: Flags  # (P, columns)
    residuals: Floats  # (P, G)
    whitening: Floats  # (P, 2, G) times a step's driving noise, less times the last one's, is white
    own: Floats  # (P, 5)
    centres: Floats  # (5,) the part of `own` that all nodes share
    start: Floats  # (P,) the mean of level plus path at a series' first point
    offset: Floats  # (P, G)
    links: Floats  # (links,) the weights over their targets' decays: the model's coordinates
    choice: Floats  # (4, 5) among the graph prior's options
    factor_size: Floats  # (factors,) logarithms
    loading_variance: Floats  # (P, factors) given which the loadings are normal
    delay: Floats  # (2,) the delay, and the logit of its share
    driver_own: Floats  # (hidden, 2) the logs of each driver's RATE and DECAY
