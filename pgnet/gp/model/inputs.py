"""What was done to the system.

An input holds its value until the next row of its series, and is zero before the first.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgnet.arrays import Floats
from pgnet.data.container import Data
from pgnet.data.names import same_name
from pgnet.errors import InputError
from pgnet.gp.kalman.layout import Drive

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
            paired = isinstance(one, tuple) and len(one) > 1
            node, kind, *rest = one if paired else (one, "stimulus")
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
    """A knock-out is 0 or 1, and an inhibitor lies between 0 and 1."""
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


def acting(data: Data) -> Floats:
    """(N, inputs) the inputs over the gap before each row, and 0 at a series' first time."""
    moved = data.opens | (np.diff(data.times, prepend=np.nan) != 0)
    before = np.roll(data.inputs, 1, axis=0) * ~data.opens[:, None]
    return before[np.flatnonzero(moved)[moved.cumsum() - 1]]


def held_levels(data: Data, targets: tuple[Target, ...]) -> Floats:
    """(P,) where a knock-out holds each node: at its mean reading meanwhile, or else at 0."""
    during = interventions(acting(data), data.input_names, data.nodes, targets)[0] & data.seen
    return np.where(during, data.values, 0.0).sum(axis=0) / np.maximum(during.sum(axis=0), 1)


def drive(data: Data, targets: tuple[Target, ...], held: Floats) -> Drive:
    """The table's inputs as the filters take them, with knock-outs at the levels `held` (P,)."""
    inputs = acting(data)
    out, gain = interventions(inputs, data.input_names, data.nodes, targets)
    return Drive(inputs, gain, np.where(out, held, np.nan))


def input_units(data: Data) -> Floats:
    """(inputs,) each input's largest absolute value, or 1 if it is always 0."""
    largest = abs(data.inputs).max(axis=0)
    return np.where(largest, largest, 1.0)


def input_beliefs(data: Data, targets: tuple[Target, ...]) -> Floats:
    """(P, inputs) 1 where an input is known to act on a node, 0 where it cannot, and otherwise NaN.

    An inhibitor may also shift any node, by taking away a usual activity.
    """
    beliefs = np.full((len(data.nodes), len(data.input_names)), np.nan)
    for name, _, kind in targets:
        if kind != "inhibitor":
            beliefs[:, data.input_names.index(name)] = 0.0
    for name, node, kind in targets:
        if kind == "stimulus" and node in data.nodes:
            beliefs[data.nodes.index(node), data.input_names.index(name)] = 1.0
    return np.where(acting(data).any(axis=0), beliefs, 0.0)


def needs_effects(data: Data, targets: tuple[Target, ...]) -> bool:
    """Whether any input is more than a knock-out or an inhibitor, and so needs its effects."""
    stimuli = {name for name, _, kind in targets if kind == "stimulus"}
    return bool(stimuli or set(data.input_names) - {name for name, *_ in targets})


def need_the_start(data: Data, offsets: bool) -> bool:
    """Whether only the start can tell some effect from a level, as where an input is always on."""
    later = ~data.opens & (np.diff(data.times, prepend=np.nan) != 0)
    inputs = pd.DataFrame(acting(data) / input_units(data))[later]
    levels = inputs.groupby(data.series[later] * offsets).transform("mean")
    return bool(np.linalg.matrix_rank(inputs - levels, 1e-8) < np.linalg.matrix_rank(inputs, 1e-8))
