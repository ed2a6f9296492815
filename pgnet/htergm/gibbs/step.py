"""The PyMC step method for the graphs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep, Competence
from pymc.util import get_value_vars_from_user_vars
from pytensor.graph.traversal import ancestors

from pgnet.arrays import Flags, Floats
from pgnet.errors import InputError
from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.kernel import sweep
from pgnet.htergm.gibbs.kernel.emission import Room
from pgnet.htergm.gibbs.kernel.state import Given, State
from pgnet.htergm.gibbs.plan import TOO_DENSE


class Hidden(NamedTuple):
    """The data that `GraphStep` needs. Each of its variables has them as `tag.hidden`.

    Variables are given by name, because a copy of a model shares the tags but not the variables.
    """

    given: Given
    spins: Floats  # (P, N) with 0 for those that are missing
    unknown: Flags  # (P, N) the missing ones of nodes that are present
    variables: Mapping[str, str]  # the names of "graphs", and of "missing" and "positive" if any
    parameters: str  # a vector: the transition's three, the positive share, strengths and biases


class GraphStep(BlockedStep):
    """One Gibbs sweep over the graphs, the missing spins and the strengths' signs.

    `pm.sample` picks it by itself for a model from `HTERGM.to_pymc()`.
    """

    name, default_blocked = "graphs", True
    stats_dtypes_shapes: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, vars: Any = None, *, model: Any = None, rng: Any = None, **_: Any) -> None:
        model = pm.modelcontext(model)
        own = [variable for variable in model.free_RVs if hasattr(variable.tag, "hidden")]
        if not own:
            raise InputError("GraphStep needs a model from `HTERGM.to_pymc()`.")
        self.vars, self.rng = get_value_vars_from_user_vars(own, model), np.random.default_rng(rng)
        hidden, free = own[0].tag.hidden, {variable.name for variable in own}
        parameters, names = model[hidden.parameters], dict(hidden.variables)
        # An intervention may have fixed the signs, or cut them off from the strengths.
        if names.get("positive") not in free & {each.name for each in ancestors([parameters])}:
            names.pop("positive", None)
        if not free.issuperset(names.values()):  # a sweep cannot hold graphs or spins fixed
            names = {}
        rest = [variable for variable in own if variable.name not in names.values()]
        self._rest = pm.BinaryGibbsMetropolis(rest, model=model) if rest else None

        given = hidden.given._replace(strength=k.SIGNS if "positive" in names else k.FIXED)
        self._hidden = hidden._replace(given=given, variables=names)
        self._room, self._graphs = Room.of(given), sweep.no_graphs(given)
        (values,) = model.replace_rvs_by_values([parameters])
        self._parameters = model.compile_fn(
            values, inputs=model.value_vars, on_unused_input="ignore"
        )

    def step(self, point: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The next point, and no statistics."""
        given, spins, unknown, names, _ = self._hidden
        if self._rest:
            self._rest.rng = self.rng
            point = self._rest.step(point)[0]
        if not names:
            return point, [{}]
        size, values = len(spins), np.array(self._parameters(point), float)
        shared, strength, bias = np.split(values, [4, 4 + size**2])
        strength, bias = strength.reshape(size, size), bias.reshape(-1, size)
        scalars, spins = np.zeros(len(k.SCALARS)), spins.copy()
        one, other = np.triu_indices(size, 1)
        scalars[[k.DENSITY, k.STABILITY, k.TRANSITIVITY, k.SHARE]] = shared
        if "missing" in names:
            spins[unknown] = 2 * point[names["missing"]] - 1
        wanted = np.zeros(self._graphs.edge.shape, bool)
        wanted[:, one, other] = point[names["graphs"]]
        sweep.set_graphs(given, self._graphs, wanted)

        state = State(self._graphs, spins, strength, bias, scalars, np.array([2**62, 0]))
        sweep.run(given, state, self._room, self.rng, 1, np.empty((0, 0, 4)))
        if state.work[1]:
            raise InputError(TOO_DENSE)
        new = {
            "graphs": self._graphs.edge[:, one, other],
            "missing": spins[unknown] > 0,
            "positive": strength[one, other] > 0,
        }
        moved = {name: new[part].astype(point[name].dtype) for part, name in names.items()}
        return point | moved, [{}]

    @staticmethod
    def competence(var: Any, has_grad: bool) -> Competence:
        """Ideal for the variables that `to_pymc()` marked."""
        return Competence.IDEAL if hasattr(var.tag, "hidden") else Competence.INCOMPATIBLE


pm.step_methods.STEP_METHODS.insert(0, GraphStep)  # of two that are ideal, PyMC takes the first
