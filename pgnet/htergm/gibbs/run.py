"""A posterior sample from start to finish."""

import contextlib
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from pgnet.arguments import Form, is_word
from pgnet.errors import InputError
from pgnet.htergm.gibbs import plan as plans
from pgnet.htergm.gibbs import setup
from pgnet.htergm.gibbs.chain import Chain, TooDenseError
from pgnet.htergm.gibbs.kernel.state import ON, SCALARS
from pgnet.htergm.gibbs.plan import Plan
from pgnet.htergm.panel import Panel
from pgnet.htergm.results.posterior import RewiringPosterior
from pgnet.jit import Flags
from pgnet.mcmc.verdict import R_HAT, worst_r_hat
from pgnet.progress import Progress

type Start = Callable[[np.random.Generator], Flags]

PROBABILITY_ERROR = 0.03
_MOST_CELLS = 20_000_000  # of the draws of single edges
_LEAST_WARM_UP, _MOST_WARM_UP = 300, 500  # in sweeps, and in draws


def sample(
    panel: Panel, forms: Mapping[str, Form], plan: Plan, start: Start, progress: Progress
) -> RewiringPosterior:
    """Sample a model whose forms are decided. `start` gives a chain its first graphs."""
    for method in plans.methods(plan, panel):
        with contextlib.suppress(TooDenseError):
            return _sample(panel, forms, plan, method, start, progress)
    raise InputError(plans.TOO_DENSE)


def _sample(
    panel: Panel,
    forms: Mapping[str, Form],
    plan: Plan,
    method: str,
    start: Start,
    progress: Progress,
) -> RewiringPosterior:
    given, stop = setup.given_by(panel, forms, method == "exact"), threading.Event()
    allowance = int(plans.EXACT_WORK / plans.ROW_WORK) if plan.method == "auto" else 2**40
    chains = [
        Chain(given, setup.start(panel, forms, given, start(rng), rng), rng, allowance, stop)
        for rng in np.random.default_rng(plan.seed).spawn(plan.chains)
    ]

    def each(stage: str, task: Callable[..., Any], draws: int, *arguments: Any) -> list[Any]:
        tick = progress.stage(stage, draws * plan.chains)
        jobs = (delayed(task)(chain, draws, *arguments, tick) for chain in chains)
        try:
            return Parallel(plan.workers, require="sharedmem")(jobs)
        except BaseException:
            stop.set()  # threads cannot be killed, so the other chains are asked to end
            raise

    every = plans.thinning(panel)
    warm_up = max(min(plan.draws // 2, _MOST_WARM_UP), _LEAST_WARM_UP // every)
    seen = each("Warming up", Chain.warm_up, warm_up, every)
    room = max(_MOST_CELLS // (plan.chains * plan.draws * len(panel.epochs)), 1)
    tracked = np.sort(np.argsort(-sum(seen), kind="stable")[:room])
    each("Sampling", Chain.sample, plan.draws, every, tracked)
    while True:
        draws = {
            name: np.array([chain.draws[name] for chain in chains]) for name in chains[0].draws
        }
        batches = np.concatenate([chain.batches for chain in chains])
        error = float(batches.std(axis=0, ddof=1).max() / len(batches) ** 0.5)
        problem = _problem(draws, error)
        rows = chains[0].rows / chains[0].sweeps
        if problem is None or not plans.may_go_on(plan, every, plans.sweep_work(panel), rows):
            break
        each("Sampling more", Chain.sample, plan.draws, every, tracked)
        every *= 2

    means = np.mean([chain.tally for chain in chains], axis=0) / (plan.draws * every)
    remarks = _remarks(forms, means[..., ON])
    return RewiringPosterior(
        panel, problem, method, plan.draws * every, error, remarks, means, draws, tracked
    )


def _problem(draws: Mapping[str, np.ndarray], error: float) -> str | None:
    if error > PROBABILITY_ERROR:
        return f"the chains have not mixed, and a probability is uncertain by {error:.2f}"
    watched = {f"`{name}`": draws[name] for name in SCALARS if name in draws}
    watched["the number of edges"] = draws["edges"].sum(axis=-1)
    r_hat, name = max((worst_r_hat(value[..., None]), name) for name, value in watched.items())
    return f"the chains disagree on {name}, with R-hat {r_hat:.2f}" if r_hat > R_HAT else None


def _remarks(forms: Mapping[str, Form], probability: np.ndarray) -> tuple[str, ...]:
    remarks, expected = [], probability.sum(axis=0).mean()
    if is_word(forms["bias"], "varying"):
        remarks.append(
            "Each node's bias may drift over the epochs, so a shared drift gives no edges."
        )
    if expected >= 1 and probability[probability >= 0.5].sum() < 0.5 * probability.sum():
        remarks.append(
            f"The data cannot place most of the {expected:,.0f} or so edges of an epoch, so a low "
            "probability does not rule one out."
        )
    return tuple(remarks)
