"""The thresholds by which pgnet settles what the user left open, each with its reason.

A term's prior, and the constants of the search for it, stand in that term's own module.
"""

# Evidence is taken from this many nodes where asking all would be slow. They are picked by how
# rough their readings are, so that neither names nor column order matter.
ASKED_NODES = 12
# A directed model with more nodes is chosen on the asked ones. Its rows are not tested for a fixed
# sum, which ties each pair by only 1 / nodes.
FEW_NODES = 15
ENOUGH_READINGS = 4000  # of a node in one series, to choose the order and the drift from

ROUNDS = 4  # in which the readings and the baseline's terms are each chosen given the others
# Centring a shorter series would tie its rows together, in ways that a warp or a grouping could
# exploit. Its autoregression carries its level instead.
ROWS_TO_CENTRE = 15

# Readings have no density if they take few values, or if this share of them lies on a floor or a
# ceiling. They are then taken as ordered ratings.
FLOOR_SHARE = 0.1
ROWS_FOR_TAILS = 50  # of a series, before a warp may pull in its far readings on both sides
MOST_OUTLIERS = 0.2  # of a node's readings. More would be a second state of the system.

# Where missing cells would slow a large table so many times, its outliers are filled in.
SLOWED_BY_HOLES = 3.0

# Series count as filtered if their power falls this many times below the steepest that a network
# allows. Chance gives a factor of 2 or 3 in one short series.
FILTERED_FALL = 8.0

MOST_TERMS = 24  # steps and cycles together
ROWS_BESIDE_A_STEP = 5  # at least; with fewer it could be the series' start
# Fewer repeats of an unknown period in a series could be drift, or the response to an input.
FEWEST_CYCLES, FEWEST_CYCLES_WITH_INPUTS = 4, 10
OWN_SHARE_OF_A_CYCLE = 0.6  # of its variance, that neither the trends nor the inputs could explain

# A driver's odds are low, as a needless one takes the place of true edges.
MOST_DRIVERS, DRIVER_LOG_ODDS = 4, -6.0
# Hidden drivers and misfit are judged on all nodes up to these numbers, and on some of them beyond.
MOST_SKETCHED, MOST_SKETCHED_DIRECTED = 100, 20
MOST_NODES_TO_REORDER = 30  # beyond, a second sketch would add much to the time of a fit
# Drivers are counted on as many rows as give a gradient this `Model.work`, within these limits.
# More rows would make a driver of any misfit.
SKETCH_WORK, SKETCH_ROWS = 25.0, (800, 1500)

# Absent edges may scatter by up to this share of a strong edge's size; a wider scatter could be the
# edges themselves. Its odds are high, as real tables seldom fit, and few pairs cannot prove it.
WIDEST_SCATTER, SCATTER_LOG_ODDS = 1 / 4, -1.0
# Leaks have even odds, as needless ones only lower the chance of an edge that closes a triangle.
# The largest eigenvalue of the leaks alone must stay well under 1, where stability ends.
LEAK_LOG_ODDS, MOST_LEAKING = 0.0, 0.8
LEAST_LEAK = 0.75  # standard errors. Smaller leaks fit like none, and would win by chance alone.

# Even odds, because removing a shared response that is not there costs only one series.
COURSE_LOG_ODDS = 0.0
MOST_COURSES, MOST_SERIES_TO_GROUP = 8, 2000  # grouping takes the square of the series
# With inputs, the share of the variance that a shared response must have. Their rough regression
# leaves a smaller trace in all series, which the network itself will explain.
RESPONSE_SHARE = 0.15

# In multiples of the process's memory, the lengths of a series under which a slow process may be
# offsets in disguise, and over which centring alone moves the decay by about 2% at most.
SHORT_SERIES, LONG_SERIES = 3, 100

PIECES = (1, 2, 4, 8, 16)  # of drift, that are tried
MEMORIES_TO_A_PIECE = 8  # a shorter piece would take away the process itself
DRIFTING_SHARE = 0.5  # the prior share of nodes that drift, if any do
# The least log Bayes factors for drift: of all nodes, and of the runner-up, since one drifting
# node alone cannot make an edge.
DRIFT_MARGIN, SECOND_NODE_MARGIN = 3.0, 1.0

# Differences in log density for each node, between orders. With a fast rate order 2 becomes
# order 1, but not the reverse, so a tie must not go to order 1: that would explain smoothness by
# false edges.
ORDER_TIE, PLAINLY_SMOOTH, PLAINLY_ROUGH = 0.5, 1.0, 3.0

# Rows count as normalised if the variance of their sums is under this share of what independent
# nodes would give.
NORMALISED_SHARE = 0.05
