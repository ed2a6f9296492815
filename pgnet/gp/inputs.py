"""What was done to the system, and the mean response to it.

An input holds its value until the next row of its series, and is zero before the first.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from pgnet.data.container import Data
from pgnet.data.sheet import same_name
from pgnet.errors import InputError
from pgnet.jit import Floats, Ints

KINDS = ("stimulus", "knockout", "inhibitor")
_SPELLINGS = {"dose": "stimulus", "knock-out": "knockout", "knock_out": "knockout"}


class Target(NamedTuple):
    """A node that an input is known to act on."""

    input: str
    node: str
    kind: str


def find_name(name: Any, names: tuple[str, ...], what: str) -> str:
    """The table's own spelling of a name."""
    close = [other for other in names if same_name(str(name), other)]
    if str(name) not in names and len(close) != 1:
        raise InputError(f"{name!r} is not {what}.")
    return str(name) if str(name) in names else close[0]


def parse_targets(listed: str) -> dict[str, list[tuple[str, str]]]:
    """The mapping that the command line spells as `drug=MEK:inhibitor,egf=EGFR`."""
    found: dict[str, list[tuple[str, str]]] = {}
    for name, sign, rest in (part.partition("=") for part in listed.split(",")):
        if not sign:
            raise InputError(
                f"Targets are written like drug=MEK:inhibitor,egf=EGFR, not {listed!r}."
            )
        node, colon, kind = rest.rpartition(":")
        found.setdefault(name.strip(), []).append((node, kind) if colon else (rest, "stimulus"))
    return found


def check_inputs(data: Data, targets: Mapping[Any, Any] | None) -> tuple[Target, ...]:
    """Refuse inputs that are unclear, and return `{input: (node, kind)}` as rows."""
    for row, at in np.argwhere(np.isnan(data.inputs)):
        raise InputError(
            f"Input {data.input_names[at]!r} is empty in row {data.rows[row]}: write 0 for off."
        )
    together = (np.diff(data.times) == 0) & (np.diff(data.series) == 0)
    for row, at in np.argwhere(together[:, None] & (np.diff(data.inputs, axis=0) != 0)):
        raise InputError(
            f"Rows {data.rows[row]} and {data.rows[row + 1]} have one time but differ in input "
            f"{data.input_names[at]!r}: if they are separate experiments, name these with `series`."
        )
    found = []
    for name, given in (targets or {}).items():
        name = find_name(name, data.input_names, "an input")
        for one in given if isinstance(given, list) else [given]:
            node, kind, *rest = (
                one if isinstance(one, tuple) and len(one) > 1 else (one, "stimulus")
            )
            kind = _SPELLINGS.get(str(kind).strip().lower(), str(kind).strip().lower())
            if rest or kind not in KINDS:
                raise InputError(
                    f"A target is (node, kind), with a kind from {KINDS}, not {one!r}."
                )
            found.append(Target(name, find_name(node, data.nodes, "a node"), kind))
    check_ranges(data.inputs, data.input_names, tuple(found))
    return tuple(found)


def check_effects(effects: ArrayLike | None, data: Data) -> Floats | None:
    """What the user gave for B, as an array (P, inputs)."""
    matrix, shape = np.array(effects, float), (len(data.nodes), len(data.input_names))
    if effects is not None and (matrix.shape != shape or not np.isfinite(matrix).all()):
        raise InputError(f"`effects` must be finite, with the shape {shape} of nodes and inputs.")
    return None if effects is None else matrix


def check_ranges(inputs: Floats, names: tuple[str, ...], targets: tuple[Target, ...]) -> None:
    """A knock-out is 0 or 1, and an inhibitor lies between these."""
    for name, _, kind in targets:
        values = inputs[:, names.index(name)]
        if kind == "knockout" and not np.isin(values, (0, 1)).all():
            raise InputError(f"The knock-out {name!r} must be 0 or 1.")
        if kind == "inhibitor" and not ((values >= 0) & (values <= 1)).all():
            raise InputError(
                f"The inhibitor {name!r} must be the share that it blocks, from 0 to 1."
            )


def interventions(
    inputs: Floats, names: tuple[str, ...], nodes: tuple[str, ...], targets: tuple[Target, ...]
) -> tuple[np.ndarray, Floats]:
    """(rows, P) which nodes are knocked out, and the share of their effects that is left."""
    out, gain = np.zeros((len(inputs), len(nodes)), bool), np.ones((len(inputs), len(nodes)))
    for name, node, kind in targets:
        if node in nodes:
            values = inputs[:, names.index(name)]
            out[:, nodes.index(node)] |= (kind == "knockout") & (values == 1)
            gain[:, nodes.index(node)] *= 1 - values * (kind == "inhibitor")
    return out, gain


class Response:
    """The mean path (N, P) of dx/dt = -K x + effects input(t), from 0 in each series."""

    def __init__(self, data: Data, stiffness: Floats, effects: Floats) -> None:
        size, follows = len(stiffness), np.diff(data.series, prepend=-1) == 0
        self._rows: Ints = np.flatnonzero(follows)
        self._gaps, self._gap_of = np.unique(
            np.diff(data.times)[self._rows - 1], return_inverse=True
        )
        # With the inputs as states that stay put, a step is one matrix exponential.
        self._drift = np.zeros((size + effects.shape[1],) * 2)
        self._drift[:size] = np.hstack([-stiffness, effects])
        self._steps = linalg.expm(self._gaps[:, None, None] * self._drift)[:, :size]
        self._states = np.hstack([np.zeros((len(follows), size)), data.inputs])
        self.path = self._states[:, :size]
        for row, gap in zip(self._rows, self._gap_of, strict=True):
            self.path[row] = self._steps[gap] @ self._states[row - 1]

    def pull_back(self, slope: Floats) -> Floats:
        """The gradient in [-K, effects], from that in `path`."""
        size, slope = slope.shape[1], slope.copy()
        bars = np.zeros((len(self._gaps), *self._drift.shape))
        for row, gap in zip(self._rows[::-1], self._gap_of[::-1], strict=True):
            bars[gap, :size] += np.outer(slope[row], self._states[row - 1])
            slope[row - 1] += slope[row] @ self._steps[gap, :, :size]
        total = np.zeros_like(self._drift)
        for gap, bar in zip(self._gaps, bars, strict=True):
            total += gap * linalg.expm_frechet(gap * self._drift.T, bar, compute_expm=False)
        return total[:size]
