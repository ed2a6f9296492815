"""A posterior sample from start to finish."""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy import special

from pgnet.gp.engines import exact as chains
from pgnet.gp.engines import gaussian as probability
from pgnet.gp.engines import laplace, mixing
from pgnet.gp.engines.choice import Plan, methods, most_iterations
from pgnet.gp.engines.information import Design, Information
from pgnet.gp.engines.mode import best_start
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.optimise import finish
from pgnet.gp.model.prior_draws import draw_prior, spikes_for
from pgnet.gp.model.statement import Settings
from pgnet.gp.results.posterior import Posterior
from pgnet.gp.results.tables import describe_draws
from pgnet.jit import Floats
from pgnet.mcmc.verdict import worst_r_hat
from pgnet.progress import Progress

_ITERATIONS = 2000  # of the optimiser that finds a mode
_TOO_VAGUE = 0.12  # a strength's standard error, at which a typical edge of 0.3 is hard to see


class Sample(NamedTuple):
    """What any of the samplers gives."""

    theta: Floats  # (chain, draw, size + 1)
    statistics: dict[str, Floats]  # each (chain, draw)
    probability: Floats  # (edges,) from all iterations, of which theta may keep only some
    log_odds: Floats
    problem: str | None


def sample(settings: Settings, plan: Plan, progress: Progress) -> Posterior:
    """Sample a model whose choices are made."""
    objective = settings.objective(prior=True)
    space = objective.space
    for method in methods(plan, objective):
        plan = plan._replace(method=method)
        if (found := draw(objective, plan, progress)).problem is None:
            break
    fitted = Fitted.at(settings, space, found.theta)
    strengths = found.theta[..., : space.links]
    weights = strengths * space.slopes(fitted.of("decay"))
    links = weights, space.reported(strengths), found.probability
    names = [name for name in fitted.draws if name not in ("strength", "effects")]
    centre, remarks = found.theta.mean(axis=(0, 1)), []
    information = Information(Design(objective), centre).of_each_edge()[: len(space.pairs)]
    if plan.method != "nuts" and len(information) and np.median(information) < _TOO_VAGUE**-2:
        remarks.append(
            "The data are too few to decide: an edge of typical strength would usually be missed, "
            "so a low probability does not rule one out."
        )
    r_hats = {name: worst_r_hat(fitted.of(name).reshape(*fitted.shape, -1)) for name in names}
    if loose := [f"`{name}`" for name, r_hat in r_hats.items() if r_hat > 1.1]:
        remarks.append(
            f"The chains disagree on {', '.join(loose)}, so rely on strengths more than on weights."
        )
    return Posterior(
        plan.method,
        objective.weight * objective.likelihood.value_at(fitted.centre()),
        found.problem,
        **describe_draws(fitted, *links, log_odds=found.log_odds),
        remarks=tuple(remarks),
        _plan=plan,
        _statistics=found.statistics,
        _prior=draw_prior(settings, space, plan.belief, np.random.default_rng(plan.seed)),
    )


def draw(objective: Objective, plan: Plan, progress: Progress) -> Sample:
    """Run the plan's sampler."""
    if plan.belief is None:
        return _on_one_graph(objective, plan, progress)
    spikes, seeds = spikes_for(plan.belief), np.random.SeedSequence(plan.seed).spawn(plan.chains)
    with Parallel(plan.workers, require="sharedmem") as pool:
        runners: list[chains.Chain] | list[laplace.Chain]
        if plan.method == "exact":
            progress.stage("Warming up", None)
            runners = chains.warmed_up(objective, spikes, seeds, pool)
        else:
            mode = finish(
                objective, best_start(objective, _ITERATIONS, progress), _ITERATIONS, progress
            )
            gaussian = probability.approximate(objective, mode, plan.belief == 1, progress)
            runners = [laplace.Chain(objective.space, gaussian, spikes, seed) for seed in seeds]

        edges, limit = len(plan.belief), most_iterations(plan, objective.likelihood)
        rounds, done = list[list[chains.Stretch]](), 0
        while True:
            # The total stays a multiple of the draws, so that even thinning keeps just those.
            more = plan.draws * max(done // (2 * plan.draws), 1)
            tick = progress.stage("Sampling more" if done else "Sampling", more * plan.chains)
            rounds.append(pool(delayed(runner.run)(more, tick) for runner in runners))
            done += more
            theta = np.concatenate([[part.theta for part in parts] for parts in rounds], axis=1)
            problem = mixing.problem(theta[..., :edges])
            if problem is None or done >= limit:
                break

    every = done // plan.draws
    statistics = {
        name: np.hstack([[part.statistics[name] for part in parts] for parts in rounds])[:, ::every]
        for name in rounds[0][0].statistics
    }
    counts, kept = (theta[..., :edges] != 0).sum(axis=(0, 1)), theta[:, ::every].copy()
    evidence = np.mean([part.odds for parts in rounds for part in parts], axis=0)
    odds = _log_odds(counts, done * plan.chains, np.where(plan.belief == 1, np.inf, evidence))
    if plan.method == "laplace":
        laplace.make_stable(objective.space, kept)
        problem = problem or mode.problem
    return Sample(kept, statistics, counts / (done * plan.chains), odds, problem)


def _log_odds(counts: Floats, total: int, evidence: Floats) -> Floats:
    """The log odds of the counts. `evidence` breaks ties, and goes on where counts run out."""
    odds = special.logit((counts + 0.5 + 0.4 * np.tanh(evidence / 10)) / (total + 1))
    odds = np.where(counts == total, np.maximum(odds, evidence), odds)
    return np.where(counts == 0, np.minimum(odds, evidence), odds)


def _on_one_graph(objective: Objective, plan: Plan, progress: Progress) -> Sample:
    from pgnet.gp.engines import nuts

    mode, edges = best_start(objective, _ITERATIONS, progress), objective.space.links
    progress.stage("Sampling", None)
    workers = effective_n_jobs(plan.workers)
    for every in (1, 4):
        shape = plan.chains, every * plan.draws
        theta, statistics = nuts.draw(objective, mode, shape, plan.seed, workers)
        problem = mixing.problem(theta[..., :edges])
        if problem is None:
            break
    if (share := statistics["diverging"].mean()) > 0.01:
        problem = problem or f"{share:.0%} of the sampler's paths diverged"
    statistics = {name: value[:, ::every] for name, value in statistics.items()}
    return Sample(theta[:, ::every], statistics, np.ones(edges), np.full(edges, np.inf), problem)
