"""The free parameters of a model, as one vector z whose default prior has unit scale.

z means the same in any units. A linear map takes it to the coordinates theta of
`kernel.coordinates`, and those give the parameters.
"""

import functools
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from pgnet.arguments import Form, is_fixed, is_prior, is_word
from pgnet.arrays import Floats, Ints
from pgnet.gp.model import priors
from pgnet.gp.model.inputs import input_units, interventions
from pgnet.gp.model.kernel import coordinates as c
from pgnet.gp.model.statement import Model
from pgnet.gp.model.states import is_stable

type Values = dict[str, Any]

NODE_PARAMETERS = ("rate", "decay", "mean", "scale", "noise")
DRIVER_PARAMETERS = ("drivers", "driver_decay", "driver_rate")


class Block(NamedTuple):
    """A run of coordinates, normal with the covariance own^2 I + shared^2 1 1^T."""

    size: int
    shared: float
    own: float
    user_prior: Form = None  # a PyMC distribution, which takes the place of that law

    def mixed(self, z: Any) -> Any:
        """The symmetric root of the covariance, times z (..., size)."""
        common = np.hypot(self.own, np.sqrt(self.size) * self.shared) - self.own
        return self.own * z + common * z.mean(axis=-1, keepdims=True) if common else self.own * z


class ParameterSpace:
    """The map from z to the parameters of a model.

    Attributes:
        blocks: The estimated parts of z in order, by name. The first, "strength", is the links.
        slices: Where each stands in z and in theta.
        spread: (P,) the standard deviation of each node's readings.
    """

    def __init__(self, model: Model) -> None:
        self.model, data = model, model.adjusted
        self.nodes, self.links = len(data.nodes), len(model.pairs) + len(model.input_links)
        self.spread, self.gap = np.nanstd(data.values, 0), float(np.median(data.gaps))
        self.width, self.priors = model.link_width, priors.on_nodes(model.directed)

        self.blocks = {
            "strength": Block(self.links, 0.0, self.width),
            "loadings": Block(self.nodes * model.factors, 0.0, 1.0),
            "factor_size": Block(model.factors, *priors.FACTOR_SIZE[1:]),
            "delay": Block(int(model.delay), *priors.DELAY[1:]),
            "drivers": Block(self.nodes * model.hidden, *priors.DRIVER_LOADING[1:]),
            "driver_decay": Block(model.hidden, *priors.DRIVER_DECAY[1:]),
            "driver_rate": Block(model.hidden * (model.order > 1), *priors.DRIVER_RATE[1:]),
        }
        for name, form in model.full_forms.items():
            _, shared, own = self.priors[name]
            if is_prior(form):
                self.blocks[name] = Block(self.nodes if form.ndim else 1, 0.0, 1.0, form)
            elif not is_fixed(form) and form != "rate":
                self.blocks[name] = Block(self.nodes if form == "each" else 1, shared, own)
        ends = [0, *itertools.accumulate(block.size for block in self.blocks.values())]
        self.slices = dict(zip(self.blocks, map(slice, ends, ends[1:]), strict=True))
        self.size = ends[-1]
        self._logged = [name for name in c.NAMES[: c.MEAN] if is_prior(model.forms[name])]
        self.coordinates = self._coordinates()

    def _coordinates(self) -> c.Coordinates:
        model, forms, entries = self.model, self.model.full_forms, self.split(np.arange(self.size))
        centre, slots = self._centres(), np.full((len(c.NAMES), self.nodes), self.size)
        for row, name in enumerate(c.NAMES):
            slots[row] = entries.get(name, self.size)
        if is_word(forms["decay"], "rate"):
            centre[c.DECAY], slots[c.DECAY] = centre[c.RATE], slots[c.RATE]

        # The scale's prior is on the spread that it gives, whatever the decay and the rate.
        scale, spread = self.blocks.get("scale"), c.PLAIN
        if scale is not None and scale.user_prior is None:
            spread = c.OWN_SPREAD if scale.size > 1 else c.AVERAGE_SPREAD
        edges = np.full((self.nodes, self.nodes), self.size)
        effects = np.full((self.nodes, len(model.data.input_names)), self.size)
        edges.T[tuple(model.pairs.T)] = np.arange(len(model.pairs))
        effects.T[tuple(model.input_links.T)] = np.arange(len(model.pairs), self.links)
        row_noise = np.full(self.nodes, priors.FLAT * np.sqrt(np.mean(self.spread**2)))
        speeds = np.exp([priors.DRIVER_DECAY.centre, priors.DRIVER_RATE.centre]) / self.gap
        return c.Coordinates(
            centre,
            slots,
            (edges if model.directed else np.minimum(edges, edges.T)).ravel(),
            effects.ravel(),
            entries["loadings"],
            entries["factor_size"],
            entries["delay"],
            entries["drivers"],
            entries["driver_decay"],
            entries["driver_rate"] if model.order > 1 else np.full(model.hidden, self.size),
            model.leak_strengths,
            priors.EFFECT_UNIT * self.spread[:, None] / input_units(model.data),
            np.tile(priors.FLAT * self.spread, (int(model.integrates_offsets), 1)),
            np.tile(row_noise, (int(model.normalised), 1)),
            np.exp(priors.FACTOR_SIZE.centre),
            np.exp(priors.DELAY.centre),
            priors.LONGEST_DELAY * self.gap,
            (float(speeds[0]), float(speeds[1])),
            model.order,
            # One rate for all nodes keeps the modal filter open.
            self.nodes if np.ptp(slots[c.RATE]) or np.ptp(centre[c.RATE]) else 1,
            spread,
            model.directed,
            is_word(forms["noise"], "proportional"),
            model.begin == "anywhere",
        )

    def _centres(self) -> Floats:
        """`Coordinates.centre`: the priors' centres in the table's units, or the fixed values."""
        centre = np.ones((c.SPREAD + 1, self.nodes))
        average = np.nanmean(self.model.adjusted.values, axis=0)
        centre[[c.MEAN, c.START_LEVEL]], centre[[c.MEAN_UNIT, c.SPREAD]] = average, self.spread
        for row, name in enumerate(c.NAMES):
            form = self.model.full_forms.get(name, "each")
            if is_fixed(form):
                centre[row] = form
            elif is_prior(form):  # its coordinate is its own logarithm, or the mean itself
                centre[row] = row != c.MEAN
                centre[c.MEAN_UNIT] = 1.0 if row == c.MEAN else centre[c.MEAN_UNIT]
            elif row == c.MEAN and form != "each":  # a shared mean must reach each node's own
                centre[row] = average.mean()
                centre[c.MEAN_UNIT] = self.spread.mean() + average.std()
            elif row not in (c.MEAN, c.START_LEVEL):
                unit = 1 / self.gap if row <= c.DECAY else self.spread
                logs = self.priors[name].centre + np.log(unit)
                centre[row] = np.exp(logs if form == "each" else logs.mean())
        return centre

    def split(self, z: Any) -> Values:
        """The parts of z, or of theta, by name."""
        return {name: z[..., where] for name, where in self.slices.items()}

    def theta(self, parts: Mapping[str, Any], xp: Any = np) -> Any:
        """The coordinates, from the parts of z, in the array library `xp`.

        For a parameter with the user's own prior, `parts` holds its value.
        """
        pieces = {name: block.mixed(parts[name]) for name, block in self.blocks.items()}
        pieces |= {name: xp.log(parts[name]) for name in self._logged}
        return xp.concatenate([*pieces.values(), np.zeros(1)])

    @functools.cached_property
    def mixing(self) -> Floats:
        """The symmetric matrix that takes z to theta, in the coordinates after the links."""
        _, *others = self.blocks.values()
        return linalg.block_diag(*(block.mixed(np.eye(block.size)) for block in others))

    def pull_back(self, parts: Mapping[str, Floats], bar: Floats) -> Floats:
        """The gradient in the parts, joined, from `bar`, the gradient in `theta(parts)`."""
        pieces = {name: self.blocks[name].mixed(part) for name, part in self.split(bar).items()}
        pieces |= {name: pieces[name] / parts[name] for name in self._logged}
        return np.concatenate([*pieces.values()])

    def parameters(self, theta: Any, xp: Any = np) -> Values:
        """The model's parameters by name, with the shocks and the start in their short forms."""
        where = self.coordinates
        found = c.assemble.py_func(theta, where, xp)._asdict()  # type: ignore[attr-defined]
        found["rate"] = found["rate"][: where.rates]
        found |= {"offset": where.offset.ravel(), "row_noise": where.row_noise.ravel()}
        used = {name: getattr(where, name).size for name in ("effects", "loadings", "delay")}
        used |= {"offset": where.offset.size, "row_noise": where.row_noise.size}
        used |= dict.fromkeys(("start_mean", "start_sd"), where.anywhere)
        used |= dict.fromkeys(DRIVER_PARAMETERS, self.model.hidden)
        return {name: value for name, value in found.items() if used.get(name, True)}

    def values(self, theta: Any, xp: Any = np) -> Values:
        """The parameters by the names that the likelihood takes."""
        return with_covariances(self.parameters(theta, xp), xp)

    def edge_weights(self, theta: Any, values: Values, xp: Any = np) -> Any:
        """(edges,) each pair's entry of the coupling in `values`, without its leak."""
        on_target, on_source = c.edge_units(values["decay"], values["scale"], self.coordinates, xp)
        source, target = self.model.pairs.T
        return theta[: len(source)] * on_source[source] * on_target[target]

    def link_units(self, values: Values) -> Floats:
        """(links,) each link's entry of the coupling or of the effects, at a coordinate of 1."""
        given, node = self.model.input_links.T
        effects = (values["decay"] / values["scale"])[:, None] * self.coordinates.effect_units
        return np.append(self.edge_weights(np.ones(self.links), values), effects[node, given])

    @functools.cached_property
    def regimes(self) -> Floats:
        """(n, P) the share of each node's effects that is left, in each condition of the table."""
        data = self.model.data
        inputs = np.vstack([0 * data.inputs[:1], np.unique(data.inputs, axis=0)])
        out, gain = interventions(inputs, data.input_names, data.nodes, self.model.targets)
        return np.unique(gain * ~out, axis=0)

    def is_stable(self, theta: Floats, margin: float = 1.0) -> bool:
        """Whether the system settles in every condition, with its coupling times `margin`."""
        values = self.parameters(theta)
        return all(is_stable(values, margin * gain) for gain in self.regimes)

    def starts(self) -> list[Floats]:
        """Values of z from which to look for the highest peak.

        Above order 1, a slow decay with a fast rate looks much like the reverse, and each has its
        own peak. Loadings of 0 are a stationary point, so they start on the principal components.
        Hidden drivers start at the model's `driver_start`, if it has one.
        """
        start, lean = np.zeros((2, self.size))
        if factors := self.model.factors:
            data = self.model.adjusted
            changes = pd.DataFrame(data.values / self.spread).groupby(data.series).diff().fillna(0)
            axes = np.linalg.eigh(changes.T @ changes).eigenvectors[:, ::-1][:, :factors]
            start[self.slices["loadings"]] = np.sqrt(self.nodes) * axes.ravel()
        if self.model.hidden:
            given = self.model.driver_start
            *loadings, decay, rate = self._principal_drivers() if given is None else given
            speeds = decay - priors.DRIVER_DECAY.centre, rate - priors.DRIVER_RATE.centre
            for name, theta in zip(DRIVER_PARAMETERS, (np.ravel(loadings), *speeds), strict=True):
                block = self.blocks[name]
                start[self.slices[name]] = theta[: block.size] / block.own
        if self.model.order > 1 and {"rate", "decay"} <= self.blocks.keys():
            for name, sign in (("rate", 1.0), ("decay", -1.0)):
                if (block := self.blocks[name]).user_prior is None:
                    lean[self.slices[name]] = sign / block.mixed(np.ones(block.size))
        return [start + lean, start - lean] if lean.any() else [start]

    def _principal_drivers(self) -> Floats:
        """A `Model.driver_start` that gives each driver half of a principal component's variance.

        The decay matches the component's autocorrelation from one row to the next.
        """
        data, hidden = self.model.adjusted, self.model.hidden
        table = np.nan_to_num((data.values - np.nanmean(data.values, axis=0)) / self.spread)
        variances, axes = np.linalg.eigh(table.T @ table / len(table))
        largest = np.argsort(-variances)[np.arange(hidden) % self.nodes]
        variances, axes = np.maximum(variances[largest], 1e-3), axes[:, largest]
        scores, follows = table @ axes, ~data.opens[1:]
        memory = (scores[1:] * scores[:-1])[follows].mean(axis=0) / variances
        decay = np.log(-np.log(np.clip(memory, 0.05, 0.99)))
        rate = np.full(hidden, priors.DRIVER_RATE.centre)
        return np.vstack([axes * np.sqrt(variances / 2), decay, rate])


def with_covariances(parameters: Values, xp: Any = np) -> Values:
    """The parameters with `shocks` in place of `loadings`, and `start_cov` for `start_sd`."""
    values = dict(parameters)
    if (loadings := values.pop("loadings", None)) is not None:
        values["shocks"] = loadings @ loadings.T + xp.diag(1 - (loadings**2).sum(axis=1))
    if (deviations := values.pop("start_sd", None)) is not None:
        values["start_cov"] = xp.diag(deviations**2)
    return values


def reverse_pairs(pairs: Ints) -> Ints:
    """(edges,) where each arrow's reverse stands among the `pairs`, or -1."""
    return pd.MultiIndex.from_arrays(pairs.T).get_indexer(pd.MultiIndex.from_arrays(pairs.T[::-1]))
