"""The htERGM's sampler: calibration, speed, error rates, and the comparison of all methods."""

import runpy
import time
import warnings
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
from joblib import Parallel, delayed
from rewiring import edge_set, simulated, true_parameters, wrong
from scipy import stats

import pgnet
from pgnet.htergm.gibbs import plan, setup
from pgnet.htergm.gibbs import starts as beginnings
from pgnet.htergm.gibbs.kernel import sweep
from pgnet.htergm.gibbs.kernel.emission import Room

REFERENCE = Path(__file__).parents[1] / "tests/reference_rewiring.py"


def timed(function, *arguments, **options):
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def ranks(seed, bias):
    plan.Budget.most_sweeps = lambda *_: 0
    return timed(runpy.run_path(REFERENCE)["ranks"], seed, 6, 6, 8, "each", bias, 40)[0]


def simulation_based():
    """Yield how often 90% intervals hold values from the prior, and a test of their ranks."""
    for bias in ("each", "varying"):
        found = pd.DataFrame(Parallel(-1)(delayed(ranks)(seed, bias) for seed in range(200)))
        yield {"biases": bias, "bias_step": ""} | {
            name: f"{(abs(x - 0.5) < 0.45).mean():.0%}, {stats.kstest(x, 'uniform').pvalue:.2f}"
            for name, x in found.items()
        }


def given_truth(seed, size, epochs, samples):
    truth = simulated(seed, size, epochs, samples)
    return pgnet.HTERGM(truth.table, strength=truth.strength, **true_parameters(seed, size, epochs))


def speed():
    """Yield effective draws a second of the edge indicators, with the true parameters fixed."""
    model = given_truth(0, 10, 24, 15)
    model.sample(10, init="empty")
    result, seconds = timed(model.sample, 4000, init="empty", chains=2, workers=1)
    runs = {"`sample()`": (result.idata.posterior["edge"].to_numpy().swapaxes(2, 3), seconds)}
    with model.to_pymc() as stated:
        steps = {
            "`GraphStep` in `pm.sample`": (pgnet.GraphStep(), 2000),
            "`BinaryGibbsMetropolis`": (pm.BinaryGibbsMetropolis([stated["graphs"]]), 1000),
        }
        for name, (step, draws) in steps.items():
            options = {"chains": 2, "cores": 1, "step": step, "compute_convergence_checks": False}
            start = [{"graphs": graphs} for graphs in runs["`sample()`"][0][:, -1]]
            options |= {"tune": 0, "initvals": start, "random_seed": 1, "progressbar": False}
            pm.sample(2, **options)
            found = pm.sample(draws, **options).posterior
            runs[name] = found["graphs"].to_numpy(), found.attrs["sampling_time"]
    exact = runs["`sample()`"][0].mean(axis=(0, 1))
    doubtful, paces = (exact > 0.05) & (exact < 0.95), {}
    for name, (draws, seconds) in runs.items():
        draws = draws[:, :, doubtful].astype(float)
        sizes = az.ess(draws, method="mean", chain_axis=0, draw_axis=1)
        sizes = np.where(draws.std(axis=(0, 1)) > 0, sizes, 1.0)
        paces[name] = np.array([np.median(sizes), sizes.min()]) / seconds
    for name, pace in paces.items():
        ratio = pace / paces["`BinaryGibbsMetropolis`"]
        yield {
            "sampler": name,
            "median": f"{pace[0]:.3g}",
            "ratio": f"{ratio[0]:,.0f}",
            "slowest": f"{pace[1]:.3g}",
            "its ratio": f"{ratio[1]:,.0f}",
        }


def false_share(result, truth):
    chosen = edge_set(result.edges())
    return len(chosen - edge_set(truth.edges())) / max(len(chosen), 1)


def errors():
    """Yield means over simulations, with everything learned."""
    settings = {(8, 12, 10): 12, (10, 24, 15): 6, (10, 24, 3): 3, (20, 66, 10): 2}
    for setting, runs in (settings | {(30, 12, 30): 2, (50, 12, 40): 2, (20, 66, 1): 1}).items():
        rows = []
        for seed in range(runs):
            truth = simulated(seed, *setting)
            model, true = pgnet.HTERGM(truth.table), edge_set(truth.edges())
            result, seconds = timed(model.sample)
            told = timed(given_truth(seed, *setting).sample, 100)[0]
            rows.append(
                {
                    "exact": result.method == "exact",
                    "converged": result.converged,
                    "seconds": seconds,
                    "false": false_share(result, truth),
                    "recall": len(edge_set(result.edges()) & true) / len(true),
                    "wrong": wrong(result.edges(), truth),
                    "given the parameters": wrong(told.edges(), truth),
                    "relaxation": wrong(model.relax().edges(), truth),
                }
            )
        table = pd.DataFrame(rows)
        row = {"P, T, D": "{}, {}, {}".format(*setting), "runs": runs}
        row |= {name: table.pop(name).sum() for name in ("exact", "converged")}
        row["seconds"] = (
            f"{table['seconds'].median():.0f} (at most {table.pop('seconds').max():.0f})"
        )
        row["false"] = f"{table['false'].mean():.3f} ± {table.pop('false').sem():.3f}".removesuffix(
            " ± nan"
        )
        row["recall"] = f"{table.pop('recall').mean():.2f}"
        yield row | dict(table.mean().round().astype(int))


def approximation():
    """Yield the pseudo-likelihood's distance from the exact sampler, and both error rates."""
    plan.Budget.most_sweeps = lambda *_: 0
    for setting, runs in {(10, 24, 15): 6, (25, 12, 30): 3}.items():
        for name, strength, missing in (
            ("usual", None, 0),
            ("all 0.8", 0.8, 0),
            ("20% missing", None, 0.2),
        ):
            rows = []
            for seed in range(runs):
                given = true_parameters(seed, *setting[:2])
                truth = pgnet.simulate_rewiring(*setting, strength, **given, seed=seed)
                gone = np.random.default_rng(seed).random(truth.table.shape) < missing
                model = pgnet.HTERGM(truth.table.mask(gone & (truth.table.columns != "time")))
                both = [
                    timed(model.sample, 500, method=method)[0] for method in ("exact", "pseudo")
                ]
                gaps = abs(both[0].probability - both[1].probability).to_numpy()
                rows.append(
                    [gaps.mean(), np.quantile(gaps, 0.99), *(false_share(r, truth) for r in both)]
                )
            names = ("mean difference", "99th percentile", "false, exact", "false, pseudo")
            means = (f"{mean:.3f}" for mean in np.mean(rows, axis=0))
            yield {"P, T, D": "{}, {}, {}".format(*setting), "data": name} | dict(
                zip(names, means, strict=True)
            )


def comparison():
    """Yield wrong edge-epochs and seconds of the three methods. Chains stop at 2,000 sweeps."""
    plan.Budget.most_sweeps = lambda *_: 2000
    pgnet.HTERGM(simulated(0, 4, 2, 20).table).sample(10)
    for size, runs in ((10, 3), (30, 1), (100, 1)):
        for samples in (1, 10, 100):
            truths = [simulated(seed, size, 12, samples) for seed in range(runs)]
            row = {"P": size, "D": samples, "true": sum(len(t.edges()) for t in truths) // runs}
            for name, (method, *arguments) in {
                "eq. 3": ["relax"],
                "eq. 4": ["relax", "edges"],
                "Gibbs": ["sample"],
            }.items():
                found = [timed(getattr(pgnet.HTERGM(t.table), method), *arguments) for t in truths]
                count = np.mean(
                    [wrong(r.edges(), t) for (r, _), t in zip(found, truths, strict=True)]
                )
                mark = "" if all(result.converged for result, _ in found) else ", not converged"
                row[name] = f"{count:.0f} in {np.mean([s for _, s in found]):.1f} s{mark}"
            yield row


def sweeps_to_settle(model, init, graphs, seed, sweeps=400):
    """Until both the number of edges and their distance from the truth enter their usual range."""
    panel, rng = model._panel, np.random.default_rng(seed)
    forms = setup.decide(panel, model._forms)
    given = setup.given_by(panel, forms, len(panel.kept) <= 30)
    state, room = (
        setup.start(panel, forms, given, beginnings.scatter(graphs[0], init, rng), rng),
        Room.of(given),
    )
    trace = []
    for _ in range(sweeps):
        sweep.run(given, state, room, rng, 1, np.empty((0, 0, 4)))
        trace.append([state.graphs.edge.sum(), (state.graphs.edge != graphs[1]).sum()])
    low, high = np.quantile(trace[sweeps // 2 :], [0.05, 0.95], axis=0)
    return 1 + ((low <= trace) & (trace <= high)).all(axis=1).argmax()


def starts():
    """Yield the median over eight chains, for each kind of start."""
    for setting in ((10, 24, 15), (30, 12, 10), (30, 12, 100), (100, 12, 100)):
        truth = simulated(0, *setting)
        model, row = pgnet.HTERGM(truth.table), {"P, T, D": "{}, {}, {}".format(*setting)}
        for init in ("relax", "edges", "empty", "random"):
            graphs = beginnings.first_graphs(init, model._panel, model.relax), truth.graphs
            jobs = (delayed(sweeps_to_settle)(model, init, graphs, seed) for seed in range(8))
            row[init] = f"{np.median(Parallel(-1, prefer='threads')(jobs)):.0f}"
        yield row
