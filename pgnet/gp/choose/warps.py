"""Each node's warp. Ratings and floors get normal scores, and the rest the likeliest curve."""

import numpy as np
from scipy import special

from pgnet.arrays import Flags, Floats
from pgnet.data.kinds import MOST_LEVELS
from pgnet.gp.choose import evidence
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.autoregression import Autoregression, between_neighbours
from pgnet.gp.choose.stand_in import StandIn
from pgnet.gp.model.readings import Readings, at_usual_depth
from pgnet.gp.model.warps import Warp, normal_scores

_MARGINS = (0.02, 0.15, 0.6)  # from the readings' end to a logarithm's origin, in `_reach`es
# For each of `_curves`, how many ends of its range are fitted. Each gains about 1 by chance alone.
_FITTED_ENDS = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 2])
_OFF_CENTRE = 0.2  # with its median nearer to one end of its range, a node shows no other bound


def choose_warps(stand_in: StandIn, learned: bool) -> tuple[Warp, ...]:
    """A warp for each node. Unless they are `learned`, only stated kinds of reading get one."""
    data, model = stand_in.data, stand_in.model
    values, kinds = at_usual_depth(data), data.kinds or ("",) * len(data.nodes)
    # A knock-out's level is far from the node's range, where no warp could be learned.
    knocked_out = {node for _, node, kind in model.targets if kind == "knockout"}
    is_open = [learned and name not in knocked_out for name in data.nodes]
    columns = [column[usable] for column, usable in zip(values.T, stand_in.usable.T, strict=True)]
    warped = np.array(is_open) | np.isin(kinds, ("counts", "ratings", "binary"))
    ordinal = warped & np.array(list(map(_is_ordinal, columns, kinds)))
    if model.normalised:  # the rows' levels must add alike to all nodes
        return _logarithms_or_none(stand_in, columns) if warped.all() else ()
    curved, warps = warped & ~ordinal, [Warp()] * len(columns)
    curves = _likeliest_curves(stand_in, columns, curved) if curved.any() else warps
    for at in np.flatnonzero(warped):
        warps[at] = normal_scores(columns[at]) if ordinal[at] else curves[at]
    return tuple(warps)


def _is_ordinal(readings: Floats, kind: str) -> bool:
    """Whether the readings take few values, or pile up at an end, so that they have no density."""
    if kind in ("ratings", "binary", "measurements"):
        return kind != "measurements"
    counts = np.unique(readings, return_counts=True)[1]
    few = len(counts) <= min(MOST_LEVELS, len(readings) / 2)
    return few or max(counts[[0, -1]]) >= max(limits.FLOOR_SHARE * len(readings), 3)


def _likeliest_curves(stand_in: StandIn, columns: list[Floats], curved: Flags) -> list[Warp]:
    """The likeliest curve of each node, where most nodes are expected to have the same."""
    # In an experiment, or in short series from far starts, the far readings are the signal.
    data = stand_in.data
    long = np.median(np.bincount(data.series)) >= limits.ROWS_FOR_TAILS and not data.input_names
    candidates = [_curves(column, tails=bool(long)) for column in columns]
    gains = _gains(stand_in, list(zip(*candidates, strict=True)))
    gains, count = gains - _FITTED_ENDS[:, None], len(gains)
    prior = np.where(np.arange(count), evidence.LOG_PRIOR_ODDS - np.log(count - 1), 0.0)
    own = prior[:, None] + evidence.LOG_PRIOR_ODDS + gains  # of a node that goes its own way
    usual = np.logaddexp(gains, special.logsumexp(own, axis=0))[:, curved].sum(axis=1) + prior
    own[usual.argmax()] = gains[usual.argmax()]
    return [warps[best] for warps, best in zip(candidates, own.argmax(axis=0), strict=True)]


def _logarithms_or_none(stand_in: StandIn, columns: list[Floats]) -> tuple[Warp, ...]:
    """For shares of a whole: logarithms, if they are likelier and no reading is negative."""
    if min(column.min() for column in columns) < 0:
        return ()
    logarithms = tuple(_curves(column)[2] for column in columns)
    gain = _gains(stand_in, [(Warp(),) * len(columns), logarithms])[1].sum()
    return logarithms if evidence.favours(gain) else ()


def _gains(stand_in: StandIn, options: list[tuple[Warp, ...]]) -> Floats:
    """(options, P) each node's log-likelihood under each option, less that under the first.

    It is that of the warped readings plus the log Jacobian, given each reading's past, or given
    both its neighbours, whichever gains less. The past alone is at its worst far from rest, where
    any warp that shrinks a response would gain.
    """
    values, usable = at_usual_depth(stand_in.data), stand_in.usable
    inner = usable & (stand_in.past.fading[1] > 0) & (stand_in.future.fading[1] > 0)
    ahead, between = np.zeros((2, len(options), usable.shape[1]))
    for at, warps in enumerate(options):
        left, slopes = stand_in.leave(Readings(warps).forward(values)), np.zeros(usable.shape)
        for node, warp in enumerate(warps):
            slopes[usable[:, node], node] = warp.log_slope(values[usable[:, node], node])
        ahead[at] = Autoregression(stand_in.past, left).beyond_the_network()[1] + slopes.sum(axis=0)
        between[at] = between_neighbours(stand_in.past, stand_in.future, left, inner)
        between[at] += (slopes * inner).sum(axis=0)
    ahead, between = ahead - ahead[0], between - between[0]
    mostly_inner = 2 * inner.sum(axis=0) > usable.sum(axis=0)
    gains = np.where(mostly_inner, np.minimum(ahead, between), ahead)
    return stand_in.model.baseline.weight * gains


def _curves(readings: Floats, tails: bool = False) -> list[Warp]:
    """The warps that are tried on a node, and with `tails` those that pull in both ends.

    They follow the node's range, so its units do not matter.
    """
    low, middle, high = np.quantile(readings, [0, 0.5, 1]).tolist()
    (near_low, reach_low), (near_high, reach_high) = _reach(readings), _reach(-readings)
    floor, ceiling = (low - near_low, high + near_high)
    zero = 0.0 if low > 0 else floor  # where a logarithm is most often taken from
    bottom, top = (0.0, 1.0) if low > 0 and high < 1 else (floor, ceiling)
    bounded = top == 1 or _OFF_CENTRE < (middle - low) / (high - low) < 1 - _OFF_CENTRE
    bounded &= high <= 100 or bool((readings % 1).any())  # larger whole numbers are counts
    width = float(np.mean(abs(readings - middle)))
    return [
        Warp(),
        Warp("square root", zero, 1.0),
        Warp("logarithm", zero, 1.0),
        *(Warp("logarithm", floor - margin * reach_low, 1.0) for margin in _MARGINS),
        *(Warp("logarithm", ceiling + margin * reach_high, -1.0) for margin in _MARGINS),
        *(Warp("inverse sinh", middle, s * width) if tails else Warp() for s in (0.3, 1.5)),
        Warp("logit", bottom, top - bottom) if bounded else Warp(),
    ]


def _reach(readings: Floats) -> tuple[float, float]:
    """From the lowest reading, the distances to the next few distinct ones and to the middle."""
    above = readings[readings > readings.min()] - readings.min()
    near, middle = np.quantile(above, [0.005, 0.5]).tolist()
    # Nearer than the usual spacing at an end, an origin would gain by the lowest reading alone.
    return max(near, 4 * middle / len(readings)), middle
