"""Cycles: of the calendar, harmonics of those that are known, and of any other period."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import fft, optimize

from pgnet.gp.choose import evidence
from pgnet.gp.choose.autoregression import Correlation
from pgnet.gp.choose.stand_in import StandIn
from pgnet.gp.choose.thresholds import (
    FEWEST_CYCLES,
    FEWEST_CYCLES_WITH_INPUTS,
    OWN_SHARE_OF_A_CYCLE,
)
from pgnet.gp.model.terms import Terms
from pgnet.jit import Floats

_CALENDAR = pd.to_timedelta([1, 7, 365.25], "D")
_FINENESS, _MOST_POINTS = 4, 2**20  # of the periodogram: points in a gap and in a peak; in all
_NEIGHBOURS = 16  # frequencies, from which the background of a cycle is taken
_WORTH_REFINING = 6.0  # of evidence, that a period between two of the periodogram's may add


def likeliest_cycle(stand_in: StandIn) -> tuple[float, Terms]:
    """The evidence for one more cycle, and the terms with the likeliest."""
    data, terms = stand_in.data, stand_in.model.terms
    spans = pd.Series(data.times).groupby(data.series).agg(np.ptp)
    gap, longest = np.median(data.gaps), min(spans.max(), spans.sum() / FEWEST_CYCLES)
    if longest <= 2 * gap:
        return -np.inf, terms

    def evidence_at(frequency: float) -> float:
        if _is_taken(stand_in, _waves(stand_in, frequency)):
            return -np.inf
        return evidence.of_regression(_scores(stand_in, frequency))

    expected = np.outer(1 / terms.periods, [2, 3]).ravel().tolist()
    if data.origin is not None:
        expected += list(pd.Timedelta(1, data.time_unit) / _CALENDAR)
    expected = [one for one in expected if 2 * gap <= 1 / one <= longest]
    tried = [
        (one, np.log(len(expected))) for one in expected
    ]  # each with the cost of looking there

    longest = spans.max() / (FEWEST_CYCLES_WITH_INPUTS if data.input_names else FEWEST_CYCLES)
    peak, spacing, peaks = _periodogram_peak(stand_in, gap, longest)
    if 2 * gap < longest and evidence.favours(evidence_at(peak) - np.log(peaks) + _WORTH_REFINING):
        bounds, options = (peak - spacing / 2, peak + spacing / 2), {"xatol": spacing / 50}
        end = optimize.minimize_scalar(
            lambda f: -max(evidence_at(f), 0), None, bounds, options=options
        )
        tried.append((end.x, np.log(peaks)))

    found = [(-np.inf, 1.0)]
    for frequency, cost in tried:
        if evidence.favours(gain := evidence_at(frequency) - cost):
            gain = min(gain, _beside_neighbours(stand_in, frequency, gap, spans.max()) - cost)
        found.append((gain, frequency))
    gain, frequency = max(found)
    return gain, replace(terms, periods=np.append(terms.periods, 1 / frequency))


def _waves(stand_in: StandIn, frequency: float) -> Floats:
    return Terms(np.array([1 / frequency])).in_time(stand_in.data.series, stand_in.data.times)


def _scores(stand_in: StandIn, frequency: float) -> Floats:
    return stand_in.scores(_waves(stand_in, frequency))


def _beside_neighbours(stand_in: StandIn, frequency: float, gap: float, span: float) -> float:
    """The evidence for a cycle, where chance is as large as the nearby frequencies show it to be.

    A network's slow modes and resonances raise a whole band of frequencies, and a cycle only one.
    """
    offsets = np.outer(np.arange(2, _NEIGHBOURS + 2), [-1, 1]).ravel() / span
    nearby = [one for one in frequency + offsets if 1 / span <= one <= 0.5 / gap][:_NEIGHBOURS]
    if len(nearby) < _NEIGHBOURS / 4:
        return np.inf
    chance = np.hstack([_scores(stand_in, one) for one in nearby]).T
    scores = _scores(stand_in, frequency).T
    sizes = np.sqrt(np.maximum((chance**2).mean(axis=0), max((chance**2).mean(), 1.0)))
    return evidence.of_regression(Correlation(chance).remove(scores / sizes).T)


def _is_taken(stand_in: StandIn, waves: Floats) -> bool:
    """Whether a cycle is much like a trend, or like the response to inputs, which must stay."""
    responses, left = stand_in.design[:, stand_in.terms :], stand_in.without_trends(waves)
    if responses.size:
        left = left - responses @ np.linalg.lstsq(responses, left)[0]
    return bool((left**2).sum() < OWN_SHARE_OF_A_CYCLE * len(waves) * waves.var(axis=0).sum())


def _periodogram_peak(stand_in: StandIn, gap: float, longest: float) -> tuple[float, float, float]:
    """The frequency at which the one-step errors have most power, over all nodes.

    The spacing of the frequencies follows, and the number of distinct peaks that there could be.
    """
    times = stand_in.data.times - stand_in.data.times.min()
    step = max(gap / _FINENESS, times.max() * _FINENESS / _MOST_POINTS)
    points = np.rint(times / step).astype(int)
    size = fft.next_fast_len(_FINENESS * (points.max() + 1), real=True)
    errors = stand_in.correlation.remove(stand_in.own_errors)
    power = sum(abs(fft.rfft(np.bincount(points, column), size)) ** 2 for column in errors.T)
    frequencies = fft.rfftfreq(size, step)
    allowed = (frequencies >= min(1 / longest, frequencies[-1])) & (frequencies <= 0.5 / gap)
    best = frequencies[np.argmax(np.where(allowed, power, -1.0)) or -1]
    return float(best), float(frequencies[1]), max(2 * allowed.sum() / _FINENESS, 1.0)
