"""Whether series share a course in time, and which of them share which."""

import numpy as np
from scipy import sparse, special
from scipy.cluster import hierarchy

from pgnet.arrays import Flags, Floats, Ints
from pgnet.gp.choose import evidence
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.autoregression import Correlation
from pgnet.gp.choose.stand_in import StandIn
from pgnet.gp.model.baseline import NO_COURSE, shared_knots

_SHARES = np.array([0.03, 0.1, 0.3, 0.6, 0.9])[:, None, None]  # of the errors' variance in a course


def choose_courses(stand_in: StandIn, required: bool) -> Ints | None:
    """(series,) the course that each series follows, or None if none is likelier or `required`.

    The `stand_in` must have no course. Series that were treated differently get different ones,
    unless inputs say how they were treated: a course for each treatment would then take away the
    very response from which the network is learned.
    """
    data, count = stand_in.data, len(stand_in.data.series_names)
    bins = np.searchsorted(shared_knots(data.times, count), data.times, side="right") - 1
    together = np.zeros(count, np.int64)
    if not data.input_names and 4 <= count <= limits.MOST_SERIES_TO_GROUP:
        # Series that start alike follow alike courses through the network, which is no treatment.
        errors = _evened(stand_in, stand_in.errors)
        options = _groupings(errors, bins, data.series)
        found = [prior + _evidence(stand_in, errors, bins, courses) for prior, courses in options]
        if max(found) > max(_evidence(stand_in, errors, bins, together), 0.0):
            return options[int(np.argmax(found))][1]
    # A course may move each node in its own way, or all alike.
    errors = stand_in.own_errors
    own_ways = _evidence(stand_in, _evened(stand_in, errors), bins, together)
    alike = _evidence(stand_in, errors, bins, together) / _overlap(errors)
    gain = evidence.averaged([own_ways, alike, _in_readings(stand_in, bins, together)])
    return together if required or evidence.favours(gain, limits.COURSE_LOG_ODDS) else None


def _overlap(values: Floats) -> float:
    """How many of the correlated columns of `values` (N, P) count as one."""
    return float((np.corrcoef(values.T) ** 2).sum() / values.shape[1])


def _in_readings(stand_in: StandIn, bins: Ints, courses: Ints) -> float:
    """The evidence from the readings, for a course so smooth that the autoregression imitates it.

    A series counts once in each bin, and rows that resemble each other count for fewer (Bartlett).
    """
    readings = stand_in.usable * np.nan_to_num(stand_in.left)
    variances = (readings**2).sum(axis=0) / stand_in.usable.sum(axis=0) + 1e-300
    unforetold = np.minimum(np.median(stand_in.law.deviations**2, axis=0) / variances, 1).mean()
    first = stand_in.data.opens | (np.diff(bins, prepend=-1) != 0)
    gain = _evidence(stand_in, readings / np.sqrt(variances), bins, courses, first)
    return gain / _overlap(readings) * unforetold / (2 - unforetold)


def _evened(stand_in: StandIn, errors: Floats) -> Floats:
    """(N, P) `errors` that are uncorrelated between nodes, of unit variance in each series."""
    starts = np.flatnonzero(stand_in.data.opens)
    errors = stand_in.usable * Correlation(errors[stand_in.usable.any(axis=1)]).remove(errors)
    squares, counts = (
        np.add.reduceat(part.sum(axis=1), starts) for part in (errors**2, stand_in.usable)
    )
    return errors * np.sqrt(counts / (squares + 1e-300))[stand_in.data.series, None]


def _sums(values: Floats, groups: Ints) -> Floats:
    """(groups, P) the sums of `values` (N, P) over the rows of each group."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ values


def _evidence(
    stand_in: StandIn, errors: Floats, bins: Ints, courses: Ints, rows: Flags | bool = True
) -> float:
    """The evidence, in some `rows`, that a course's series share a normal part of their errors."""
    own = courses[stand_in.data.series]
    rows = rows & (own != NO_COURSE)
    groups = np.unique(own[rows] * (bins.max() + 1) + bins[rows], return_inverse=True)[1]
    counts, sums, squares = (
        _sums(part[rows], groups) for part in (1.0 * stand_in.usable, errors, errors**2)
    )
    common, rest = 1 + (counts - 1) * _SHARES, 1 - _SHARES
    log_determinants = np.log(common) + (counts - 1) * np.log(rest)
    misfits = (squares - _SHARES * sums**2 / common) / rest - squares
    gains = -0.5 * (log_determinants + misfits).sum(axis=(1, 2))
    return evidence.averaged(evidence.node_weight(errors.shape[1]) * gains)


def _groupings(errors: Floats, bins: Ints, series: Ints) -> list[tuple[float, Ints]]:
    """Ways to group the series by how alike their errors are, each after its log prior odds."""
    count, times = series.max() + 1, bins.max() + 1
    keys, place = np.unique(series * times + bins, return_inverse=True)
    profiles = np.zeros((count * times, errors.shape[1]))
    profiles[keys] = _sums(errors, place)
    profiles = profiles.reshape(count, -1)
    profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-300)
    distances = (1 - profiles @ profiles.T)[np.triu_indices(count, 1)].clip(0)
    tree, found = hierarchy.linkage(distances, "average"), []
    for groups in range(2, min(int(count) // 2, limits.MOST_COURSES) + 1):
        labels = hierarchy.fcluster(tree, groups, "maxclust")
        shared = np.flatnonzero(np.bincount(labels) > 1)  # a course of its own would leave nothing
        courses = np.where(np.isin(labels, shared), np.searchsorted(shared, labels), NO_COURSE)
        ways = count * np.log(groups) - special.gammaln(groups + 1)
        # Charged once, groups would tie with none on any cloud of short series.
        found.append((evidence.LOG_PRIOR_ODDS - 2 * ways, courses))
    return found
