"""Whether the spread of the readings changes over time, or between series."""

import itertools

import numpy as np
from scipy import linalg, special

from pgnet.arrays import Flags, Floats
from pgnet.gp.choose import evidence
from pgnet.gp.choose.autoregression import Correlation
from pgnet.gp.choose.stand_in import StandIn
from pgnet.gp.model.spread import Spread

# The prior on a log variance: its standard deviation, and in time its memory in rows.
_SIZES, _MEMORIES = (0.4, 1.0, 2.5), (1e7, 100.0, 15.0)
_GRID = np.linspace(-4, 4, 41)  # of a standard normal, for integrals
_QUIETEST = 0.1  # of a node's usual variance: a person who never varies on an item is not silent


def choose_spread(stand_in: StandIn) -> Spread | None:
    """The likeliest spread, or None if an even one is likelier."""
    data, usable, before = stand_in.data, stand_in.usable, stand_in.model.spread
    shared = np.ones(len(usable)) if before is None else before.rows
    starts, own = np.flatnonzero(data.opens), np.ones((len(data.series_names), len(data.nodes)))

    apart = Correlation(stand_in.errors[usable.any(axis=1)]).remove(stand_in.errors)
    squares = (usable * apart**2).sum(axis=1) * shared**2
    # A rating is still while its hidden value is beyond the scale's end, and that is no calm spell.
    rated = stand_in.model.readings.rated.mean() > 0.5
    squares += rated * _QUIETEST * usable.sum(axis=1) * squares.sum() / usable.sum()
    counts, memories = usable.sum(axis=1, dtype=float), _MEMORIES[: 1 if rated else None]
    weight = evidence.node_weight(len(data.nodes))
    rows = _in_time(weight * squares, weight * counts, data.opens, memories)
    if len(starts) > 1 and not stand_in.model.normalised:  # a row's level must stay one for all
        errors = stand_in.errors * stand_in.spread / (1.0 if rows is None else rows[:, None])
        counts = np.add.reduceat(usable.astype(float), starts)
        found = _by_series(np.add.reduceat(errors**2, starts), counts)
        if found is not None:
            return Spread(np.ones(len(usable)) if rows is None else rows, found)
    return None if rows is None else Spread(rows, own)


def _in_time(
    squares: Floats, counts: Floats, opens: Flags, memories: tuple[float, ...]
) -> Floats | None:
    """(N,) each row's spread, from its sum of `squares` over `counts` errors (N,).

    The log variance is an autoregression within each series (stochastic volatility), which
    Laplace's method integrates out.
    """
    rough = (squares + 1e-3 * squares.mean())[counts > 0] / counts[counts > 0]
    squares = squares / np.exp(np.log(rough).mean())
    even = -0.5 * counts.sum() * (np.log(squares.sum() / counts.sum()) + 1)
    squares = squares + 1e-3 * counts
    logs, fits = np.full(len(counts), np.log(squares.sum() / counts.sum())), []
    for memory, size in itertools.product(memories, _SIZES):
        logs, loglik = _volatility(squares, counts, ~opens * np.exp(-1 / memory), size, logs)
        fits.append((loglik - even, logs))
    if not evidence.favours(evidence.averaged([gain for gain, _ in fits])):
        return None
    logs = max(fits, key=lambda fit: fit[0])[1]
    return np.exp(0.5 * (logs - np.median(logs)))


def _volatility(
    squares: Floats, counts: Floats, kept: Floats, size: float, logs: Floats
) -> tuple[Floats, float]:
    """The likeliest log variances from `logs` on, and the log marginal likelihood.

    Under the prior each has the deviation `size`, and keeps the share `kept` of the one before.
    """
    precision = 1 / (size**2 * (1 - kept**2))
    prior = np.array([-precision * kept, precision + np.roll(precision * kept**2, -1)])
    for _ in range(50):
        changes, ratios = logs - kept * np.roll(logs, 1), squares * np.exp(-logs)
        pulls = precision * changes
        slope = 0.5 * (ratios - counts) - pulls + np.roll(kept * pulls, -1)
        root = linalg.cholesky_banded(prior + np.outer([0, 0.5], ratios), check_finite=False)
        step = linalg.cho_solve_banded((root, False), slope, check_finite=False)
        if step @ slope < 0.02:
            break
        logs = logs + step / max(1.0, abs(step).max() / 1.5)
    joint = -0.5 * (counts @ logs + ratios.sum() + pulls @ changes - np.log(precision).sum())
    return logs, float(joint - np.log(root[1]).sum())


def _by_series(squares: Floats, counts: Floats) -> Floats | None:
    """(series, P) each node's spread in each series, from its `squares` over `counts` errors."""
    squares = squares + _QUIETEST * counts * squares.sum(axis=0) / counts.sum(axis=0)
    squares *= counts.sum(axis=0) / squares.sum(axis=0)
    typical = (counts * np.log((squares + 1) / (counts + 1))).sum(axis=0) / counts.sum(axis=0)
    weights, fits = special.log_softmax(-0.5 * _GRID**2), []
    for size in _SIZES:
        logs = typical[:, None] + size * _GRID
        joint = weights - 0.5 * (counts[..., None] * logs + squares[..., None] * np.exp(-logs))
        gain = special.logsumexp(joint, axis=-1).sum() + 0.5 * counts.sum()
        gain *= evidence.node_weight(counts.shape[1])
        fits.append((gain, special.softmax(joint, axis=-1) @ (size * _GRID)))
    if not evidence.favours(evidence.averaged([gain for gain, _ in fits])):
        return None
    return np.exp(0.5 * max(fits, key=lambda fit: fit[0])[1])
