"""pgnet's value and gradient against its peers, side by side on one thread."""

import itertools

import numpy as np
import pandas as pd
import pymc as pm
import remote
from simulations import random_coupling, simulate
from timing import best_time

import pgnet

SIZES = [(4, 100), (4, 10_000), (10, 1_000), (30, 1_000)]
KINDS = ["complete", "missing", "own noise", "directed", "uneven"]
GRADIENT_PEERS = ["dynamax", "pymc_extras"]


def make_case(kind, nodes, rows):
    """Order 2 with decay = rate = 1, read every 0.5 on average, with noise 0.3."""
    rng = np.random.default_rng(nodes * rows)
    times = rng.exponential(0.5, rows).cumsum() if kind == "uneven" else 0.5 * np.arange(rows)
    case = {"directed": kind == "directed", "rate": 1.0, "decay": 1.0, "times": times}
    case["noise"] = rng.uniform(0.2, 0.4, nodes) if kind == "own noise" else np.full(nodes, 0.3)
    case["coupling"] = random_coupling(rng, nodes, directed=case["directed"])
    case["values"] = simulate(rng, times, case["coupling"], noise=case["noise"])
    if kind == "missing":
        case["values"][rng.random((rows, nodes)) < 0.1] = np.nan
    return case


def interfaces(case):
    """Two functions that give the value and the gradient: from Python and from PyMC."""
    data = pgnet.read(pd.DataFrame(case["values"]).assign(time=case["times"]))
    fixed = {name: case[name] for name in ("directed", "rate", "decay", "noise")}
    model = pgnet.GPNetwork(data, mean=0.0, scale=1.0, **fixed)
    with pm.Model() as pymc_model:
        coupling = pm.Flat("coupling", shape=case["coupling"].shape)
        pgnet.CoupledMatern("y", coupling=coupling, observed=data, **fixed)
    compiled = pymc_model.logp_dlogp_function(ravel_inputs=True)
    compiled.set_extra_values({})
    flat = case["coupling"].ravel()
    return lambda: model.loglik_and_grad(case["coupling"]), lambda: compiled(flat)


def check_agreement(case, ours, peers):
    """Stop unless every peer computes the same thing. Peers add jitter, so 1e-6 is their limit."""
    for function in ours:
        value, gradient = function()
        for name, found in peers.items():
            np.testing.assert_allclose(found["value"], value, rtol=1e-6, err_msg=name)
            # The convergent filter's gradient is off by several percent, so it stands apart.
            if found["gradient"] is not None and name != "pymc_extras_convergent":
                theirs = np.array(found["gradient"])
                theirs = theirs if case["directed"] else (theirs + theirs.T) / 2
                np.fill_diagonal(theirs, 0)
                slack = 1e-4 * np.abs(theirs).max()
                np.testing.assert_allclose(theirs.ravel(), gradient.ravel(), 0, slack, err_msg=name)


def compare(python):
    """Yield one row for each case. Ratios are a peer's time over ours: Python, then PyMC."""
    with remote.started(python, "peers.py") as ask:
        for kind, (nodes, rows) in itertools.product(KINDS, SIZES):
            case = make_case(kind, nodes, rows)
            ours, peers = interfaces(case), ask("likelihoods", case)
            check_agreement(case, ours, peers)
            seconds = np.array([best_time(function) for function in ours])
            theirs = {name: found["seconds"] for name, found in peers.items()}
            fastest = min((name for name in GRADIENT_PEERS if name in theirs), key=theirs.get)
            yield {
                "case": kind,
                "P, N": f"{nodes}, {rows:,}",
                "pgnet, ms": " / ".join(f"{1e3 * s:.3g}" for s in seconds),
                "faster peer with gradient": f"{ratios(theirs[fastest], seconds)} ({fastest})",
                "statsmodels, value alone": ratios(theirs["statsmodels"], seconds),
                "convergent filter": ratios(theirs.get("pymc_extras_convergent"), seconds),
            }


def ratios(theirs, ours):
    if theirs is None:
        return ""
    return " / ".join(f"{ratio:,.{1 if ratio < 20 else 0}f}" for ratio in theirs / ours)
