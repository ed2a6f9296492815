"""Cells and whole rows that stand apart from their neighbours in time, and are set aside.

The errors of the readings are a scale mixture: most are normal, and an unknown share are many
times wider. A cell or a row is set aside if it is likelier to be one of those than not.
"""

import numpy as np
import pandas as pd
from scipy import special, stats

from pgnet.arrays import Flags, Floats
from pgnet.gp.choose import evidence
from pgnet.gp.choose.autoregression import Correlation
from pgnet.gp.choose.stand_in import StandIn

_SHARES = np.array([0.001, 0.003, 0.01, 0.03, 0.08])[:, None]  # of outliers, that are tried
_WIDTHS = np.array([3.0, 10.0, 100.0])[:, None]  # of their errors, in usual standard deviations
_WINDOW, _GROSS = 15, 9.0  # rows of a running median; median absolute deviations from it
_SHORT_PAST = 3  # earlier readings, with fewer of which the autoregression lacks a regressor
_BULK = 0.8  # the share of errors from which their usual size and correlation are taken
_ONE_CELL = 3.5  # the most that a single cell adds to its row's distance, in standard deviations
# A spike has about half of its squared distance on each side. With less than this share on one
# side, a reading is the edge of a step, the onset of a response, or the neighbour of a spike.
_EACH_SIDE = 0.2


def gross_rows(stand_in: StandIn) -> Flags:
    """(N, P) a first guess: the rows in which most nodes are far from their running median.

    It finds runs of spoilt rows, such as scans that were scrubbed to zero, which hide each other.
    A response that several series share at one time is no such run.
    """
    data = stand_in.data
    table = pd.DataFrame(stand_in.warped)
    medians = table.groupby(data.series).rolling(_WINDOW, 1, center=True).median().droplevel(0)
    usual = (table - table.groupby(data.series).transform("median")).abs().median()
    far = ((table - medians).abs() > _GROSS * usual) & (usual > 0)
    rows = pd.Series(far.sum(axis=1) > np.maximum(data.seen.sum(axis=1) / 2, 2))
    shared = rows.groupby(data.times).transform("sum") > 1
    return data.seen & (rows & ~shared).to_numpy()[:, None]


def find_outliers(stand_in: StandIn) -> Flags:
    """(N, P) the outliers. Cells that are set aside already are judged anew."""
    data, usable, seen = stand_in.data, stand_in.usable, stand_in.data.seen
    laws = stand_in.law, stand_in.backward_law
    sides = np.array([_standardised(law.errors, usable) for law in laws])
    errors = _standardised(sides.sum(axis=0), usable)
    # A series' first and last readings have only one side.
    alone = np.array([law.past.fading[0] == 0 for law in laws])
    sides = np.where(alone, sides[::-1], sides)
    # Where several series start far from rest, that is how the system was set off, and no error.
    # So readings whose past is still short are measured against the like ones of all series.
    known = np.cumsum(seen, axis=0) - seen
    known -= known[data.opens][data.series]
    for count in range(_SHORT_PAST if len(data.series_names) > 1 else 0):
        if (alike := seen & (known == count)).any():
            far = max(float(np.median(abs(errors[alike])) / special.ndtri(0.75)), 1.0)
            errors, sides = (np.where(alike, part / far, part) for part in (errors, sides))
    dof = 0.6 * usable.sum(axis=0)  # the usual size is itself uncertain

    counts, capped = seen.sum(axis=1), errors.clip(-_ONE_CELL, _ONE_CELL)
    sizes = (capped**2).sum(axis=1) / np.maximum(counts, 1)
    bulk = (counts > 0) & (sizes <= np.quantile(sizes[counts > 0], 1 - _SHARES.max()))
    distances = (seen * Correlation(capped[bulk]).remove(capped) ** 2).sum(axis=1)
    judged = counts > 2
    rows = np.zeros(len(counts), bool)
    if judged.any():
        distances /= np.median(distances[judged] / stats.chi2.median(counts[judged])) + 1e-300
        spikes = (sides**2).sum(axis=2).min(axis=0) > _EACH_SIDE * (errors**2).sum(axis=1)
        rows[judged] = _from_wide_part(distances[judged], counts[judged], dof.sum(), spikes[judged])

    # A rating has no error of a size that its scale would not allow.
    rated = stand_in.model.readings.rated
    judged, cells = seen & ~rows[:, None] & ~rated, np.zeros(seen.shape, bool)
    spikes = ((sides * np.sign(errors)).min(axis=0) > np.sqrt(_EACH_SIDE) * abs(errors))[judged]
    each_dof = np.broadcast_to(dof, seen.shape)[judged]
    cells[judged] = _from_wide_part(errors[judged] ** 2, np.ones(len(spikes)), each_dof, spikes)
    return seen & rows[:, None] | cells


def foretold(stand_in: StandIn) -> Floats:
    """(N, P) each warped reading as its node's earlier and later readings foretell it."""
    laws = stand_in.law, stand_in.backward_law
    errors = np.mean([law.errors * law.deviations for law in laws], axis=0)
    return stand_in.warped - stand_in.spread * errors


def _standardised(errors: Floats, usable: Flags) -> Floats:
    """(N, P) the errors over their usual size, which outliers do not inflate."""
    sizes = np.sort(np.where(usable, abs(errors), np.inf), axis=0)
    quantile = sizes[(_BULK * usable.sum(axis=0)).astype(int), range(errors.shape[1])]
    least = 1e-3 * np.sqrt((usable * errors**2).sum(axis=0) / usable.sum(axis=0)) + 1e-300
    return errors / np.maximum(quantile / special.ndtri(0.5 + _BULK / 2), least)


def _from_wide_part(squares: Floats, counts: np.ndarray, dof: Floats, spikes: Flags) -> Flags:
    """Which sums of `squares` over `counts` errors are of outliers. Only `spikes` can be.

    The usual errors are Student's t with `dof` degrees of freedom.
    """
    usual = -0.5 * (dof + counts) * np.log1p(squares / dof)
    wide = -counts * np.log(_WIDTHS) - 0.5 * (dof + counts) * np.log1p(squares / dof / _WIDTHS**2)
    ratios = special.logsumexp(wide, axis=0, b=1 / len(_WIDTHS)) - usual
    ratios = np.where(spikes, ratios, np.minimum(ratios, 0.0))
    by_share = np.logaddexp(np.log(_SHARES) + ratios, np.log1p(-_SHARES)).sum(axis=1)
    if not evidence.favours(evidence.averaged(by_share)):
        return np.zeros(len(squares), bool)
    return ratios + special.logit(_SHARES[by_share.argmax()]) > 0
