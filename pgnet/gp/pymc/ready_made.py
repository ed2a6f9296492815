"""The ready-made PyMC model of a GPNetwork."""

import pymc as pm
import pytensor.tensor as pt

from pgnet.arguments import is_prior, register
from pgnet.gp.model.objective import Objective
from pgnet.gp.pymc.distribution import CoupledMatern
from pgnet.gp.pymc.stable import Stable


def build(objective: Objective) -> pm.Model:
    """The model whose posterior mode minimises `objective`."""
    space, data = objective.space, objective.likelihood.data
    joint = " -> " if space.directed else " - "
    coords = {
        "node": data.nodes,
        "source": data.nodes,
        "target": data.nodes,
        "edge": [joint.join(data.nodes[end] for end in pair) for pair in space.pairs],
        "input": data.input_names,
        "row": range(len(data.times)),
    }
    with pm.Model(coords=coords, model=None) as model:
        parts = {}
        for name, where in space.slices.items():
            size, block = where.stop - where.start, space.blocks.get(name)
            if block is not None and is_prior(block.form):
                own = register(model, f"{name}_prior", block.form)
                parts[name] = pt.atleast_1d(own)
            elif name == "strength" and len(space.pairs) and not space.directed:
                parts[name] = pm.Normal("strength_z", shape=size, transform=Stable(space))
            else:
                parts[name] = pm.Normal(f"{name}_z", shape=size) if size else pt.zeros(0)

        values = space.values(space.theta(parts, pt), pt)
        for name in [*space.blocks, *(["decay"] if space.tied else [])]:
            if name == "rate" and space.blocks[name].size == 1:
                values[name] = pm.Deterministic(name, values[name][0])
            else:
                pm.Deterministic(name, values[name], dims="node")
        if len(space.pairs):
            source, target = space.pairs.T
            pm.Deterministic("coupling", values["coupling"], dims=("target", "source"))
            pm.Deterministic("weight", values["coupling"][target, source], dims="edge")
        if "effects" in values:
            pm.Deterministic("effects", values["effects"], dims=("node", "input"))
        if "shocks" in values:
            pm.Deterministic("shocks", values["shocks"], dims=("target", "source"))

        targets: dict[str, list[tuple[str, str]]] = {}
        for name, node, kind in objective.likelihood.targets:
            targets.setdefault(name, []).extend([(node, kind)] * (node in data.nodes))
        readings = CoupledMatern(
            "y",
            order=space.order,
            directed=space.directed,
            observed=data,
            targets=targets,
            dims=("row", "node"),
            **values,
        )
        if objective.weight != 1:
            # Taking out a shared response or drift uses up some of the readings.
            loglik = pm.logp(readings, data.values)
            excess = pt.switch(pt.isinf(loglik), 0.0, (1 - objective.weight) * loglik)
            pm.Potential("shared_response", -excess)
    return model
