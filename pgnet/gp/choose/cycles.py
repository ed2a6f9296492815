"""Cycles: of the calendar, harmonics of those that are known, and of any other period."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import fft, optimize

from pgnet.gp.choose import evidence
from pgnet.gp.choose.stand_in import StandIn
from pgnet.gp.choose.thresholds import FEWEST_CYCLES, SHARE_LIKE_AN_INPUT
from pgnet.gp.model.terms import Terms

_CALENDAR = pd.to_timedelta([1, 7, 365.25], "D")
_FINENESS, _MOST_POINTS = 4, 2**20  # of the periodogram: points in a gap and in a peak; in all
_WORTH_REFINING = 6.0  # of evidence, that a period between two of the periodogram's may add


def likeliest_cycle(stand_in: StandIn) -> tuple[float, Terms]:
    """The evidence for one more cycle, and the terms with the likeliest."""
    data, terms = stand_in.data, stand_in.model.terms
    spans = pd.Series(data.times).groupby(data.series).agg(np.ptp)
    gap, longest = np.median(data.gaps), min(spans.max(), spans.sum() / FEWEST_CYCLES)
    if longest <= 2 * gap:
        return -np.inf, terms

    def evidence_at(period: float) -> float:
        columns = Terms(np.array([period])).in_time(data.series, data.times)
        if _like_an_input(stand_in, columns):
            return -np.inf
        return stand_in.evidence_for(columns)

    expected = np.outer(terms.periods, [1 / 2, 1 / 3]).ravel().tolist()
    if data.origin is not None:
        expected += list(_CALENDAR / pd.Timedelta(1, data.time_unit))
    expected = [period for period in expected if 2 * gap <= period <= longest]
    found = [(evidence_at(period) - np.log(len(expected)), period) for period in expected]

    frequency, spacing, peaks = _periodogram_peak(stand_in, gap, longest)
    best = evidence_at(1 / frequency) - np.log(peaks)
    if evidence.favours(best + _WORTH_REFINING):
        bounds, options = (frequency - spacing, frequency + spacing), {"xatol": spacing / 50}
        end = optimize.minimize_scalar(
            lambda f: -max(evidence_at(1 / f), 0.0), bounds=bounds, options=options
        )
        best, frequency = -end.fun - np.log(peaks), end.x
    best, period = max([*found, (best, 1 / frequency)])
    return best, replace(terms, periods=np.append(terms.periods, period))


def _like_an_input(stand_in: StandIn, columns: np.ndarray) -> bool:
    """Whether a cycle could be the response to the inputs, which must stay in the readings."""
    responses, columns = stand_in.design[:, stand_in.terms :], columns - columns.mean(axis=0)
    if not responses.size:
        return False
    fitted = responses @ np.linalg.lstsq(responses, columns)[0]
    return bool((fitted**2).sum() > SHARE_LIKE_AN_INPUT * (columns**2).sum())


def _periodogram_peak(stand_in: StandIn, gap: float, longest: float) -> tuple[float, float, float]:
    """The frequency at which the one-step errors have most power, over all nodes.

    The spacing of the frequencies follows, and the number of distinct peaks that there could be.
    """
    times = stand_in.data.times - stand_in.data.times.min()
    step = max(gap / _FINENESS, times.max() * _FINENESS / _MOST_POINTS)
    points = np.rint(times / step).astype(int)
    size = fft.next_fast_len(_FINENESS * (points.max() + 1), real=True)
    errors = stand_in.correlation.remove(stand_in.errors)
    power = sum(abs(fft.rfft(np.bincount(points, column), size)) ** 2 for column in errors.T)
    frequencies = fft.rfftfreq(size, step)
    allowed = (frequencies >= min(1 / longest, frequencies[-1])) & (frequencies <= 0.5 / gap)
    best = frequencies[np.argmax(np.where(allowed, power, -1.0)) or -1]
    return float(best), float(frequencies[1]), max(2 * allowed.sum() / _FINENESS, 1.0)
