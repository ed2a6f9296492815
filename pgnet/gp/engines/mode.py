"""Point estimates, their standard errors, and the result that holds them."""

import contextlib
import functools
from collections.abc import Iterator

import numpy as np
from joblib import delayed
from threadpoolctl import ThreadpoolController

from pgnet.errors import InputError
from pgnet.gp.choose.decide import decide
from pgnet.gp.engines import gaussian as probability
from pgnet.gp.kalman.likelihood import compiled
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.kernel.coordinates import NAMES
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.optimise import Optimum, descend, factorise, finish, refine, threads_for
from pgnet.gp.model.statement import Settings
from pgnet.gp.results.estimate import Estimate
from pgnet.gp.results.tables import describe
from pgnet.jit import Floats
from pgnet.progress import Progress

# Standard errors take one gradient for each estimated number, and the square of them in memory.
MAX_EDGES = 5000
CHOOSING = "Choosing the order, and what to take out"
NO_DENSITY = "These fixed parameters give the data no density: is `noise` zero?"


def refuse_too_many_edges(settings: Settings) -> None:
    """Raise if the curvature in all candidate edges would be too large."""
    if (count := len(settings.pairs) + len(settings.pushes)) > MAX_EDGES:
        raise InputError(
            f"A fit takes at most {MAX_EDGES:,} candidate edges, and this has "
            f"{count:,}: choose fewer `nodes`, or give `edges`."
        )


def fit(settings: Settings, method: str, iterations: int, show: bool | None) -> Estimate:
    """Fit a model whose nodes all vary."""
    refuse_too_many_edges(settings)
    with working(show) as progress:
        progress.stage(CHOOSING, None)
        settings = decide(settings)
        objective = settings.objective(prior=True)
        z = best_start(objective, iterations, progress)
        optimum = finish(objective, z, iterations, progress)
        known = settings.with_pushes(np.zeros(len(settings.pairs))) == 1
        odds = probability.log_odds(objective, optimum, known, progress)
        if method == "ml":
            objective, tick = settings.objective(prior=False), progress.stage("Fitting", None)
            factor = factorise(optimum.hessian)[0]
            z = refine(objective, optimum.z, factor, iterations, 1e-7, tick)[0]
            optimum = finish(objective, z, iterations, progress)
        return _report(settings, objective, optimum, odds, method)


@contextlib.contextmanager
def working(show: bool | None) -> Iterator[Progress]:
    """A progress bar, the compiled filters, and no BLAS threads in the way of pgnet's own."""
    with Progress(show) as progress:
        progress.stage("Compiling (once, a minute or two)", None)
        compiled()
        with _thread_pools().limit(limits=1):
            yield progress


# Finding the pools takes longer than a small search.
_thread_pools = functools.cache(ThreadpoolController)


def best_start(objective: Objective, iterations: int, progress: Progress) -> Floats:
    """The posterior mode."""
    starts = objective.space.starts()
    if not np.isfinite(objective(starts[0])[0]):
        raise InputError(NO_DENSITY)
    tick = progress.stage("Fitting", None)
    runs = (delayed(descend)(objective, start, iterations, 1e-7, tick) for start in starts)
    return min(threads_for(objective, starts[0])(runs), key=lambda end: end[1])[0]


def _report(
    settings: Settings, objective: Objective, optimum: Optimum, odds: Floats, method: str
) -> Estimate:
    space, (z, _, covariance, problem) = objective.space, optimum
    values, errors = objective.values(z), _standard_errors(objective, optimum)
    strength = space.width * z[: space.links]
    links = {
        "weight": strength * space.slopes(values["decay"]),
        "weight_se": errors["weight"],
        "strength": space.reported(strength),
        "strength_se": space.reported(space.width * np.sqrt(covariance.diagonal()[: space.links])),
        "log_odds": odds,
    }
    fitted = Fitted.at(settings, space, objective.theta(z)[None, None])
    return Estimate(method, objective.loglik(z), problem, **describe(fitted, values, errors, links))


def _standard_errors(objective: Objective, optimum: Optimum) -> dict[str, Floats]:
    """The delta method, for each node's parameters and for each edge's weight."""
    space, (z, _, covariance, _) = objective.space, optimum

    def reported(z: Floats) -> dict[str, Floats]:
        values = objective.values(z)
        weight = space.width * z[: space.links] * space.slopes(values["decay"])
        return {name: values[name] for name in NAMES} | {"weight": weight}

    # A weight depends on its own strength alone, so only the nodes' parameters need differences.
    centre, rest = reported(z), np.arange(space.slices["shocks"].stop, space.size)
    moved = [reported(z + 1e-7 * (np.arange(len(z)) == index)) for index in rest]
    errors = {}
    for name, value in centre.items():
        slopes = np.array([(m[name] - value) / 1e-7 for m in moved]).reshape(len(rest), len(value))
        variance = (covariance[np.ix_(rest, rest)] @ slopes * slopes).sum(axis=0)
        if name == "weight":
            own = space.width * space.slopes(centre["decay"])
            edges = np.arange(len(own))
            crossed = (covariance[np.ix_(rest, edges)] * slopes).sum(axis=0)
            variance += own**2 * covariance[edges, edges] + 2 * own * crossed
        errors[name] = np.sqrt(variance)
    return errors
