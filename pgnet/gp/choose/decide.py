"""Settle a model's open choices. They depend on the model and the data, never on the engine."""

from dataclasses import replace

import numpy as np

from pgnet.gp.choose import screen
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.clean import clean
from pgnet.gp.choose.drift import pieces_of_drift
from pgnet.gp.choose.offsets import needs_offsets
from pgnet.gp.choose.quick_fit import asked_nodes, lone_node, quick_fit
from pgnet.gp.model.baseline import response_to_inputs
from pgnet.gp.model.inputs import need_the_start
from pgnet.gp.model.readings import Readings
from pgnet.gp.model.statement import Model
from pgnet.gp.model.terms import Terms

_FROM_EVIDENCE = ("order", "offsets", "long", "shared_response", "drift")


def decide(model: Model) -> Model:
    """The model with every open choice made."""
    data = model.data
    if not (model.undecided or model.hidden or any(data.kinds) or model.terms.columns(data).size):
        return model
    if model.directed and len(data.nodes) > limits.FEW_NODES:
        model = replace(model, undecided=model.undecided - {"normalised"})
    model = clean(model)
    found = _decide_without_edges(_without_edges(model))
    chosen = {name: getattr(found, name) for name in _FROM_EVIDENCE}
    if "begin" in model.undecided:
        chosen["begin"] = "rest" if need_the_start(model.data, found.offsets) else "anywhere"
    model = replace(model, **chosen)
    if model.hidden or model.undecided & {"hidden", "leaks", "widening"}:
        from pgnet.gp.choose.with_edges import decide_with_edges  # importing it compiles a search

        model = decide_with_edges(model)
    return replace(model, undecided=frozenset())


def _without_edges(model: Model) -> Model:
    """The model's nodes, each on its own and at rest, on a table that needs no more cleaning."""
    data = model.measured
    if model.spread is not None:
        levelled = replace(model, offsets=len(data.series_names) > 1)
        levels = levelled.baseline.at(data.series, data.times)
        even = (data.values - levels) / model.spread_at(data.series, data.times)
        data = replace(data, values=levels + even)
    plain = replace(model, data=data, readings=Readings(), terms=Terms(), spread=None, hidden=0)
    plain = replace(plain, pairs=model.pairs[:0], belief=model.belief[:0], targets=())
    plain = replace(plain, directed=False, shocks=False, delay=False, begin="rest")
    if model.directed and len(model.data.nodes) > limits.FEW_NODES:
        return plain.without_priors().keep_nodes(asked_nodes(plain))
    return plain


def _decide_without_edges(model: Model) -> Model:
    """Each choice in turn, from what a rough response to the inputs leaves."""
    data, undecided = model.data, model.undecided
    left = data.values - response_to_inputs(data)
    model = replace(model, data=replace(data, values=left, inputs=left[:, :0], input_names=()))
    if "offsets" in undecided:
        model = replace(model, offsets=needs_offsets(model))
    if model.offsets:
        memories = quick_fit(replace(model, long=True)).memories
        model = replace(model, long=memories > limits.LONG_SERIES)
    if model.has_baseline:
        screen.refuse_copies(model.adjusted)
    if "drift" in undecided:
        model = replace(model, drift=pieces_of_drift(model))
    if "order" in undecided:
        model = replace(model, order=_best_order(model))
    if data.input_names and model.shared_response and "shared_response" in undecided:
        both = (replace(model, shared_response=on, drift=0) for on in (False, True))
        before, after = (np.nanvar(one.adjusted.values, 0) for one in both)
        share = np.mean((before - after) / np.nanvar(data.values, 0))
        model = replace(model, shared_response=bool(share >= limits.RESPONSE_SHARE))
    return model


def _best_order(model: Model) -> int:
    """2, unless the paths are plainly smoother or plainly rough."""
    asked = np.flatnonzero(asked_nodes(model)).tolist()
    nodes = [lone_node(model, node, spread=False) for node in asked]

    def density(order: int, **forms: str) -> float:
        changed = (replace(node, order=order, forms={**node.forms, **forms}) for node in nodes)
        return float(np.mean([quick_fit(node, all_peaks=True).log_density for node in changed]))

    first, second = density(1), density(2)
    tied = first > second - limits.ORDER_TIE
    if tied and first > density(2, decay="rate") + limits.PLAINLY_ROUGH:
        return 1
    return 3 if density(3) > second + limits.PLAINLY_SMOOTH else 2
