"""The command line from start to finish, on real tables, and its ranking of known edges."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import fmri
import numpy as np
import pandas as pd
from simulations import average_precision, random_coupling, random_table, simulate

PGNET = Path(sys.executable).with_name("pgnet")


class Done(NamedTuple):
    seconds: float
    peak: float  # megabytes
    converged: bool


def run(*arguments, command=PGNET, **environment):
    """Run a pgnet command, which must write its files."""
    command = [command, *arguments]
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    start, process = (
        time.perf_counter(),
        subprocess.Popen(command, env=os.environ | environment, **quiet),
    )
    _, status, usage = os.wait4(process.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) not in (0, 3):
        raise subprocess.CalledProcessError(code, command)
    return Done(time.perf_counter() - start, usage.ru_maxrss / 1024, code == 0)


def start_up():
    """Yield the times of the help, of each command while it still compiles, and of larger fits."""

    def row(name, *arguments, **environment):
        done = run(*arguments, **environment)
        return {"command": name, "seconds": f"{done.seconds:.1f}", "peak MB": f"{done.peak:.0f}"}

    rng, times = np.random.default_rng(0), np.arange(200.0)
    with tempfile.TemporaryDirectory() as folder:
        values, file = simulate(rng, times, random_coupling(rng, 5)), f"{folder}/table.csv"
        pd.DataFrame(values).assign(time=times).to_csv(file, index=False)
        yield row("`pgnet --help`", "--help")
        for command in ("fit", "fit --directed", "rewire --epochs 4"):
            for name in ("first run", "later runs"):
                arguments = *command.split(), file, "--out", folder
                yield row(f"`pgnet {command}`, {name}", *arguments, NUMBA_CACHE_DIR=folder)
        kinds = {"even": {}, "uneven, 10% missing": {"uneven": True, "missing": 0.1}}
        for name, gaps in kinds.items():
            random_table(rng, 10, 500, **gaps)[0].drop(columns="who").to_csv(file, index=False)
            yield row(f"`pgnet fit`, 10 nodes, 500 rows, {name}", "fit", file, "--out", folder)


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
            done = run("fit", table, *options, "--out", folder)
            edges = pd.read_csv(f"{folder}/edges.csv")
            row = {"table": table.stem, "nodes": edges["source"].nunique() + 1}
            row |= {"seconds": f"{done.seconds:.1f}", "selected": edges["selected"].sum()}
            truth = table.with_stem(f"{table.stem}_edges")
            yield row | (against_truth(edges, table, truth) if truth.exists() else {})
