"""Whether the series were low-pass filtered, so that only every few rows tell something new.

A filter empties the high frequencies faster than any network can, and a fit would build loops of
edges to imitate it. By the sampling theorem, thinning such series loses next to nothing.
"""

import numpy as np
from scipy import fft

from pgnet.arrays import Floats
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.stand_in import StandIn

_SHORTEST, _LONGEST, _MOST_WINDOWS = 32, 128, 200  # rows in a window of the spectrum, and windows
_BIN = 3  # frequencies, whose median hides a single line
_EVEN = 0.05  # how far a gap may differ from the median, as a share of it


def further_stride(stand_in: StandIn) -> int:
    """One in how many of the rows to keep: 1, unless the spectrum falls faster than a network's."""
    spectrum = _spectrum(stand_in)
    if spectrum is None:
        return 1
    frequency, power = spectrum
    # The mean of the power below a frequency stands in at a resonance, which falls steeply too.
    level = np.minimum(power, power.cumsum() / np.arange(1, len(power) + 1))
    slope = 2 * max(stand_in.model.order, 3)  # of the smoothest paths, on logarithmic axes
    least = np.maximum.accumulate(level * frequency**slope)
    empty = limits.FILTERED_FALL * power * frequency**slope < least
    if not empty.any():
        return 1
    cutoff = frequency[np.argmax(least == least[empty.argmax()])]
    return max(round(1 / cutoff), 2)


def _spectrum(stand_in: StandIn) -> tuple[Floats, Floats] | None:
    """Frequencies up to Nyquist's, which is 1, and the typical node's power at each (Welch).

    It is taken from stretches of evenly spaced readings, and is None if those are too short.
    """
    data, gap, runs = stand_in.data, np.median(stand_in.data.gaps), []
    for column, usable in zip((stand_in.left * stand_in.spread).T, stand_in.usable.T, strict=True):
        even = abs(np.diff(data.times[usable]) / gap - 1) < _EVEN
        breaks = np.flatnonzero(~even | (np.diff(data.series[usable]) != 0)) + 1
        bounds = np.concatenate([[0], breaks, [usable.sum()]])
        runs.append((column[usable], bounds[:-1], np.diff(bounds)))
    length = min(int(np.median([lengths.max() for *_, lengths in runs])), _LONGEST)
    if length < _SHORTEST:
        return None
    taper, powers = np.kaiser(length, 9.0), []
    for values, firsts, lengths in runs:
        long = zip(firsts[lengths >= length], lengths[lengths >= length], strict=True)
        starts = [
            at for first, n in long for at in range(first, first + n - length + 1, length // 4)
        ]
        if starts:
            windows = values[np.array(starts[:_MOST_WINDOWS])[:, None] + np.arange(length)]
            power = abs(fft.rfft(taper * (windows - windows.mean(axis=1, keepdims=True)))) ** 2
            powers.append(power.mean(axis=0) / (power.mean() + 1e-300))
    count = (length // 2) // _BIN * _BIN
    frequency = np.arange(1, count + 1).reshape(-1, _BIN).mean(axis=1) / (length / 2)
    return frequency, np.median(
        np.array(powers)[:, 1 : count + 1].reshape(len(powers), -1, _BIN), (0, 2)
    )
