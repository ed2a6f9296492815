"""The ready-made PyMC model of a GPNetwork."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt

from pgnet.arguments import is_fixed, register
from pgnet.gp.model import priors
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.pymc.distribution import CoupledMatern
from pgnet.gp.pymc.stable import Stable
from pgnet.jit import Floats


def variable_names(space: ParameterSpace) -> dict[str, str]:
    """The name of the free variable behind each part of z."""
    blocks = {name: block for name, block in space.blocks.items() if block.size}
    return {n: n + ("_z" if b.user_prior is None else "_prior") for n, b in blocks.items()}


def _loadings(label: str, start: Floats) -> Any:
    """Student's t, with `start` as its first point: at 0, no optimiser would find a gradient."""
    return pm.CustomDist(
        label,
        dist=lambda size: pm.StudentT.dist(priors.LOADING_TAILS, size=size),
        support_point=lambda *_: pt.as_tensor(start),
        shape=len(start),
    )


def build(space: ParameterSpace) -> pm.Model:
    """The model with all candidate links present, whose mode is that of `fit(method="map")`."""
    model, data = space.model, space.model.likelihood.data
    coords = dict.fromkeys(("node", "source", "target"), data.nodes) | {"input": data.input_names}
    with pm.Model(
        coords={**coords, "edge": model.edge_names, "row": range(len(data.times))}, model=None
    ) as built:
        parts = dict.fromkeys(space.blocks, pt.zeros(0))
        for name, label in variable_names(space).items():
            block = space.blocks[name]
            if block.user_prior is not None:
                parts[name] = pt.atleast_1d(register(built, label, block.user_prior))
            elif name == "loadings":
                parts[name] = _loadings(label, space.split(space.starts()[0])[name])
            elif name == "strength" and len(model.pairs) and not model.directed:
                parts[name] = pm.Normal(label, shape=block.size, transform=Stable(space))
            else:
                parts[name] = pm.Normal(label, shape=block.size)

        values = space.values(space.theta(parts, pt), pt)
        for name in [name for name in model.forms if not is_fixed(model.full_forms[name])]:
            if name == "rate" and space.coordinates.rates == 1:
                values[name] = pm.Deterministic(name, values[name][0])
            else:
                pm.Deterministic(name, values[name], dims="node")
        if len(model.pairs):
            source, target = model.pairs.T
            pm.Deterministic("coupling", values["coupling"], dims=("target", "source"))
            pm.Deterministic("weight", values["coupling"][target, source], dims="edge")
        if "effects" in values:
            pm.Deterministic("effects", values["effects"], dims=("node", "input"))
        if "shocks" in values:
            pm.Deterministic("shocks", values["shocks"], dims=("target", "source"))
        if "delay" in values:
            values["delay"] = pm.Deterministic("delay", values["delay"][0])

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
