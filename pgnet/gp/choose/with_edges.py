"""The choices that can only be made beside the likely edges: drivers, order, leaks, widening."""

from dataclasses import replace

import numpy as np

from pgnet.gp.choose import absent_edges, evidence, widening
from pgnet.gp.choose.drivers import driver_start, with_drivers
from pgnet.gp.choose.sketch import Sketch, fewer_rows, sketched_nodes, to_sketch
from pgnet.gp.choose.thresholds import MOST_NODES_TO_REORDER
from pgnet.gp.model.statement import Model
from pgnet.gp.model.warps import Warp


def decide_with_edges(model: Model) -> Model:
    """The model with those choices made, from a sketch of its network."""
    nodes, undecided = sketched_nodes(model), model.undecided
    whole = to_sketch(model, nodes)
    part, count = fewer_rows(whole), None if "hidden" in undecided else model.hidden
    only_white = model.directed and not nodes.all()
    found = with_drivers(part, count, only_white, _has_unknown_depth(model))
    if "order" in undecided and model.order == 2 and len(nodes) <= MOST_NODES_TO_REORDER:
        found = _or_smoother(found)
    model = replace(model, order=found.model.order, hidden=found.model.hidden)
    leaks, wider = "leaks" in undecided, "widening" in undecided
    if leaks or wider:
        if part is not whole or found.model.widening > 1:
            found = found.continued(replace(found.model, other_readings=None, widening=1.0))
        # Among some of the nodes, paths through the others would count as misfit.
        if nodes.all():
            model = replace(model, **absent_edges.judge(found, leaks, wider)._asdict())
    if wider:
        largest = max(widening.from_blocks(found), widening.from_lags(found), model.widening)
        model = replace(model, widening=largest)
    if not model.hidden:
        return model
    start = np.zeros((len(nodes) + 2, model.hidden))
    start[np.append(nodes, [True, True])] = driver_start(found)
    return replace(model, driver_start=start)


def _or_smoother(sketch: Sketch) -> Sketch:
    """The sketch, or one of order 3 if that is likelier.

    Single nodes may leave the order on a knife's edge, where the network leaves no doubt.
    """
    smoother = Sketch.of(replace(sketch.model, order=3, driver_start=driver_start(sketch)))
    return smoother if evidence.favours(smoother.evidence - sketch.evidence) else sketch


def _has_unknown_depth(model: Model) -> bool:
    """Whether most nodes are counts, stated or skewed whole numbers, and no depth is given."""
    data, warps = model.data, model.readings.warps or [Warp()] * len(model.data.nodes)
    whole = ~((data.values % 1 > 0) | (data.values < 0)).any(axis=0)
    skewed = np.array([warp.name in ("logarithm", "square root") for warp in warps])
    kinds = np.array(data.kinds or [""])
    counts = (kinds == "counts") | (kinds == "") & whole & skewed
    return data.depth is None and bool(counts.mean() > 0.5)
