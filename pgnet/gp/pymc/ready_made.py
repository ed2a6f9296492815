"""The ready-made PyMC model of a GPNetwork."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from pgnet.arguments import is_fixed, register
from pgnet.arrays import Floats
from pgnet.gp.model import priors
from pgnet.gp.model.parameters import DRIVER_PARAMETERS, ParameterSpace
from pgnet.gp.pymc.distribution import CoupledMatern
from pgnet.gp.pymc.stable import Stable


def variable_names(space: ParameterSpace) -> dict[str, str]:
    """The name of the free variable behind each part of z."""
    blocks = {name: block for name, block in space.blocks.items() if block.size}
    return {n: n + ("_z" if b.user_prior is None else "_prior") for n, b in blocks.items()}


def _started(label: str, law: Callable[..., Any], start: Floats) -> Any:
    """A variable whose first point is `start`. At loadings of 0 no optimiser finds a gradient."""
    return pm.CustomDist(
        label,
        dist=lambda size: law(size=size),
        support_point=lambda *_: pt.as_tensor(start),
        shape=len(start),
    )


def build(space: ParameterSpace) -> pm.Model:
    """The model with all candidate links present, whose mode is that of `fit(method="map")`."""
    model, data = space.model, space.model.likelihood.data
    coords: dict[str, Any] = dict.fromkeys(("node", "source", "target"), data.nodes)
    coords |= {"input": data.input_names}
    coords |= {"driver": range(1, model.hidden + 1)} if model.hidden else {}
    start, student = space.split(space.starts()[0]), partial(pm.StudentT.dist, priors.LOADING_TAILS)
    with pm.Model(
        coords={**coords, "edge": model.edge_names, "row": range(len(data.times))}, model=None
    ) as built:
        parts = dict.fromkeys(space.blocks, pt.zeros(0))
        for name, label in variable_names(space).items():
            block = space.blocks[name]
            if block.user_prior is not None:
                parts[name] = pt.atleast_1d(register(built, label, block.user_prior))
            elif name == "loadings":
                parts[name] = _started(label, student, start[name])
            elif name in DRIVER_PARAMETERS:
                parts[name] = _started(label, pm.Normal.dist, start[name])
            elif name == "strength" and len(model.pairs) and not model.directed:
                parts[name] = pm.Normal(label, shape=block.size, transform=Stable(space))
            else:
                parts[name] = pm.Normal(label, shape=block.size)

        theta = space.theta(parts, pt)
        values = space.values(theta, pt)
        for name in [name for name in model.forms if not is_fixed(model.full_forms[name])]:
            if name == "rate" and space.coordinates.rates == 1:
                values[name] = pm.Deterministic(name, values[name][0])
            else:
                pm.Deterministic(name, values[name], dims="node")
        if len(model.pairs):
            coupling, root = values["coupling"], pt.sqrt(values["decay"])
            if model.leaks is not None:  # as in a result's own `coupling`
                coupling = coupling - model.leaks * pt.outer(root, root)
            pm.Deterministic("coupling", coupling, dims=("target", "source"))
            pm.Deterministic("weight", space.edge_weights(theta, values, pt), dims="edge")
        if "effects" in values:
            pm.Deterministic("effects", values["effects"], dims=("node", "input"))
        if "shocks" in values:
            pm.Deterministic("shocks", values["shocks"], dims=("target", "source"))
        if "delay" in values:
            values["delay"] = pm.Deterministic("delay", values["delay"][0])
        for name in [name for name in DRIVER_PARAMETERS if space.blocks[name].size]:
            dims = ("node", "driver") if name == "drivers" else "driver"
            pm.Deterministic(name, values[name], dims=dims)

        targets: dict[str, list[tuple[str, str]]] = {}
        for name, node, kind in model.targets:
            targets.setdefault(name, []).extend([(node, kind)] * (node in data.nodes))
        values |= {"order": model.order, "directed": model.directed, "targets": targets}
        readings = CoupledMatern("y", observed=data, dims=("row", "node"), **values)
        if model.weight != 1:
            # The baseline uses up some of the readings, and misfit makes the rest count for less.
            loglik = pm.logp(readings, data.values)
            excess = pt.switch(pt.isinf(loglik), 0.0, (1 - model.weight) * loglik)
            pm.Potential("shared_response", -excess)
    return built
