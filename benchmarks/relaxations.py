"""The structured solvers against cvxpy, and how well the chosen penalties recover graphs."""

import itertools
import time
import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from rewiring import fly, senate, simulated, wrong
from timing import best_time

import pgnet
from pgnet.htergm.entries import Entries, sparse
from pgnet.htergm.relax import convex, nodes
from pgnet.htergm.relax.solver.problem import Penalty, objective

NODES = (3, 17, 41)


def against_cvxpy(regressions, node, penalty):
    """pgnet's seconds; the fastest good solver's, without and with cvxpy's own; pgnet's excess."""
    seconds = best_time(lambda: nodes.solve(node, regressions, penalty), 0.3)
    problem, value = regressions.problem(node), nodes.solve(node, regressions, penalty)[2]

    def value_at(b):
        b = np.array(b, order="C")
        if problem.bounded:
            b = np.where(np.arange(b.shape[1]) == node, b, b.clip(0, 1))
        return objective(problem, penalty, b)

    peers = []
    for solver in (cp.CLARABEL, cp.SCS):
        start, stated = time.perf_counter(), convex.state(problem, penalty)
        try:
            stated.solve(solver)
        except cp.SolverError:
            continue
        whole, stats = time.perf_counter() - start, stated.solver_stats
        if value_at(stated.variables()[0].value) < value * (1 + 1e-4):
            peers.append((stats.solve_time + (stats.setup_time or 0), whole))
    stated = convex.state(problem, penalty)
    stated.solve(cp.SCS, eps_abs=1e-9, eps_rel=1e-9, max_iters=20_000)
    return seconds, *min(peers), value / value_at(stated.variables()[0].value) - 1


def solvers(data):
    """Yield the mean time of a node, for each table, formulation and norm."""
    warnings.simplefilter("ignore")
    cases = {
        "50 nodes, 24 epochs of 100": (pgnet.HTERGM(simulated(0, 50, 24, 100).table), 0.03, 0.1)
    }
    if data:
        votes = pgnet.HTERGM(senate(data), 12)
        cases |= {"Senate": (votes, 0.05, 0.1), "Senate, more fusion": (votes, 0.05, 0.5)}
        cases |= {
            f"fly, {n:,} genes": (pgnet.HTERGM(fly(data, n)), 0.1, 1.0) for n in (100, 300, 1000)
        }
    for name, (model, *penalties) in cases.items():
        plain, size = nodes.Regressions.of(model._panel), len(model._panel.kept)
        strengths = Entries.join(map(sparse, 0.5 - 0.5 * np.eye(size)), 1, size)
        forms = {3: plain} | ({4: plain._replace(strength=strengths)} if size <= 101 else {})
        for (equation, regressions), norm in itertools.product(forms.items(), (1, 2)):
            found = np.array(
                [against_cvxpy(regressions, n, Penalty(*penalties, norm)) for n in NODES]
            )
            ours, alone, whole, _ = found.mean(axis=0)
            yield {
                "table": name,
                "eq.": equation,
                "norm": norm,
                "pgnet, ms": f"{1e3 * ours:.3g}",
                "cvxpy, s": f"{whole:.3g}",
                "ratio": f"{whole / ours:.0f}",
                "its solver alone": f"{alone / ours:.0f}",
                "excess": f"{found[:, 3].max():.0e}",
            }


def errors_of(truth):
    """Wrong edge-epochs by each way to set the penalties."""
    model, row = pgnet.HTERGM(truth.table), {"true": len(truth.edges())}
    ways = {
        "default": {},
        "held out": {"criterion": "cv"},
        "norm 2": {"norm": 2},
        "static": {"fusion": 1e6},
        "separate": {"fusion": 0},
    }
    for name, options in ways.items():
        row[name] = wrong(model.relax(**options, workers=1).edges(), truth)
    samples = len(truth.table) / len(truth.graphs)
    for norm, unit in ((1, samples**-0.5), (2, (truth.graphs.shape[1] / samples) ** 0.5 / 2)):
        grid = itertools.product(np.geomspace(0.012, 0.2, 6), unit * np.geomspace(0.25, 4, 5))
        tables = [model.relax("regression", *pair, norm, workers=1).edges() for pair in grid]
        row[f"best penalties, norm {norm}"] = min(wrong(table, truth) for table in tables)
        row[f"and best cutoff, norm {norm}"] = min(
            wrong(table[2 * table["weight"].abs() > cutoff], truth)
            for table in tables
            for cutoff in (0, 0.1, 0.2, 0.3, 0.45)
        )
    return row


def recovery():
    """Yield mean numbers of wrong edge-epochs, over six simulations a setting."""
    settings = [(10, 24, 15), (10, 100, 1), (15, 40, 4), (20, 12, 50), (10, 8, 200), (30, 20, 20)]
    for setting in settings:
        rows = Parallel(-1)(delayed(errors_of)(simulated(seed, *setting)) for seed in range(6))
        yield {
            "P, T, D": "{}, {}, {}".format(*setting),
            **pd.DataFrame(rows).mean().round().astype(int),
        }
