"""A model with its fitted parameters: one set of them, or draws."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from pgnet.gp.model.likelihood import Likelihood
from pgnet.gp.model.parameters import Space, start_covariance
from pgnet.gp.model.process import Process
from pgnet.gp.model.statement import Settings
from pgnet.jit import Floats

type Values = dict[str, Floats]


@dataclass(frozen=True)
class Fitted:
    """All that is needed to compute with a result, and so all that is saved of its model."""

    settings: Settings  # with every choice made
    draws: Mapping[str, Floats]  # (chain, draw, ...) `strength`, and each estimated parameter
    fixed: Mapping[str, Floats]

    @classmethod
    def at(cls, settings: Settings, space: Space, theta: Floats) -> Self:
        """From coordinates (chain, draw, size + 1)."""
        varying = {*space.blocks, "shocks", "effects", *(["decay"] if space.tied else [])}
        draws: dict[str, list[Floats]] = {}
        for point in theta.reshape(-1, theta.shape[-1]):
            values = space.values(point)
            for name in [name for name in values if name in varying]:
                draws.setdefault(name, []).append(values.pop(name))
        fixed = {name: v for name, v in values.items() if name not in ("coupling", "start_cov")}
        fixed |= {"start": space.chart.start[0]} if len(space.chart.start) else {}
        shaped = {n: np.reshape(v, theta.shape[:2] + v[0].shape) for n, v in draws.items()}
        return cls(settings, {"strength": theta[..., : len(space.pairs)], **shaped}, fixed)

    @property
    def likelihood(self) -> Likelihood:
        """Of the table without its baseline."""
        return self.settings.likelihood

    @property
    def shape(self) -> tuple[int, int]:
        """The chains, and the draws in each."""
        chains, draws, _ = self.draws["strength"].shape
        return chains, draws

    def of(self, name: str) -> Floats:
        """(chain, draw, ...) a parameter, also if it is fixed, or the edges' "weight".

        "effect" is the inputs' `effects` in the units of the table.
        """
        if name == "effect":
            return (
                self.draws["effects"]
                * (self.of("scale") / self.settings.baseline.stretch)[..., None]
            )
        if name == "weight":
            decay, (source, target) = self.of("decay"), self.settings.pairs.T
            return self.draws["strength"] * np.sqrt(decay[..., source] * decay[..., target])
        if name in self.fixed:
            return np.broadcast_to(self.fixed[name], self.shape + self.fixed[name].shape)
        return self.draws[name]

    def each(self, count: int | None = None) -> Iterator[Values]:
        """The parameters of up to `count` evenly spread draws from each chain in turn."""
        chains, draws = self.shape
        for chain in range(chains):
            for draw in np.linspace(0, draws - 1, min(count or draws, draws)).astype(int):
                yield self._values({name: value[chain, draw] for name, value in self.draws.items()})

    def centre(self) -> Values:
        """The parameters at their means, which for positive ones are geometric."""
        logged = ("rate", "decay", "scale", "noise")
        return self._values({
            name: np.exp(np.log(value).mean((0, 1))) if name in logged else value.mean((0, 1))
            for name, value in self.draws.items()
        })  # fmt: skip

    def process(self) -> Process:
        """The system at `centre`, without inputs and what was taken out or integrated out."""
        others = ("offset", "row_noise", "start_cov", "effects")
        parts = {name: value for name, value in self.centre().items() if name not in others}
        return Process(order=self.settings.order, nodes=self.settings.data.nodes, **parts)

    def _values(self, drawn: Values) -> Values:
        values, (source, target) = {**self.fixed, **drawn}, self.settings.pairs.T
        coupling, root = np.zeros((len(values["decay"]),) * 2), np.sqrt(values["decay"])
        coupling[target, source] = values.pop("strength") * root[source] * root[target]
        if "start" in values:
            values["start_cov"] = start_covariance(values.pop("start"), values["scale"])
        return values | {"coupling": coupling if self.settings.directed else coupling + coupling.T}
