"""`pgnet fit` on larger undirected networks, beside an earlier release and the graphical lasso."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import remote
from commands import PGNET, run
from simulations import random_table, tally

# Nodes, rows, the gaps, and whether the release ends within a few minutes.
TABLES = {
    "8 nodes, 300 rows": (8, 300, {}, True),
    "20 nodes, 300 uneven rows": (20, 300, {"uneven": True}, True),
    "40 nodes, 300 rows, 10% missing": (40, 300, {"missing": 0.1}, False),
    "100 nodes, 300 rows, 10% missing": (100, 300, {"missing": 0.1}, False),
    "200 nodes, 1,200 rows": (200, 1200, {}, False),
}


def described(seconds, pairs, strength):
    false, missed, true = tally(pairs, strength)
    return f"{seconds:.1f} s; {false} false, {true - missed} of {true}"


def fitted(command, file, strength):
    done = run("fit", file, "--out", file.parent / "out", command=command)
    edges = pd.read_csv(file.parent / "out" / "edges.csv").query("selected")
    words = described(done.seconds, edges[["source", "target"]].to_numpy(), strength)
    return f"{words}; {done.peak:,.0f} MB" + ("" if done.converged else "; not converged")


def compare(peers, released):
    """Yield a row for each table. `released` is the `pgnet` command of another environment."""
    with tempfile.TemporaryDirectory() as folder, remote.started(peers, "network_peers.py") as ask:
        file = Path(folder, "table.csv")
        for number, (name, (nodes, rows, gaps, is_quick)) in enumerate(TABLES.items()):
            frame, strength = random_table(np.random.default_rng(nodes), nodes, rows, **gaps)
            frame.drop(columns="who").to_csv(file, index=False)
            case = {"values": frame.iloc[:, :nodes].to_numpy(), "series": 1}
            if number == 0:  # compiling and importing are timed under `start-up`
                ask("graphical_lasso", case)
                for command in filter(None, [PGNET, released]):
                    fitted(command, file, strength)
            row = {"table": name, "pgnet": fitted(PGNET, file, strength)}
            row["release"] = fitted(released, file, strength) if released and is_quick else ""
            start = time.perf_counter()
            pairs = np.argwhere(np.triu(ask("graphical_lasso", case), 1))
            yield row | {"graphical lasso": described(time.perf_counter() - start, pairs, strength)}
