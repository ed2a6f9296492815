"""A model with its fitted parameters: one set of them, or draws."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize

from pgnet.arguments import is_fixed
from pgnet.arrays import Floats
from pgnet.gp.model.likelihood import Likelihood, for_all_series
from pgnet.gp.model.parameters import DRIVER_PARAMETERS, ParameterSpace, Values, with_covariances
from pgnet.gp.model.process import Process
from pgnet.gp.model.statement import Model
from pgnet.gp.model.states import is_stable

_POSITIVE = ("rate", "decay", "scale", "noise")
_RIVALS, _RIVAL_WORK = 21, 2000.0  # the most draws that an average must match, and their most work
_ALIGNMENTS = 3  # rounds of matching each draw's drivers: to one draw's, and then to their mean


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that is needed to compute with a result, and so all that is saved of its model.

    Parameters are in the terms of the equations, for the table without its baseline.
    """

    model: Model  # with every choice made
    draws: Mapping[str, Floats]  # (chain, draw, ...) the edges' `strength`, and all else estimated
    fixed: Mapping[str, Floats]

    @classmethod
    def at(cls, space: ParameterSpace, theta: Floats) -> Self:
        """From coordinates (chain, draw, size + 1)."""
        model, (source, target) = space.model, space.model.pairs.T
        constant = {"offset", "row_noise", *(n for n, f in model.full_forms.items() if is_fixed(f))}
        constant |= {"driver_rate"} if model.order == 1 else set()
        draws: dict[str, list[Floats]] = {"strength": []}
        for point in theta.reshape(-1, theta.shape[-1]):
            found = space.parameters(point.astype(float))
            weights, root = space.edge_weights(point, found), np.sqrt(found["decay"])
            draws["strength"].append(weights / (root[source] * root[target]))
            del found["coupling"]
            for name in [name for name in found if name not in constant]:
                draws.setdefault(name, []).append(found.pop(name))
        shaped = {n: np.reshape(v, theta.shape[:2] + v[0].shape) for n, v in draws.items()}
        return cls(model, shaped, found)

    @property
    def likelihood(self) -> Likelihood:
        """The likelihood of the table without its baseline."""
        return self.model.likelihood

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        chains, draws, _ = self.draws["strength"].shape
        return chains, draws

    def of(self, name: str) -> Floats:
        """(chain, draw, ...) a parameter, also if it is fixed, or the edges' "weight"."""
        if name == "weight":
            root, (source, target) = np.sqrt(self.of("decay")), self.model.pairs.T
            return self.draws["strength"] * root[..., source] * root[..., target]
        if name in self.fixed:
            return np.broadcast_to(self.fixed[name], self.shape + self.fixed[name].shape)
        return self.draws[name]

    def effects_in_table_units(self) -> Floats:
        """(chain, draw, P, inputs) the inputs' effects on the readings, per unit of time."""
        return self.draws["effects"] * (self.of("scale") / self.model.baseline.stretch)[..., None]

    def each(self, count: int | None = None) -> Iterator[Values]:
        """The parameters of up to `count` evenly spread draws from each chain in turn."""
        chains, draws = self.shape
        for chain in range(chains):
            for draw in np.linspace(0, draws - 1, min(count or draws, draws)).astype(int):
                yield self._values({name: value[chain, draw] for name, value in self.draws.items()})

    @functools.cached_property
    def typical(self) -> Values:
        """One stable system that stands for the draws, and fits as well as they do.

        It is their average, unless that is unstable or has a lower likelihood than most of them,
        as on a bent ridge or between two peaks. Then it is the likeliest of some draws.
        """
        average, (chains, draws) = self.average, self.shape
        count = min(_RIVALS, int(_RIVAL_WORK / self.likelihood.work)) if chains * draws > 1 else 0
        if count < chains:
            return average if is_stable(average) else next(self.each(1))
        rivals = list(self.each(count // chains))
        logliks = [self.likelihood.value_at(values) for values in rivals]
        if self.likelihood.value_at(average) >= np.median(logliks):
            return average
        return rivals[int(np.argmax(logliks))]

    def process(self) -> Process:
        """The `typical` system, without inputs, hidden drivers, levels or a baseline."""
        names = ("coupling", "rate", "decay", "mean", "scale", "noise", "shocks")
        parts = {name: value for name, value in self.typical.items() if name in names}
        delay = self.typical["delay"].item() if "delay" in self.typical else 0.0
        return Process(order=self.model.order, nodes=self.model.data.nodes, delay=delay, **parts)

    def row_terms(self) -> Floats:
        """(draws of all chains, rows) each row's log density, given its series' earlier rows."""
        terms = [self.likelihood.innovations(for_all_series(values))[1] for values in self.each()]
        return self.model.baseline.weight * np.array(terms)

    @functools.cached_property
    def aligned_drivers(self) -> dict[str, Floats]:
        """(chain, draw, ...) the hidden drivers' parameters, relabelled so that draws agree.

        The likelihood is blind to a driver's sign, to the drivers' order, and at order 2 to an
        exchange of a driver's decay and rate. Here the decay is the slower of those two, the
        slowest driver stands first, and each driver's largest mean loading, in standard deviations
        of its node, is positive.
        """
        loadings, decay, rate = (np.concatenate(self.of(name)) for name in DRIVER_PARAMETERS)
        if self.model.order == 2:
            decay, rate = np.minimum(decay, rate), np.maximum(decay, rate)
        spread = np.nanstd(self.model.adjusted.values, axis=0)[:, None]
        reference = loadings[-1] / spread
        for _ in range(_ALIGNMENTS):
            for draw, own in enumerate(loadings):
                overlap = reference.T @ (own / spread)
                places, order = optimize.linear_sum_assignment(np.abs(overlap), maximize=True)
                loadings[draw] = own[:, order] * np.copysign(1.0, overlap[places, order])
                decay[draw], rate[draw] = decay[draw, order], rate[draw, order]
            reference = loadings.mean(axis=0) / spread
        loadings *= np.where(reference.max(axis=0) < -reference.min(axis=0), -1.0, 1.0)
        order = np.argsort(np.log(decay).mean(axis=0))
        found = zip(DRIVER_PARAMETERS, (loadings, decay, rate), strict=True)
        return {name: values[..., order].reshape(self.of(name).shape) for name, values in found}

    @functools.cached_property
    def average(self) -> Values:
        """The mean of the draws. It is taken in the table's units, as the scale of x varies."""
        with np.errstate(divide="ignore"):  # a fixed noise may be 0
            average = {name: np.exp(np.log(self.of(name)).mean(axis=(0, 1))) for name in _POSITIVE}
        decay, scale = (self.of(name) / average[name] for name in ("decay", "scale"))
        (source, target), size = self.model.pairs.T, scale / np.sqrt(decay)
        units = {"effects": (scale / decay)[..., None], "start_mean": scale, "start_sd": scale}
        if self.model.directed:
            units["strength"] = size[..., target] / size[..., source]
        for name in self.draws.keys() - {*_POSITIVE, *DRIVER_PARAMETERS, "loadings"}:
            average[name] = (self.draws[name] * units.get(name, 1.0)).mean(axis=(0, 1))
        if "loadings" in self.draws:  # side by side, all draws' factors give the mean covariance
            loadings = np.concatenate(np.concatenate(self.draws["loadings"]), axis=1)
            average["loadings"] = loadings / np.sqrt(np.prod(self.shape))
        if "drivers" in self.draws:
            average["drivers"] = self.aligned_drivers["drivers"].mean(axis=(0, 1))
            for name in ("driver_decay", "driver_rate"):
                average[name] = np.exp(np.log(self.aligned_drivers[name]).mean(axis=(0, 1)))
        return self._values({name: average[name] for name in self.draws})

    def _values(self, drawn: Values) -> Values:
        values, (source, target) = with_covariances({**self.fixed, **drawn}), self.model.pairs.T
        coupling, root = np.zeros((len(values["decay"]),) * 2), np.sqrt(values["decay"])
        coupling[target, source] = values.pop("strength") * root[source] * root[target]
        if not self.model.directed:
            coupling += coupling.T + self.model.leak_strengths * np.outer(root, root)
        return values | {"coupling": coupling}
