"""The command line from start to finish, on real tables, and its ranking of known edges."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fmri
import numpy as np
import pandas as pd
from simulations import average_precision, random_coupling, random_table, simulate


def run(*arguments, allowed=0, **environment):
    """Seconds that a pgnet command takes. It must end with the status 0, or the `allowed` one."""
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("pgnet"), *arguments]
    done = subprocess.run(command, capture_output=True, env=os.environ | environment)
    if done.returncode != allowed:
        done.check_returncode()
    return time.perf_counter() - start


def start_up():
    """Yield the times of the help, and of a small fit with and without compiled kernels."""
    rng, times = np.random.default_rng(0), np.arange(200.0)
    with tempfile.TemporaryDirectory() as folder:
        values = simulate(rng, times, random_coupling(rng, 5))
        pd.DataFrame(values).assign(time=times).to_csv(f"{folder}/five.csv", index=False)
        fit = ("fit", f"{folder}/five.csv", "--out", folder)
        yield {
            "command": "`pgnet --help`",
            "seconds": f"{min(run('--help') for _ in range(5)):.2f}",
        }
        for name in ("first run", "later runs"):
            seconds = run(*fit, NUMBA_CACHE_DIR=folder)
            yield {
                "command": f"`pgnet fit`, 5 nodes, 200 rows, {name}",
                "seconds": f"{seconds:.1f}",
            }
        for name, gaps in {
            "even": {},
            "uneven, 10% missing": {"uneven": True, "missing": 0.1},
        }.items():
            random_table(rng, 10, 500, **gaps)[0].drop(columns="who").to_csv(fit[1], index=False)
            yield {
                "command": f"`pgnet fit`, 10 nodes, 500 rows, {name}",
                "seconds": f"{run(*fit):.1f}",
            }


def against_truth(edges, table, truth):
    """pgnet's ranking, and that of partial correlation with 0.1 added to the diagonal."""
    known = set(map(frozenset, pd.read_csv(truth).to_numpy()))
    true = np.array([frozenset(pair) in known for pair in edges[["source", "target"]].to_numpy()])
    values = pd.read_csv(table, index_col=0)
    precision = np.linalg.inv(values.corr() + 0.1 * np.eye(values.shape[1]))
    partial = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    ends = tuple(values.columns.get_indexer(edges[end]) for end in ("source", "target"))
    return {
        "false among them": (edges["selected"] & ~true).sum(),
        "average precision": f"{average_precision(-edges.index, true):.3f}",
        "partial correlation": f"{average_precision(abs(partial[ends]), true):.3f}",
    }


def real_tables(data):
    """Yield one row for each table. All but the fMRI table come from the folder `data`."""
    with tempfile.TemporaryDirectory() as folder:
        fmri.save(f"{folder}/fmri.csv")
        tables = {Path(folder, "fmri.csv"): ["--time", "scan", "--ignore", "WM,Vent,Brain"]}
        if data:
            tables = {data / f"netsim/sim{k}.csv": ["--time", "scan"] for k in range(1, 5)} | tables
            tables[data / "tcell.csv"] = ["--time", "time_h", "--series", "replicate"]
            tables[data / "diary.csv"] = ["--time", "Scheduled", "--series", "ID"]
        for table, options in tables.items():
            seconds = run("fit", table, *options, "--out", folder)
            edges = pd.read_csv(f"{folder}/edges.csv")
            row = {"table": table.stem, "nodes": edges["source"].nunique() + 1}
            row |= {"seconds": f"{seconds:.1f}", "selected": edges["selected"].sum()}
            truth = table.with_stem(f"{table.stem}_edges")
            yield row | (against_truth(edges, table, truth) if truth.exists() else {})
