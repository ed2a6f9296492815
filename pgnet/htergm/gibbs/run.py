"""Sample the htERGM: start the chains, run them on the shared loop, and wrap the result."""

import contextlib
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from pgnet.arguments import Forms, is_word
from pgnet.arrays import Flags
from pgnet.errors import InputError
from pgnet.htergm.gibbs import plan as plans
from pgnet.htergm.gibbs import setup
from pgnet.htergm.gibbs.chain import Chain, TooDenseError
from pgnet.htergm.gibbs.kernel.elimination import MOST_NODES
from pgnet.htergm.gibbs.kernel.state import APPEARED, ON, SCALARS, SQUARE, WEIGHT
from pgnet.htergm.gibbs.plan import Plan
from pgnet.htergm.panel import Panel
from pgnet.htergm.results.posterior import RewiringPosterior
from pgnet.mcmc import loop
from pgnet.parallel import Workers

type Start = Callable[[np.random.Generator], Flags]

_MOST_CELLS = 20_000_000  # in the draws of single edges, over chains, draws, pairs and epochs


def sample(
    panel: Panel, forms: Forms, plan: Plan, start: Start, workers: Workers
) -> RewiringPosterior:
    """Sample the posterior, on the first of the plan's likelihoods that proves affordable.

    `forms` are from `setup.decide`, and `start` draws a chain's first graphs (T, P, P).
    """
    feasible = ["exact", "pseudo"] if len(panel.kept) <= MOST_NODES else ["pseudo"]
    for method in feasible if plan.method == "auto" else [plan.method]:
        with contextlib.suppress(TooDenseError):
            return _sample(panel, forms, plan, method, start, workers)
    raise InputError(plans.TOO_DENSE)


def _sample(
    panel: Panel, forms: Forms, plan: Plan, method: str, start: Start, workers: Workers
) -> RewiringPosterior:
    given, budget = setup.given_by(panel, forms, method == "exact"), plans.Budget.of(plan, panel)
    shared = SimpleNamespace(ended=False)
    chains = [
        Chain(given, setup.start(panel, forms, given, start(rng), rng), rng, budget, shared)
        for rng in np.random.default_rng(plan.seed).spawn(plan.chains)
    ]
    try:
        # The warm-ups of all chains decide which pairs have draws, so they precede the loop.
        chains = list(workers.map("Warming up", loop.warmed_up, chains))
        seen = sum(chain.tally[..., ON].sum(axis=1) for chain in chains)
        most = max(_MOST_CELLS // (plan.chains * plan.draws * len(panel.epochs)), 1)
        tracked = np.sort(np.argsort(-seen, kind="stable")[:most])
        for chain in chains:
            chain.tracked, chain.tally[:] = tracked, 0.0
        schedule = loop.Schedule(plan.draws, plan.draws * budget.thinning)
        run = loop.run(chains, schedule, _watched, workers)
    finally:
        shared.ended = True  # threads cannot be killed, so after an error they are asked to end

    means = np.mean([chain.tally for chain in run.chains], axis=0) / run.steps
    error, remarks = float(run.errors.max()), _remarks(forms, means[..., ON])
    means = means[..., [ON, APPEARED, WEIGHT, SQUARE]]  # in the order that the result defines
    return RewiringPosterior(
        panel, run.problem, method, run.steps, error, remarks, means, run.draws, tracked
    )


def _watched(draws: loop.Named) -> loop.Named:
    """The draws (chain, draw) on which the chains must agree, by their names in prose."""
    shared = {f"`{name}`": draws[name] for name in SCALARS if name in draws}
    return shared | {"the number of edges": draws["edges"].sum(axis=-1)}


def _remarks(forms: Forms, probability: np.ndarray) -> tuple[str, ...]:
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
