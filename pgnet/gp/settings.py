"""From a model's settings to the objective of its fit, with the open choices made from the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp import response, screen
from pgnet.gp.forms import Form, is_fixed, is_prior
from pgnet.gp.kalman.jit import Floats, Ints
from pgnet.gp.likelihood import Likelihood, for_all_series
from pgnet.gp.objective import Objective
from pgnet.gp.optimise import descend
from pgnet.gp.space import Space

_RESPONSE_Z = 2.0  # lenient, because removing a response that is not there costs only one series
# The levels of series and of normalised rows get a nearly flat prior, this many spreads wide. One
# that shrank offsets would need their correlation across nodes, or that would return as edges.
_FLAT = 10.0
_LONG = 100  # memories in a series, from which centring alone moves the decay by about 2% at most
_NO_PAIRS = np.zeros((0, 2), np.int64)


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
    long: bool = False  # whether each series outlasts the process's memory many times over

    @property
    def adjustments(self) -> tuple[str, ...]:
        """Which causes other than edges are allowed for."""
        names = ("offsets", "shared_response", "shocks", "normalised")
        return tuple(name for name in names if getattr(self, name))

    def keep_nodes(self, keep: np.ndarray) -> "Settings":
        """The same model on some of the nodes."""
        pairs = (keep.cumsum() - 1)[self.pairs[keep[self.pairs].all(axis=1)]]
        forms = {name: f[keep] if is_fixed(f) else f for name, f in self.forms.items()}
        for name, form in forms.items():
            if is_prior(form) and form.ndim and not keep.all():
                left = self.data.nodes[int(np.argmin(keep))]
                raise InputError(f"Node {left!r} cannot be fitted, but has a prior for `{name}`.")
        return replace(self, data=self.data.keep_nodes(keep), pairs=pairs, forms=forms)

    def adjusted(self) -> tuple[Data, float]:
        """The table without its offsets and its shared response, and its likelihood's weight."""
        data, weight = self.data, 1.0
        if self.offsets:
            data = replace(data, values=data.values - _series_means(data)[data.series])
        if self.shared_response:
            data, weight = response.remove(data)
            spreads = np.nanstd(data.values, axis=0) / np.nanstd(self.data.values, axis=0)
            if spreads.min() < 1e-9:
                name = data.nodes[spreads.argmin()]
                raise InputError(f"Column {name!r} is the same in every series: ignore it.")
        return data, weight

    def objective(self, prior: bool) -> Objective:
        """The objective, with open choices taken as no."""
        (data, weight), forms = self.adjusted(), dict(self.forms)
        if self.offsets or self.shared_response:
            forms["mean"] = np.zeros(len(data.nodes))
        if self.offsets and not self.long:
            # Centring alone would make a short series seem to forget faster than it does.
            forms["offset"] = _FLAT * np.nanstd(data.values, axis=0)
        if self.normalised:
            spread = np.sqrt(np.nanvar(data.values, axis=0).mean())
            forms["row_noise"] = np.full(len(data.nodes), _FLAT * spread)
        space = Space(data, self.order, forms, self.pairs, self.directed, bool(self.shocks))
        return Objective(Likelihood(data, self.order, self.directed), space, weight, prior)


def decide(settings: Settings) -> Settings:
    """Settle the open choices."""
    if all(map(is_fixed, settings.forms.values())):
        return settings
    if settings.shocks is None:
        settings = replace(settings, shocks=settings.directed)
    if len(settings.data.series_names) > 1:
        settings = _decide_between_series(settings)
    # Replicates are often normalised time by time, which shows only once their course is out.
    adjusted = settings.adjusted()[0]
    if adjusted is not settings.data:
        screen.refuse_copies(adjusted)
    if settings.normalised is None:
        settings = replace(settings, normalised=screen.is_normalised(adjusted))
    return settings


def _decide_between_series(settings: Settings) -> Settings:
    """Offsets and a shared response, from quick fits without edges."""
    if settings.shared_response is None:
        centred = replace(settings, offsets=settings.offsets is not False, long=True)
        objective, z, _ = _fit_alone(centred)
        errors = objective.likelihood.innovations(for_all_series(objective.values(z)))[0]
        found = response.evidence(settings.data, errors) > _RESPONSE_Z
        settings = replace(settings, shared_response=found)
    if settings.offsets is None:
        settings = replace(settings, offsets=_needs_offsets(settings))
    if settings.offsets:
        objective, z, _ = _fit_alone(replace(settings, long=True))
        settings = replace(settings, long=_memories(objective, z) > _LONG)
    return settings


def _fit_alone(settings: Settings) -> tuple[Objective, Floats, float]:
    """A rough MAP fit without edges."""
    objective = replace(settings, pairs=_NO_PAIRS, shocks=False).objective(prior=True)
    z, value = descend(objective, np.zeros(objective.space.size), 100, 0.02, lambda: None)
    return objective, z, value


def _series_means(data: Data) -> Floats:
    """(series, P), with NaN where a series has no reading of a node."""
    return pd.DataFrame(data.values).groupby(data.series).mean().to_numpy()


def _memories(objective: Objective, z: Floats) -> float:
    """How many times a typical series outlasts the slowest part of a fit."""
    values, data = objective.values(z), objective.likelihood.data
    rates = values["rate"] if objective.space.order > 1 else values["decay"]
    times = pd.Series(data.times).groupby(data.series)
    return float(min(values["decay"].min(), rates.min()) * (times.max() - times.min()).median())


def _needs_offsets(settings: Settings) -> bool:
    """Needless offsets cost only a little power, so they stay unless the data rule them out."""
    plain = replace(settings, offsets=False)
    objective, z, value = _fit_alone(plain)
    if _memories(objective, z) < 3:  # so slow a process may be offsets in disguise
        return True
    between = np.nanstd(_series_means(objective.likelihood.data), axis=0)
    return _fit_alone(replace(plain, forms={**plain.forms, "offset": 0.7 * between}))[2] < value
