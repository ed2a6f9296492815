"""Settle what the user left open, from quick fits without edges."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pgnet.arguments import is_fixed
from pgnet.gp.choose import drift, screen
from pgnet.gp.model import inputs, response
from pgnet.gp.model.baseline import ROWS_TO_A_PIECE, series_means
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.optimise import descend
from pgnet.gp.model.statement import Settings
from pgnet.jit import Floats

_RESPONSE_Z = 2.0  # lenient, because removing a response that is not there costs only one series
_LONG = 100  # memories in a series, from which centring alone moves the decay by about 2% at most
_NO_PAIRS = np.zeros((0, 2), np.int64)
_PIECES = (1, 2, 4, 8, 16)
_MEMORIES_TO_A_PIECE = 8
_DRIFTING = 0.5  # the prior share of nodes that drift, if any do
_DRIFT_MARGIN, _SECOND_NODE = 3.0, 1.0  # the least log Bayes factors: of all, and of the runner-up
_TIE, _PLAINLY_SMOOTH, _PLAINLY_ROUGH = 0.5, 1.0, 3.0  # differences in log density, for each node
_ENOUGH = 4000  # readings of a node in one series, to choose the order and the drift from
_SHARED = 0.15  # of the variance, from which a course that inputs do not explain is taken out
_ORDER_NODES = 12  # that are asked; they are spread over the table


def decide(settings: Settings) -> Settings:
    """The settings with every open choice made."""
    if all(map(is_fixed, settings.forms.values())):
        return settings
    if settings.shocks is None:
        settings = replace(settings, shocks=settings.directed)
    if settings.data.input_names:
        return _decide_with_inputs(settings)
    if len(settings.data.series_names) > 1:
        settings = _decide_between_series(settings)
    # Replicates are often normalised time by time, which shows only once their course is out.
    adjusted = settings.baseline.rest
    if adjusted is not settings.data:
        screen.refuse_copies(adjusted)
    if settings.normalised is None:
        settings = replace(settings, normalised=screen.is_normalised(adjusted))
    if settings.drift is None:
        settings = replace(settings, drift=_pieces_of_drift(settings))
    if settings.open_order:
        settings = replace(settings, order=_best_order(settings), open_order=False)
    return settings


def _decide_with_inputs(settings: Settings) -> Settings:
    """The choices for what a rough response to the inputs leaves, so that they spare the rest."""
    data = settings.data
    values = data.values - response.to_inputs(data)
    left = replace(data, values=values, inputs=data.inputs[:, :0], input_names=())
    chosen = decide(replace(settings, data=left, targets=(), begin=None))
    if settings.shared_response is None and chosen.shared_response:
        # The rough response leaves a trace in all series, which the network itself will explain.
        both = (replace(chosen, shared_response=on, drift=0) for on in (False, True))
        before, after = (np.nanvar(one.baseline.rest.values, 0) for one in both)
        large = np.mean((before - after) / np.nanvar(data.values, 0)) >= _SHARED
        chosen = replace(chosen, shared_response=bool(large))
    at_rest = inputs.need_the_start(data, bool(chosen.offsets))
    begin = settings.begin or ("rest" if at_rest else "anywhere")
    return replace(chosen, data=data, targets=settings.targets, begin=begin)


def _decide_between_series(settings: Settings) -> Settings:
    """Offsets and a shared response."""
    if settings.shared_response is None:
        centred = replace(settings, offsets=settings.offsets is not False, long=True)
        objective, z, _ = _fit_alone(centred)
        errors = objective.likelihood.innovations(for_all_series(objective.values(z)))[0]
        found = response.evidence(settings.data, errors) > _RESPONSE_Z
        settings = replace(settings, shared_response=found)
    if settings.offsets is None:
        settings = replace(settings, offsets=_needs_offsets(settings))
    if settings.offsets:
        objective, z, _ = _fit_alone(replace(settings, long=True))
        settings = replace(settings, long=_memories(objective, z) > _LONG)
    return settings


def _fit_alone(settings: Settings, peaks: bool = False) -> tuple[Objective, Floats, float]:
    """A rough MAP fit without edges, from the middle of the prior or from each of its `peaks`."""
    objective = replace(settings, pairs=_NO_PAIRS, shocks=False).objective(prior=True)
    starts = objective.space.starts() if peaks else [np.zeros(objective.space.size)]
    ends = (descend(objective, start, 100, 0.02, lambda: None) for start in starts)
    return objective, *min(ends, key=lambda end: end[1])


def _memories(objective: Objective, z: Floats) -> float:
    """How many times a typical series outlasts the slowest part of a fit."""
    values, data = objective.values(z), objective.likelihood.data
    rates = values["rate"] if objective.space.order > 1 else values["decay"]
    times = pd.Series(data.times).groupby(data.series)
    return float(min(values["decay"].min(), rates.min()) * (times.max() - times.min()).median())


def _needs_offsets(settings: Settings) -> bool:
    """Needless offsets cost only a little power, so they stay unless the data rule them out."""
    plain = replace(settings, offsets=False)
    objective, z, value = _fit_alone(plain)
    if _memories(objective, z) < 3:  # so slow a process may be offsets in disguise
        return True
    between = np.nanstd(series_means(objective.likelihood.data), axis=0)
    return _fit_alone(replace(plain, forms={**plain.forms, "offset": 0.7 * between}))[2] < value


def _each_alone(settings: Settings) -> list[Settings]:
    plain, count = replace(settings.without_priors(), normalised=False), len(settings.data.nodes)
    return [plain.keep_nodes(np.arange(count) == node) for node in range(count)]


def _shortened(alone: Settings, spread: bool) -> Settings:
    """One node with only enough readings in each series: the first, or some `spread` over it."""
    data, seen = alone.data, alone.data.seen[:, 0]
    counts = np.bincount(data.series, seen).astype(int)
    if counts.max() <= _ENOUGH:
        return alone
    place = seen.cumsum() - 1 - (counts.cumsum() - counts)[data.series]
    keep = place % (counts // _ENOUGH + 1)[data.series] == 0 if spread else place < _ENOUGH
    opens = np.diff(data.series, prepend=-1) != 0
    return replace(alone, data=data.keep_rows(keep & seen | opens))


def _pieces_of_drift(settings: Settings) -> int:
    """0, unless drift is likely in at least two nodes: one alone cannot make an edge."""
    data = settings.data
    rows = np.median(np.bincount(data.series, data.seen.any(axis=1)))
    levels = [pieces for pieces in _PIECES if pieces * ROWS_TO_A_PIECE <= rows]
    if not levels:
        return 0
    factors = np.array([_drift_factors(_shortened(n, True), levels) for n in _each_alone(settings)])
    totals = np.logaddexp(factors + np.log(_DRIFTING), np.log1p(-_DRIFTING)).sum(axis=0)
    likely = (np.sort(factors, axis=0)[-2] > _SECOND_NODE) & (totals > _DRIFT_MARGIN)
    return levels[int(np.argmax(np.where(likely, totals, -np.inf)))] if likely.any() else 0


def _drift_factors(alone: Settings, levels: list[int]) -> list[float]:
    """For one node, the log Bayes factor for drift with each number of pieces."""
    plain, z, _ = _fit_alone(alone, peaks=True)
    values, factors = plain.values(z), []
    without = float(plain.loglik(z) - 0.5 * z @ z)
    for pieces in levels:
        other, z, _ = _fit_alone(replace(alone, drift=pieces), peaks=True)
        found = {name: value for name, value in other.values(z).items() if name != "mean"}
        loglik = drift.marginal_loglik(plain.likelihood, values | found, pieces)
        # A piece that the process itself outlasts would take away the process.
        brief = pieces > 1 and _memories(other, z) < _MEMORIES_TO_A_PIECE * pieces
        factors.append(-np.inf if brief else plain.weight * loglik - float(z @ z) / 2 - without)
    return factors


def _best_order(settings: Settings) -> int:
    """2, unless the paths are plainly smoother or plainly rough.

    With a fast rate order 2 becomes order 1, but not the reverse. So a tie between them, as where
    readings are far apart, must not go to order 1, which would explain smoothness by false edges.
    """
    nodes = _each_alone(settings)
    nodes = [_shortened(node, False) for node in nodes[:: -(-len(nodes) // _ORDER_NODES)]]

    def density(order: int, **forms: str) -> float:
        changed = (replace(node, order=order, forms={**node.forms, **forms}) for node in nodes)
        return -sum(_fit_alone(node, peaks=True)[2] for node in changed) / len(nodes)

    first, second = density(1), density(2)
    if first > second - _TIE and first > density(2, decay="rate") + _PLAINLY_ROUGH:
        return 1
    return 3 if density(3) > second + _PLAINLY_SMOOTH else 2
