"""Which sampler runs, and for how long. It depends on the table's size, never on the clock."""

from typing import NamedTuple

import numpy as np

from pgnet.arguments import is_fixed, is_prior
from pgnet.errors import InputError
from pgnet.gp.choose.screen import is_normalised
from pgnet.gp.engines.mode import refuse_too_many_edges
from pgnet.gp.kalman.layout import RUN, SERIES
from pgnet.gp.model.likelihood import Likelihood
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.statement import Settings
from pgnet.jit import Floats

_SMALL_NODES, _SMALL_ROWS, _SHORT_ROWS = 15, 300, 100
# Work counts about one millisecond a gradient. Short tables may take more, and have more nodes,
# as an approximation is at its worst there.
_EXACT_WORK, _SHORT_EXACT_WORK = 1.5, 6.0
_SETTLING = 30  # steps, after which the filter's covariances usually repeat


class Plan(NamedTuple):
    """The arguments of `GPNetwork.sample` that steer it."""

    method: str  # "nuts", "exact" or "laplace"; "auto" until one has run
    draws: int
    chains: int
    seed: int
    workers: int
    belief: Floats | None  # (links,) None on a given graph


def takes_paths(plan: Plan, settings: Settings) -> bool:
    """Whether the path sampler runs. It refuses what it is asked for but cannot take."""
    able = all(form is None for form in settings.forms.values()) and settings.order <= 2
    able = able and not settings.normalised
    if plan.method == "paths" and not able:
        raise InputError(
            "The method 'paths' takes orders 1 and 2 and estimates `rate`, `decay`, `mean`, "
            "`scale` and `noise`: leave these unset."
        )
    if plan.method != "auto" or not able or plan.belief is None:
        return plan.method == "paths"
    # A fixed sum ties few nodes closely, and only the other samplers allow for one.
    few, data = len(settings.data.nodes) <= _SMALL_NODES, settings.data
    tied = settings.normalised is None and few and is_normalised(data)
    return (settings.directed or bool(data.input_names)) and not tied


def check(plan: Plan, settings: Settings) -> None:
    """Refuse, before any long work, what cannot be sampled."""
    if plan.method not in ("auto", "exact", "laplace"):
        raise InputError(
            f"The method must be 'auto', 'exact', 'laplace' or 'paths', not {plan.method!r}."
        )
    refuse_too_many_edges(settings)
    if plan.belief is None:
        if plan.method == "laplace":
            raise InputError("On given `edges`, `fit()` is the Laplace approximation.")
        if not len(settings.pairs) + len(settings.pushes) and all(
            map(is_fixed, settings.forms.values())
        ):
            raise InputError("There is nothing to sample: no edges, and every parameter is fixed.")
    elif any(map(is_prior, settings.forms.values())):
        raise InputError(
            "Sampling graphs takes the default priors or fixed values: for priors of your own, "
            "give `edges`, or use `to_pymc()`."
        )


def methods(plan: Plan, objective: Objective) -> list[str]:
    """The samplers to try until one mixes, for a model whose own choices are made."""
    if plan.belief is None:
        return ["nuts"]
    if plan.method != "auto" and len(plan.belief):
        return [plan.method]
    data = objective.likelihood.data
    few, rows = len(data.nodes) <= _SMALL_NODES, data.seen.any(axis=1).sum()
    if (few and rows <= _SMALL_ROWS) or not len(plan.belief):
        return ["exact"]
    work = gradient_work(objective.likelihood, len(objective.space.chart.offset))
    cheap = work <= _SHORT_EXACT_WORK if rows <= _SHORT_ROWS else few and work <= _EXACT_WORK
    return ["exact", "laplace"] if cheap else ["laplace"]


def most_iterations(plan: Plan, likelihood: Likelihood) -> int:
    """How far a chain that has not mixed is run on."""
    work = gradient_work(likelihood, 0) if plan.method == "exact" else 1.0
    return max(3 * plan.draws, int(np.clip(6000 / work, 1500, 10_000)))


def gradient_work(likelihood: Likelihood, offsets: int) -> float:
    """Roughly the milliseconds of one gradient."""
    layout, data = likelihood.layout, likelihood.data
    size = (likelihood.order + offsets) * len(data.nodes) + 8
    runs = layout.steps[:, RUN]
    opens = np.append(True, runs[:-1] == 1) | (layout.steps[:, SERIES] >= 0)
    steps = np.minimum(runs[opens], _SETTLING).sum() + len(layout.gaps)
    return float(2e-7 * steps * size**3 + 4e-7 * len(layout.rows) * size**2)
