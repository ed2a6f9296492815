"""A user's PyMC prior, compiled for a point estimate."""

import threading
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from pgnet.arguments import register
from pgnet.arrays import Floats


class OwnPrior:
    """Maps a free vector z onto the prior's support. z = 0 is the middle of the prior."""

    def __init__(self, prior: Any) -> None:
        model = pm.Model(model=None)
        variable = register(model, "prior", prior)
        (free,) = model.value_vars
        (value,) = model.replace_rvs_by_values([variable])
        density = model.logp(jacobian=False)  # as pm.find_MAP has it
        z = pt.dvector()
        start = model.initial_point()[free.name]
        # A prior that has no transform is in the data's units, so z counts its own spreads.
        draws = pm.draw(variable, 200, random_seed=0)
        unit = 1.0 if model.rvs_to_transforms[variable] else draws.std(axis=0)
        moved = {free: pt.specify_shape(start + unit * z.reshape(start.shape), start.shape)}
        value, density = graph_replace([value, density], moved)
        outputs = [value.ravel(), pt.grad(value.sum(), z), density, pt.grad(density, z)]
        self._function = model.compile_fn(outputs, inputs=[z], point_fn=False)
        self._lock = threading.Lock()  # a compiled function keeps its arguments in shared storage

    def __call__(self, z: Floats) -> list[Floats]:
        """The parameter and its slope in z, then the log density and its slope."""
        with self._lock:
            return self._function(z)
