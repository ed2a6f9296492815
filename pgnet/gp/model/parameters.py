"""The free parameters of a model, as one vector z whose default prior is standard normal.

Every default is stated relative to the table's own spreads and sampling times, so z means the
same in any units. A linear map takes z to the coordinates of `surface.chart`.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from pgnet.arguments import Form, is_fixed, is_prior, is_word
from pgnet.data.container import Data
from pgnet.gp.model.inputs import input_units
from pgnet.gp.model.kernel.coordinates import (
    AVERAGE_SPREAD,
    DECAY,
    MEAN,
    MEAN_UNIT,
    NAMES,
    OWN_SPREAD,
    PLAIN,
    RATE,
    Chart,
    assemble,
)
from pgnet.jit import Floats, Ints

# Prior standard deviations of each logarithm, or of the mean in units of the node's spread:
# the part that all nodes share, and each node's own.
_WIDTHS = {
    "rate": (1.5, 0.5),
    "decay": (1.5, 0.4),
    "scale": (0.7, 0.4),
    "noise": (1.0, 0.5),
    "mean": (0.0, 2.0),
}
_DEFAULT_FORMS = {"rate": "shared", "decay": "each", "scale": "each", "noise": "each"}
_USUAL_NOISE = 0.3  # the prior median, as a share of a node's spread
_PUSH = 6.0  # the lasting change, in a node's spreads, from an input's largest value at strength 1


@dataclass(frozen=True)
class Block:
    """One estimated parameter. Its logarithm (for `mean`, itself) is a centre plus `mixing` @ z."""

    form: Form
    mixing: Floats  # (P or 1, entries of z)

    @property
    def size(self) -> int:
        return self.mixing.shape[1]


def weight_width(pairs: int, nodes: int, directed: bool) -> float:
    """The prior standard deviation of an edge's strength.

    It narrows as nodes gain neighbours, because large dense networks with strong edges are all
    unstable.
    """
    degree = pairs * (1 if directed else 2) / nodes
    return float(min(0.5, 0.7 / np.sqrt(max(degree, 1.0))))


class Space:
    """The map from z to the parameters.

    `pairs` (edges, 2) lists each edge's source and target, and `pushes` each effect's input and
    node. Both are *links*, and z begins with their strengths.
    """

    def __init__(
        self,
        data: Data,
        order: int,
        forms: Mapping[str, Form],
        pairs: Ints,
        pushes: Ints,
        directed: bool,
        shocks: bool,
    ) -> None:
        self.order, self.pairs, self.directed = order, pairs, directed
        self.pushes, self.links = pushes, len(pairs) + len(pushes)
        self.nodes = nodes = len(data.nodes)
        self.centre, self.spread = np.nanmean(data.values, 0), np.nanstd(data.values, 0)
        self.pace = 1 / float(np.median(gaps_between_readings(data)))
        self.width = weight_width(len(pairs), nodes, directed)
        self.shock_pairs = np.argwhere(np.triu(np.full((nodes, nodes), shocks), 1))
        self.shock_width = weight_width(len(self.shock_pairs), nodes, False) / 2

        forms = dict(forms)
        if order == 1 and forms["rate"] is None and not is_word(forms["decay"], "rate"):
            # At order 1 the rate only repeats the scale, so one of them is enough.
            forms["rate"] = "shared" if is_fixed(forms["scale"]) else np.full(nodes, self.pace)
        self.tied = is_word(forms["decay"], "rate")
        self.blocks = {
            name: self._block(name, _DEFAULT_FORMS.get(name, "each") if form is None else form)
            for name, form in forms.items()
            if not is_fixed(form) and not is_word(form, "rate")
        }
        sizes = {"strength": self.links, "shocks": len(self.shock_pairs)}
        sizes |= {name: block.size for name, block in self.blocks.items()}
        ends = list(itertools.accumulate(sizes.values()))
        self.slices = {n: slice(end - sizes[n], end) for n, end in zip(sizes, ends, strict=True)}
        self.size = ends[-1]
        self.chart = self._chart(forms, input_units(data))

    def _block(self, name: str, form: Form) -> Block:
        shared, own = _WIDTHS[name]
        if is_prior(form):
            size = self.nodes if form.ndim else 1
            return Block(form, np.eye(size))
        if form != "each":
            return Block(form, np.full((1, 1), np.hypot(shared, own)))
        # The symmetric root of own^2 I + shared^2 1 1^T.
        common = (np.sqrt(own**2 + self.nodes * shared**2) - own) / self.nodes
        return Block(form, own * np.eye(self.nodes) + common)

    def _chart(self, forms: Mapping[str, Form], units: Floats) -> Chart:
        centre, index = np.ones((6, self.nodes)), np.full((5, self.nodes), self.size)
        usual = (self.pace, 0.5 * self.pace, self.spread, _USUAL_NOISE * self.spread, self.centre)
        for row, name in enumerate(NAMES):
            if is_fixed(forms[name]):
                centre[row] = forms[name]
            elif name in self.blocks:
                block = self.blocks[name]
                index[row] = self.slices[name].start + np.arange(self.nodes) % block.size
                if is_prior(block.form):  # its coordinate is its own logarithm, or the mean itself
                    centre[row] = row != MEAN
                elif row == MEAN:
                    centre[MEAN], centre[MEAN_UNIT] = self.centre, self.spread
                    if block.size == 1:  # a shared mean must also reach each node's own
                        centre[MEAN] = self.centre.mean()
                        centre[MEAN_UNIT] = self.spread.mean() + self.centre.std()
                else:
                    typical = np.exp(np.log(usual[row]).mean())
                    centre[row] = usual[row] if block.size > 1 else typical
        if self.tied:
            centre[DECAY], index[DECAY] = centre[RATE], index[RATE]

        # Scale is centred where it gives the observed spread, whatever the decay and the rate.
        scale, spread = self.blocks.get("scale"), PLAIN
        if scale is not None and not is_prior(scale.form):
            spread = OWN_SPREAD if scale.size > 1 else AVERAGE_SPREAD
        # One rate for all nodes keeps the modal filter open.
        rates = self.nodes if np.ptp(index[RATE]) or np.ptp(centre[RATE]) else 1
        shocks = self._cells(self.shock_pairs, "shocks", True)
        effects = np.full((self.nodes, len(units)), self.size)
        effects.T[tuple(self.pushes.T)] = np.arange(len(self.pairs), self.links)
        flat = (forms.get(name, np.zeros(0)) for name in ("offset", "row_noise", "start"))
        offset, row_noise, start = (np.reshape(form, (-1, self.nodes)) for form in flat)
        return Chart(
            centre,
            index,
            self._cells(self.pairs, "strength", not self.directed),
            shocks if len(self.shock_pairs) else shocks[:0],
            effects.ravel(),
            _PUSH * self.spread[:, None] / units,
            offset,
            row_noise,
            start,
            self.order,
            rates,
            spread,
            is_word(forms["noise"], "proportional"),
        )

    def _cells(self, pairs: Ints, part: str, symmetric: bool) -> Ints:
        """(P * P,) the coordinate of each cell [target, source]."""
        index = np.full((self.nodes, self.nodes), self.size)
        index[pairs[:, 1], pairs[:, 0]] = self.slices[part].start + np.arange(len(pairs))
        return (np.minimum(index, index.T) if symmetric else index).ravel()

    def theta(self, parts: Mapping[str, Any], xp: Any = np) -> Any:
        """The chart's coordinates, from each part of z, in the array library `xp`.

        For a parameter with the user's own prior, `parts` holds its value.
        """
        pieces = [self.width * parts["strength"], self.shock_width * parts["shocks"]]
        for name, block in self.blocks.items():
            if is_prior(block.form):
                pieces.append(parts[name] if name == "mean" else xp.log(parts[name]))
            else:
                pieces.append(xp.dot(block.mixing, parts[name]))
        return xp.concatenate([*pieces, np.zeros(1)])

    def pull_back(self, parts: Mapping[str, Floats], bar: Floats) -> Floats:
        """The gradient in the parts, joined, from `bar`, the gradient in `theta(parts)`."""
        where = self.slices
        pieces = [self.width * bar[where["strength"]], self.shock_width * bar[where["shocks"]]]
        for name, block in self.blocks.items():
            logged = is_prior(block.form) and name != "mean"
            pieces.append(
                bar[where[name]] / parts[name] if logged else bar[where[name]] @ block.mixing
            )
        return np.concatenate(pieces)

    def values(self, theta: Any, xp: Any = np) -> dict[str, Any]:
        """The parameters by name."""
        chart, square = self.chart, (self.nodes, self.nodes)
        traced = assemble.py_func  # type: ignore[attr-defined]
        *own, coupling, entries, effects = traced(theta, chart, xp)
        values = dict(zip(NAMES, own, strict=True), coupling=coupling.reshape(square))
        values["rate"] = values["rate"][: chart.rates]
        if len(chart.shocks):
            root = np.eye(self.nodes) + entries.reshape(square)
            values["shocks"] = xp.dot(root, root)
        if len(chart.effects):
            values["effects"] = effects.reshape(chart.effect_units.shape)
        if len(chart.start):
            values["start_cov"] = start_covariance(chart.start[0], values["scale"])
        fixed = {"offset": chart.offset, "row_noise": chart.row_noise}
        return values | {name: value[0] for name, value in fixed.items() if len(value)}

    def slopes(self, decay: Floats) -> Floats:
        """(..., links) each weight over its strength, for decays (..., P).

        An effect's weight is in the readings' units.
        """
        given, node = self.pushes.T
        effects = decay[..., node] * self.chart.effect_units[node, given]
        return np.concatenate([np.sqrt(decay[..., self.pairs].prod(axis=-1)), effects], axis=-1)

    def reported(self, strengths: Floats) -> Floats:
        """(..., links) the same, with each effect as a lasting change in its node's spreads."""
        return strengths * np.where(np.arange(self.links) < len(self.pairs), 1.0, _PUSH)

    def split(self, z: Floats) -> dict[str, Floats]:
        """The parts of z by name."""
        return {name: z[where] for name, where in self.slices.items()}

    def precision(self) -> Floats:
        """The default priors' precision, in the coordinates of theta that follow the strengths."""
        roots = [self.shock_width * np.eye(len(self.shock_pairs))]
        root = linalg.block_diag(*roots, *(block.mixing for block in self.blocks.values()))
        return np.ascontiguousarray(np.linalg.inv(root @ root.T))

    def starts(self) -> list[Floats]:
        """Values of z from which to look for the highest peak.

        Above order 1, a slow decay with a fast rate looks much like the reverse, and each has its
        own peak.
        """
        lean = np.zeros(self.size)
        if self.order > 1 and {"rate", "decay"} <= self.blocks.keys():
            for name, sign in (("rate", 1.0), ("decay", -1.0)):
                if not is_prior(self.blocks[name].form):
                    lean[self.slices[name]] = sign / self.blocks[name].mixing.sum(axis=1).mean()
        return [lean, -lean] if lean.any() else [lean]


def start_covariance(spread: Floats, scale: Any) -> Any:
    """(P, P) of x, for independent starts with that spread in the readings' units."""
    return scale**-2 * np.diag(spread**2)


def gaps_between_readings(data: Data) -> Floats:
    """The times, above 0, from each row with readings to the next in its series."""
    rows = data.seen.any(axis=1)
    gaps = np.diff(data.times[rows])[np.diff(data.series[rows]) == 0]
    return gaps[gaps > 0]
