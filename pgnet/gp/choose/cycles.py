"""Cycles: of the calendar, harmonics of those that are known, and of any other period."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import fft, optimize

from pgnet.arrays import Floats
from pgnet.gp.choose import evidence
from pgnet.gp.choose.autoregression import Correlation
from pgnet.gp.choose.stand_in import StandIn
from pgnet.gp.choose.thresholds import (
    FEWEST_CYCLES,
    FEWEST_CYCLES_WITH_INPUTS,
    OWN_SHARE_OF_A_CYCLE,
)
from pgnet.gp.model.terms import Terms

_CALENDAR = pd.to_timedelta([1, 7, 365.25], "D")
_FINENESS, _MOST_POINTS = 4, 2**20  # of the periodogram: points in a gap and in a peak; in all
_MOST_BANDS = 100  # of frequencies, that each have a median power
_NEIGHBOURS = 16  # frequencies, from which the background of a cycle is taken
_WORTH_REFINING = 6.0  # of evidence, that a period between two of the periodogram's may add


def likeliest_cycle(stand_in: StandIn) -> tuple[float, Terms]:
    """The evidence for one more cycle, and the terms with the likeliest."""
    data, terms = stand_in.data, stand_in.model.terms
    spans = pd.Series(data.times).groupby(data.series).agg(np.ptp)
    gap, longest = np.median(data.gaps), min(spans.max(), spans.sum() / FEWEST_CYCLES)
    if longest <= 2 * gap:
        return -np.inf, terms

    expected = np.outer(1 / terms.periods, [2, 3]).ravel().tolist()
    if data.origin is not None:
        expected += list(pd.Timedelta(1, data.time_unit) / _CALENDAR)
    expected = [one for one in expected if 2 * gap <= 1 / one <= longest]
    # Each frequency comes with the cost, in evidence, of looking in as many places.
    tried = [(one, np.log(len(expected))) for one in expected]

    longest = spans.max() / (FEWEST_CYCLES_WITH_INPUTS if data.input_names else FEWEST_CYCLES)
    # Weak cycles show best in the errors, and strong ones in the readings: an autoregression would
    # imitate those.
    errors = stand_in.correlation.remove(stand_in.own_errors)
    readings = np.nan_to_num(stand_in.usable * stand_in.left)
    for values in (errors, readings) if 2 * gap < longest else ():
        peak, spacing, peaks = _periodogram_peak(data.times, values, gap, longest)
        if all(abs(peak - other) > spacing for other, _ in tried[len(expected) :]):
            tried.append((_refined(stand_in, peak, spacing, np.log(peaks)), np.log(peaks)))

    found = [(-np.inf, 1.0)]
    for frequency, cost in tried:
        if not _is_taken(stand_in, waves := _waves(stand_in, frequency)):
            blind = stand_in.blind_to(waves)
            if evidence.favours(gain := evidence.of_regression(blind.scores(waves)) - cost):
                gain = min(gain, _beside_neighbours(blind, frequency, gap, spans.max()) - cost)
            found.append((gain, frequency))
    gain, frequency = max(found)
    return gain, replace(terms, periods=np.append(terms.periods, 1 / frequency))


def _refined(stand_in: StandIn, peak: float, spacing: float, cost: float) -> float:
    """The likeliest frequency within a `spacing` of `peak`, if it could repay its `cost`."""
    blind = stand_in.blind_to(_waves(stand_in, peak))

    def loss(frequency: float) -> float:
        return -evidence.of_regression(_scores(blind, frequency))

    if not evidence.favours(_WORTH_REFINING - loss(peak) - cost):
        return peak
    bounds, options = (peak - spacing, peak + spacing), {"xatol": spacing / 50}
    return float(optimize.minimize_scalar(loss, bounds=bounds, options=options).x)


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


def _periodogram_peak(
    times: Floats, values: Floats, gap: float, longest: float
) -> tuple[float, float, float]:
    """The frequency at which the power of `values` (N, P) stands highest over that nearby.

    The spacing of the frequencies follows, and the number of distinct peaks that there could be.
    """
    step = max(gap / _FINENESS, np.ptp(times) * _FINENESS / _MOST_POINTS)
    points = np.rint((times - times.min()) / step).astype(int)
    size = fft.next_fast_len(_FINENESS * (points.max() + 1), real=True)
    frequencies = fft.rfftfreq(size, step)
    frequencies = frequencies[: max(np.searchsorted(frequencies, 0.5 / gap, "right"), 2)]
    # Each series' own length sets how wide a peak is.
    width = max(_NEIGHBOURS / (FEWEST_CYCLES * longest * frequencies[1]), _NEIGHBOURS * _FINENESS)
    count = int(np.clip(len(frequencies) // width, 1, _MOST_BANDS))
    bands = np.array_split(np.arange(len(frequencies)), count)
    centres, heights = [band.mean() for band in bands], np.zeros(len(frequencies))
    for column in values.T:
        power = abs(fft.rfft(np.bincount(points, column), size)[: len(frequencies)]) ** 2 + 1e-300
        nearby = np.log([np.median(power[band]) for band in bands])
        heights += power / np.exp(np.interp(np.arange(len(power)), centres, nearby))
    allowed = frequencies >= min(1 / longest, frequencies[-1])
    best = frequencies[np.argmax(allowed * heights)]
    return float(best), float(frequencies[1]), max(2 * allowed.sum() / _FINENESS, 1.0)
