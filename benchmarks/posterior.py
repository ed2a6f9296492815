"""Whether the samplers give the posterior, and how fast."""

import runpy
import warnings
from dataclasses import replace
from pathlib import Path

import arviz as az
import chain_model
import numpy as np
import pandas as pd
import remote
from joblib import Parallel, delayed
from scipy import stats
from simulations import random_coupling, random_table, simulate

import pgnet
from pgnet.gp.engines.choice import ENGINES
from pgnet.gp.engines.draws import Request
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.prior_draws import draw_prior
from pgnet.parallel import open_workers

TESTS = Path(__file__).parents[1] / "tests"


def probabilities(result):
    return result.edges().sort_values(["source", "target"])["probability"].to_numpy()


def against_enumeration(seed):
    exact, rng, times = (
        runpy.run_path(TESTS / "reference_graphs.py"),
        np.random.default_rng(seed),
        0.7 * np.arange(50),
    )
    values = simulate(rng, times, random_coupling(rng, 4), rate=exact["RATE"], noise=0.4)
    result = pgnet.GPNetwork(pd.DataFrame(values).assign(time=times), **exact["OPTIONS"]).sample(
        workers=1
    )
    return abs(probabilities(result) - exact["probabilities"](values, 0.7, 4000)).max()


def between_seeds(seed):
    frame = random_table(np.random.default_rng([3, seed]), 10, (30, 100)[seed % 2])[0]
    model = pgnet.GPNetwork(frame.drop(columns="who"))
    return np.ptp(
        [probabilities(model.sample(250, other, workers=1)) for other in (1, 2)], axis=0
    ).max()


def exactness():
    """The largest error in any probability, over several tables."""
    checks = {
        "against all 64 marginal likelihoods, 4 nodes": (against_enumeration, 4),
        "between two seeds of `pgnet fit`, 10 nodes": (between_seeds, 6),
    }
    for name, (check, count) in checks.items():
        gaps = Parallel(-1)(delayed(check)(seed) for seed in range(count))
        yield {"probabilities": name, "tables": count, "largest difference": f"{max(gaps):.3f}"}


def ranks(seed, method):
    """Where weights from the prior rank in their posterior, and the share of divergent paths.

    The default priors are set by one template table, and stay fixed while the readings change.
    """
    warnings.simplefilter("ignore")
    template = np.random.default_rng(0).normal(size=(60, 6))
    edges = [(i, j) for i in range(6) for j in range(i + 1, min(i + 3, 6))]
    table, rng = pd.DataFrame(template).assign(time=range(60)), np.random.default_rng([4, seed])
    model = pgnet.GPNetwork(table, 2, edges=edges)._model
    model = replace(model, belief=np.full(len(edges), 1.0 if method == "nuts" else 0.7))
    space = ParameterSpace(model := replace(model, edges_given=method == "nuts"))
    truth = space.values(draw_prior(space, 1, rng)[0])
    readings = model.likelihood.simulate(for_all_series(truth), rng.normal(size=template.shape))
    model = replace(model, other_readings=readings)
    with open_workers(1, None, None, False, True) as workers:
        found = ENGINES[method].sample(model, Request(200, 2, seed), workers)
    weights = Fitted.at(space, found.theta).of("weight").reshape(400, -1)
    true = truth["coupling"][tuple(model.pairs.T)]
    place = (weights < true).mean(axis=0) + rng.random(len(true)) * (weights == true).mean(axis=0)
    return place, np.mean(found.statistics.get("diverging", 0.0))


def simulation_based():
    """Simulation-based calibration of nine weights, with every parameter drawn from its prior."""
    for method, runs in (("nuts", 100), ("exact", 60)):
        places, diverging = zip(
            *Parallel(-1)(delayed(ranks)(run, method) for run in range(runs)), strict=True
        )
        places = np.concatenate(places)
        tenths = np.histogram(places, 10, (0, 1))[0]
        yield {
            "sampler": method,
            "weights": len(places),
            "90% intervals cover": f"{(abs(places - 0.5) < 0.45).mean():.1%}",
            "p for uniform ranks": f"{stats.chisquare(tenths).pvalue:.2f}",
            "divergent paths": f"{np.mean(diverging):.2%}",
        }


def speed(python):
    """Effective draws a second of the weights, at 10 nodes and 1,000 rows, under PyMC's NUTS."""
    rng, times = np.random.default_rng(0), 0.5 * np.arange(1000)
    coupling = 0.3 * np.diag(rng.choice([-1, 1], 9), 1)
    values = simulate(rng, times, coupling + coupling.T, noise=0.3)
    data = pgnet.read(pd.DataFrame(values).assign(time=times))
    fixed = {"rate": 1.0, "noise": 0.3}

    def observe(matrix):
        pgnet.CoupledMatern("y", coupling=matrix, observed=data, **fixed)

    found = {"pgnet": chain_model.timed_draws(observe)}
    with remote.started(python, "chain_model.py") as ask:
        found["pymc-extras"] = ask("pymc_extras", {"values": values})
    means = [np.mean(run["weights"], axis=0) for run in found.values()]
    np.testing.assert_allclose(*means, atol=0.02)
    paces = {
        n: az.ess(np.array(r["weights"])[None], chain_axis=0, draw_axis=1).mean() / r["seconds"]
        for n, r in found.items()
    }
    for name, pace in paces.items():
        ratio = pace / paces["pymc-extras"]
        yield {
            "likelihood": name,
            "effective draws a second": f"{pace:.3g}",
            "ratio": f"{ratio:.0f}",
        }
