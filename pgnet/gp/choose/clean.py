"""The readings and the baseline's terms, each chosen given the others until they settle."""

from dataclasses import replace
from typing import Any

import numpy as np

from pgnet.arrays import Flags, Floats
from pgnet.data.usable import unusable_nodes
from pgnet.gp.choose import evidence, screen
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.courses import choose_courses
from pgnet.gp.choose.cycles import likeliest_cycle
from pgnet.gp.choose.outliers import find_outliers, foretold, gross_rows
from pgnet.gp.choose.spread import choose_spread
from pgnet.gp.choose.stand_in import StandIn
from pgnet.gp.choose.steps import likeliest_step
from pgnet.gp.choose.stride import further_stride
from pgnet.gp.choose.warps import choose_warps
from pgnet.gp.model.likelihood import Likelihood
from pgnet.gp.model.readings import Readings
from pgnet.gp.model.statement import Model


def clean(model: Model) -> Model:
    """The model with its warps, outliers, spread, courses, cycles and steps."""
    lengths = np.bincount(model.data.series, model.data.seen.any(axis=1))
    centred = len(lengths) > 1 and np.median(lengths) >= limits.ROWS_TO_CENTRE
    stand_in = StandIn(replace(model, offsets=bool(centred), drift=0))
    if "outliers" in model.undecided and not model.data.input_names:
        stand_in = _setting_aside(stand_in, gross_rows(stand_in))
    for _ in range(limits.ROUNDS):
        before = stand_in
        for choice in (_stride, _courses, _normalised, _warps, _outliers, _spread, _terms):
            stand_in = choice(stand_in, model)
        if stand_in is before:
            break
    found = stand_in.model
    coefficients = stand_in.coefficients() if stand_in.terms else None
    terms = replace(found.terms, coefficients=coefficients)
    readings = replace(found.readings, fills=_fills(stand_in))
    if not (model.shared_response or "shared_response" in model.undecided):
        found = replace(found, shared_response=False, courses=None)
    return replace(found, offsets=model.offsets, drift=model.drift, terms=terms, readings=readings)


def _fills(stand_in: StandIn) -> Floats | None:
    """What takes the outliers' place in a large table, whose filter is fast only without holes."""
    model, data = stand_in.model, stand_in.data
    if not len(model.readings.outliers):
        return None
    holes = replace(data, values=np.where(stand_in.usable, data.values, np.nan))
    whole, holed = (Likelihood(one, model.order, model.directed).work for one in (data, holes))
    if holed < max(limits.SLOWED_BY_HOLES * whole, limits.SKETCH_WORK):
        return None
    return foretold(stand_in)[tuple(model.readings.outliers.T)]


def _with(stand_in: StandIn, **changes: Any) -> StandIn:
    return StandIn(replace(stand_in.model, **changes))


def _stride(stand_in: StandIn, asked: Model) -> StandIn:
    """Thin the rows if they were filtered, and then choose all else afresh."""
    further = further_stride(stand_in) if "stride" in asked.undecided else 1
    if further > 1:  # beside a strong cycle, the spectrum falls steeply too
        stand_in = _terms(stand_in, replace(asked, undecided=asked.undecided - {"steps"}))
        further = further_stride(stand_in)
    readings = Readings(stride=further * stand_in.model.readings.stride)
    if further == 1 or unusable_nodes(readings.thinned(asked.data)):
        return stand_in
    return _with(stand_in, readings=readings, terms=asked.terms, spread=None)


def _courses(stand_in: StandIn, asked: Model) -> StandIn:
    """Look for courses even if the model leaves them to the network: they are no trait."""
    model = stand_in.model
    if len(model.data.series_names) == 1:
        return stand_in
    without = _with(stand_in, shared_response=False) if model.shared_response else stand_in
    courses = choose_courses(without, asked.shared_response)
    if courses is None:
        return without
    if model.shared_response and (courses == model.trends.courses).all():
        return stand_in
    return _with(stand_in, shared_response=True, courses=courses)


def _normalised(stand_in: StandIn, asked: Model) -> StandIn:
    """Look for a fixed sum before a warp hides it. It may show only once a course is out."""
    model = stand_in.model
    if "normalised" not in asked.undecided or model.normalised or model.readings.warped:
        return stand_in
    if not screen.is_normalised(replace(stand_in.data, values=stand_in.leave(stand_in.warped))):
        return stand_in
    return _with(stand_in, normalised=True)


def _warps(stand_in: StandIn, asked: Model) -> StandIn:
    if "warp" not in asked.undecided and not any(asked.data.kinds):
        return stand_in
    before = stand_in.model.readings
    readings = replace(before, warps=choose_warps(stand_in, "warp" in asked.undecided))
    same = [warp[:3] for warp in readings.warps] == [warp[:3] for warp in before.warps]
    if same or not (readings.warped or before.warped):
        return stand_in
    return _with(stand_in, readings=readings)


def _outliers(stand_in: StandIn, asked: Model) -> StandIn:
    for _ in range(limits.ROUNDS if "outliers" in asked.undecided else 0):
        before, stand_in = stand_in, _setting_aside(stand_in, find_outliers(stand_in))
        if stand_in is before:
            break
    return stand_in


def _setting_aside(stand_in: StandIn, cells: Flags) -> StandIn:
    """The stand-in with these outliers, but for nodes that would have too little else."""
    data = stand_in.data
    rest = np.where(cells, np.nan, data.values)
    enough = cells.sum(axis=0) <= limits.MOST_OUTLIERS * data.seen.sum(axis=0)
    cells = cells & enough & (np.fmax.reduce(rest) > np.fmin.reduce(rest))
    if np.array_equal(cells, data.seen & ~stand_in.usable):
        return stand_in
    return _with(stand_in, readings=replace(stand_in.model.readings, outliers=np.argwhere(cells)))


def _spread(stand_in: StandIn, asked: Model) -> StandIn:
    if "spread" not in asked.undecided:
        return stand_in
    spread = choose_spread(stand_in)
    return stand_in if spread is stand_in.model.spread else _with(stand_in, spread=spread)


def _terms(stand_in: StandIn, asked: Model) -> StandIn:
    """Add the likeliest further step or cycle for as long as one is likely, starting afresh."""
    finders = {"steps": likeliest_step, "cycles": likeliest_cycle}
    tried = [find for name, find in finders.items() if name in asked.undecided]
    before = stand_in
    if stand_in.model.terms is not asked.terms:
        stand_in = _with(stand_in, terms=asked.terms)
    for _ in range(limits.MOST_TERMS if tried else 0):
        gain, terms = max((find(stand_in) for find in tried), key=lambda found: found[0])
        if not evidence.favours(gain):
            break
        stand_in = _with(stand_in, terms=terms)
    old, new = before.model.terms, stand_in.model.terms
    same = np.array_equal(old.steps, new.steps) and np.array_equal(old.periods, new.periods)
    return before if same else stand_in
