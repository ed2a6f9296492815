"""A model as the user stated it, and the objective of its fit."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgnet.arguments import Form, is_fixed, is_prior
from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp.model.baseline import Baseline
from pgnet.gp.model.inputs import Target, input_beliefs
from pgnet.gp.model.likelihood import Likelihood
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.parameters import Space
from pgnet.jit import Floats, Ints

# The levels of series and of normalised rows get a nearly flat prior, this many spreads wide. One
# that shrank offsets would need their correlation across nodes, or that would return as edges.
FLAT = 10.0


@dataclass(frozen=True)
class Settings:
    """A model as the user stated it. None leaves a choice to the data."""

    data: Data
    order: int
    directed: bool
    pairs: Ints  # (edges, 2) source and target
    forms: Mapping[str, Form]
    offsets: bool | None
    shared_response: bool | None
    shocks: bool | None
    normalised: bool | None
    drift: int | None = 0  # straight pieces in each series
    open_order: bool = False  # whether the data may change the order
    lost_priors: bool = False  # whether the user had priors, which a saved result cannot hold
    long: bool = False  # whether each series outlasts the process's memory many times over
    targets: tuple[Target, ...] = ()
    begin: str | None = None  # "rest" or "anywhere"
    delay: bool = True  # whether the path sampler may learn one

    @property
    def adjustments(self) -> tuple[str, ...]:
        """Which causes other than edges are allowed for."""
        names = ("offsets", "shared_response", "drift", "shocks", "normalised")
        return tuple(name for name in names if getattr(self, name))

    @functools.cached_property
    def pushes(self) -> Ints:
        """(n, 2) each input and node that it may push."""
        return np.argwhere(input_beliefs(self.data, self.targets).T != 0)

    def with_pushes(self, belief: Floats) -> Floats:
        """The belief in each pair, followed by that in each of the `pushes`."""
        return np.append(belief, input_beliefs(self.data, self.targets).T[tuple(self.pushes.T)])

    def keep_nodes(self, keep: np.ndarray) -> "Settings":
        """The same model on some of the nodes."""
        pairs = (keep.cumsum() - 1)[self.pairs[keep[self.pairs].all(axis=1)]]
        forms = {name: f[keep] if is_fixed(f) else f for name, f in self.forms.items()}
        for name, form in forms.items():
            if is_prior(form) and form.ndim and not keep.all():
                left = self.data.nodes[int(np.argmin(keep))]
                raise InputError(f"Node {left!r} cannot be fitted, but has a prior for `{name}`.")
        return replace(self, data=self.data.keep_nodes(keep), pairs=pairs, forms=forms)

    def without_priors(self) -> "Settings":
        """The same, with each of the user's priors replaced by the default of its shape."""
        forms = {
            name: ("each" if form.ndim else "shared") if is_prior(form) else form
            for name, form in self.forms.items()
        }
        return replace(self, forms=forms)

    def for_saving(self) -> "Settings":
        """The same, without what only a pickle could hold."""
        lost = self.lost_priors or any(map(is_prior, self.forms.values()))
        return replace(self.without_priors(), lost_priors=lost)

    @functools.cached_property
    def baseline(self) -> Baseline:
        """The offsets, the shared response and the drift, with open choices taken as no."""
        found = Baseline(self.data, bool(self.offsets), bool(self.shared_response), self.drift or 0)
        if self.shared_response or self.drift:
            spreads = np.nanstd(found.rest.values, axis=0) / np.nanstd(self.data.values, axis=0)
            if spreads.min() < 1e-9:
                name = self.data.nodes[spreads.argmin()]
                cause = "is a straight line" if self.drift else "is the same in every series"
                raise InputError(f"Column {name!r} {cause}: ignore it.")
        return found

    @functools.cached_property
    def likelihood(self) -> Likelihood:
        """Of the table without its baseline."""
        return Likelihood(self.baseline.rest, self.order, self.directed, self.targets)

    @property
    def start_spread(self) -> Floats:
        """(P,) for starts from anywhere: enough to reach the first readings from a usual level."""
        data = self.baseline.rest
        firsts = pd.DataFrame(data.values).groupby(data.series).first()
        away = ((firsts - np.nanmean(data.values, axis=0)) ** 2).mean().to_numpy()
        return np.sqrt(np.nanvar(data.values, axis=0) + away)

    def objective(self, prior: bool) -> Objective:
        """The objective, with open choices taken as no."""
        data, forms = self.baseline.rest, dict(self.forms)
        if data is not self.data and not data.input_names:
            forms["mean"] = np.zeros(len(data.nodes))
        if self.offsets and not (self.long or self.drift):
            # Centring alone would make a short series seem to forget faster than it does.
            forms["offset"] = FLAT * np.nanstd(data.values, axis=0)
        if self.normalised:
            spread = np.sqrt(np.nanvar(data.values, axis=0).mean())
            forms["row_noise"] = np.full(len(data.nodes), FLAT * spread)
        if self.begin == "anywhere":
            forms["start"] = self.start_spread
        links = self.pairs, self.pushes
        space = Space(data, self.order, forms, *links, self.directed, bool(self.shocks))
        return Objective(self.likelihood, space, self.baseline.weight, prior)
