"""The free parameters of a model, as one vector z whose default prior is standard normal.

Every default is stated relative to the table's own spreads and sampling times, so z means the
same in any units. `Space.assemble` serves both NumPy and PyTensor, so that a point estimate and
the PyMC model cannot drift apart.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgnet.data.container import Data
from pgnet.gp.forms import Form, fixed_value, is_fixed, is_prior, is_word
from pgnet.gp.kalman.jit import Floats, Ints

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
    """The map from z to the parameters. `pairs` (edges, 2) lists each edge's source and target."""

    def __init__(
        self,
        data: Data,
        order: int,
        forms: Mapping[str, Form],
        pairs: Ints,
        directed: bool,
        shocks: bool,
    ) -> None:
        self.order, self.pairs, self.directed = order, pairs, directed
        self.nodes = nodes = len(data.nodes)
        self.centre, self.spread = np.nanmean(data.values, 0), np.nanstd(data.values, 0)
        self.pace = 1 / _usual_gap(data)
        self.width = weight_width(len(pairs), nodes, directed)
        self.shock_pairs = np.argwhere(np.triu(np.full((nodes, nodes), shocks), 1))
        self.shock_width = weight_width(len(self.shock_pairs), nodes, False) / 2

        forms = dict(forms)
        if order == 1 and forms["rate"] is None and not is_word(forms["decay"], "rate"):
            # At order 1 the rate only repeats the scale, so one of them is enough.
            forms["rate"] = "shared" if is_fixed(forms["scale"]) else np.full(nodes, self.pace)
        self.fixed = {n: fixed_value(n, form) for n, form in forms.items() if is_fixed(form)}
        self.tied = is_word(forms["decay"], "rate")
        self.blocks = {
            name: self._block(name, _DEFAULT_FORMS.get(name, "each") if form is None else form)
            for name, form in forms.items()
            if not is_fixed(form) and not is_word(form, "rate")
        }
        sizes = {"strength": len(pairs), "shocks": len(self.shock_pairs)}
        sizes |= {name: block.size for name, block in self.blocks.items()}
        ends = list(itertools.accumulate(sizes.values()))
        self.slices = {n: slice(end - sizes[n], end) for n, end in zip(sizes, ends, strict=True)}
        self.size = ends[-1]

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

    def _pool(self, name: str, centre: Any) -> Any:
        """A centre (P,) for each node, or their average for a parameter that they share."""
        return centre if self.blocks[name].size > 1 else centre.mean(keepdims=True)

    def _log_gain(self, decay: Any, rate: Any, xp: Any) -> Any:
        """The log of the standard deviation of a lone x: exact up to order 2, then roughly."""
        variance = rate / decay if self.order == 1 else 2 * rate**2 / (decay * (decay + rate))
        return 0.5 * xp.log(variance)

    def assemble(self, parts: Mapping[str, Any], xp: Any = np) -> dict[str, Any]:
        """The parameters, from each part of z, in the array library `xp`.

        For a parameter with the user's own prior, `parts` holds its value.
        """
        values: dict[str, Any] = dict(self.fixed)
        ones, log_spread = np.ones(self.nodes), np.log(self.spread)

        def put(name: str, centre: Any, factor: Any = 1.0) -> None:
            if name not in self.blocks:
                return
            block = self.blocks[name]
            if is_prior(block.form):
                value = parts[name]
            elif name == "mean":
                value = self._pool(name, centre) + self._mean_unit * xp.dot(
                    block.mixing, parts[name]
                )
            else:
                value = xp.exp(self._pool(name, centre) + xp.dot(block.mixing, parts[name]))
            values[name] = value if name == "rate" else value * factor * ones

        put("rate", np.log(self.pace) * ones)
        put("decay", np.log(0.5 * self.pace) * ones)
        if self.tied:
            values["decay"] = values["rate"] * ones
        # Scale is centred where it gives the observed spread, whatever the decay and the rate.
        put("scale", log_spread - self._log_gain(values["decay"], values["rate"], xp))
        usual = np.log(_USUAL_NOISE) + log_spread
        if self._proportional:
            put("noise", usual - xp.log(values["scale"]), values["scale"])
        else:
            put("noise", usual)
        put("mean", self.centre)

        root = xp.sqrt(values["decay"])
        strengths = self._matrix(self.width * parts["strength"], self.pairs, not self.directed, xp)
        values["coupling"] = strengths * xp.outer(root, root)
        if len(self.shock_pairs):
            root = self._shock_root(parts, xp)
            values["shocks"] = xp.dot(root, root)
        return values

    @property
    def _mean_unit(self) -> Floats:
        """What the mean's z counts in. A shared mean must also reach each node's own."""
        shared = self.blocks["mean"].size == 1
        return self._pool("mean", self.spread + shared * self.centre.std())

    @property
    def _proportional(self) -> bool:
        return "noise" in self.blocks and is_word(self.blocks["noise"].form, "proportional")

    def _matrix(self, entries: Any, pairs: Ints, symmetric: bool, xp: Any) -> Any:
        """(P, P) with each entry at [target, source], by a gather that both libraries have."""
        index = np.full((self.nodes, self.nodes), len(pairs))
        index[pairs[:, 1], pairs[:, 0]] = np.arange(len(pairs))
        if symmetric:
            index[pairs[:, 0], pairs[:, 1]] = np.arange(len(pairs))
        return xp.concatenate([entries, np.zeros(1)])[index]

    def _shock_root(self, parts: Mapping[str, Any], xp: Any) -> Any:
        entries = self.shock_width * parts["shocks"]
        return np.eye(self.nodes) + self._matrix(entries, self.shock_pairs, True, xp)

    def split(self, z: Floats) -> dict[str, Floats]:
        """The parts of z by name."""
        return {name: z[where] for name, where in self.slices.items()}

    def pull_back(
        self, parts: Mapping[str, Floats], values: Mapping[str, Floats], bars: Mapping[str, Floats]
    ) -> Floats:
        """The gradient in the parts, joined, from `bars`, the gradient in `assemble(parts)`."""
        out = np.zeros(self.size)
        root, (source, target) = np.sqrt(values["decay"]), self.pairs.T
        edge_bar = bars["coupling"][target, source] * (1 if self.directed else 2)
        out[self.slices["strength"]] = self.width * root[source] * root[target] * edge_bar
        if len(self.shock_pairs):
            half = bars["shocks"] @ self._shock_root(parts, np)
            shock_bar = 2 * self.shock_width * (half + half.T)
            out[self.slices["shocks"]] = shock_bar[tuple(self.shock_pairs.T)]

        # Gradients in the logarithms. A parameter's centre passes some on to those before it.
        logs = {name: bars[name] * values[name] for name in _WIDTHS if name in values}
        shares = bars["coupling"] * values["coupling"]
        logs["decay"] += 0.5 * (shares.sum(0) + shares.sum(1))
        if self._proportional:
            logs["scale"] += logs["noise"] - logs["noise"].mean()
        if "scale" in self.blocks and not is_prior(self.blocks["scale"].form):
            slow = 0.0 if self.order == 1 else values["decay"] / (values["decay"] + values["rate"])
            gain_bar = 0.5 * self._pool("scale", logs["scale"]) * (1 + slow) * np.ones(self.nodes)
            logs["decay"] += gain_bar
            logs["rate"] -= _fold(gain_bar, len(logs["rate"]))
        if self.tied:
            logs["rate"] += _fold(logs["decay"], len(logs["rate"]))

        for name, block in self.blocks.items():
            if name == "mean":
                bar = bars[name] * (1.0 if is_prior(block.form) else self._mean_unit)
            else:
                bar = logs[name] / values[name] if is_prior(block.form) else logs[name]
            out[self.slices[name]] = _fold(bar, block.size) @ block.mixing
        return out


def _fold(gradient: Floats, size: int) -> Floats:
    """The gradient in a parameter of `size` entries that was spread over all nodes."""
    return gradient if len(gradient) == size else gradient.sum(keepdims=True)


def _usual_gap(data: Data) -> float:
    """The median time between two rows of a series that have readings."""
    rows = data.seen.any(axis=1)
    gaps = np.diff(data.times[rows])[np.diff(data.series[rows]) == 0]
    return float(np.median(gaps[gaps > 0]))
