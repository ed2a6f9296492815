"""How fast the search is, and how good its graphs are."""

import itertools
import tempfile
import time

import commands
import numpy as np
import pandas as pd
import remote
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from simulations import random_table, simulate, tally
from timing import best_time

import pgnet

PAPER = {"rate": 3.0, "scale": 0.5, "noise": 0.1**0.5}
LARGE = {
    "100 nodes, 3,000 rows": {"nodes": 100, "rows": 3000},
    "20 nodes, 1,000 uneven rows, 10% missing": {
        "nodes": 20,
        "rows": 1000,
        "uneven": True,
        "missing": 0.1,
    },
}
SETTINGS = {
    "usual": {},
    "noise 0.6": {"noise": 0.6},
    "noise 1.2": {"noise": 1.2},
    "gap 3": {"gap": 3.0},
    "gap 0.2": {"gap": 0.2},
    "gap 0.05": {"gap": 0.05},
    "30 rows": {"rows": 30},
    "no edges": {"degree": 0},
    "no edges, gap 0.05": {"degree": 0, "gap": 0.05},
    "no edges, 30 rows": {"degree": 0, "rows": 30},
    "no edges, 12 rows": {"degree": 0, "rows": 12},
}


def search(frame, *arguments, **options):
    """At order 2 without drift, so that only the search differs between runs."""
    model = pgnet.GPNetwork(pgnet.read(frame, series="who"), order=2, drift=0)
    return model.search(*arguments, progress=False, **options)


def exhaustive(python):
    """All 64 graphs of the paper's model on its first network, against statsmodels."""
    coupling, pairs = np.zeros((4, 4)), list(itertools.combinations("0123", 2))
    coupling[[0, 0, 1, 1], [1, 3, 2, 3]] = 0.6, -0.4, 0.5, 0.3
    with remote.started(python, "search_peers.py") as ask:
        for rows, free in ((100, False), (100, True), (10_000, False)):
            times = np.arange(float(rows))
            values = simulate(
                np.random.default_rng(rows), times, coupling + coupling.T, decay=3.0, **PAPER
            )
            data = pgnet.read(pd.DataFrame(values).assign(time=times))

            def run(data=data, fixed={} if free else PAPER):
                return pgnet.GPNetwork.paper(data, **fixed).search("exhaustive", "bic", workers=1)

            theirs = ask(
                "every_graph", {"values": values, "truth": [*PAPER.values()], "free": free}
            )
            seconds, ranking = best_time(run), run().ranking
            masks = ranking["edges"].map(lambda edges: tuple(pair in edges for pair in pairs))
            ahead = ranking["loglik"][masks.sort_values().index] - theirs["logliks"]
            yield {
                "N": f"{rows:,}",
                "estimated": "weights, rate, scale, noise" if free else "weights",
                "pgnet, ms": f"{1e3 * seconds:.3g}",
                "statsmodels, s": f"{theirs['seconds']:.3g}",
                "ratio": f"{theirs['seconds'] / seconds:,.0f}",
                "pgnet's optimum minus theirs": f"{ahead.min():.1g} to {ahead.max():.1g}",
            }


def shortfall(seed, **setting):
    frame = random_table(np.random.default_rng(seed), 5, **setting)[0]
    whole, greedy = (search(frame, how, workers=1).ranking for how in ("exhaustive", "greedy"))
    return whole["score"][0] - greedy["score"][0]


def agreement():
    """How often the greedy search reaches the best score of all 1,024 graphs on five nodes."""
    for number, rows in enumerate((50, 300)):
        gaps = np.array(
            Parallel(-1)(delayed(shortfall)([number, run], rows=rows) for run in range(100))
        )
        yield {
            "rows": rows,
            "same best score": f"{(abs(gaps) < 1e-3).sum()} of {len(gaps)}",
            "greedy lower": (gaps >= 1e-3).sum(),
            "greedy higher": (gaps <= -1e-3).sum(),
        }


def timed(frame):
    """With every default."""
    start = time.perf_counter()
    result = pgnet.GPNetwork(pgnet.read(frame, series="who")).search(progress=False)
    return time.perf_counter() - start, result


def large():
    """The default search on large tables, three of each kind."""
    search(random_table(np.random.default_rng(0), 3, 50)[0])  # loads the kernels
    for (name, setting), seed in itertools.product(LARGE.items(), (11, 12, 13)):
        frame, strength = random_table(np.random.default_rng(seed), **setting)
        seconds, result = timed(frame)
        counts = dict(zip(("false", "missed", "true"), tally(result.best, strength), strict=True))
        yield {"table": name, "seconds": f"{seconds:.1f}", **counts}


def growth(pictures):
    """Time against nodes and rows, through Python and the command line, also as a picture."""
    search(random_table(np.random.default_rng(0), 3, 50)[0])
    axes = {"nodes": (5, 10, 20, 50, 100), "rows": (100, 1000, 10_000, 100_000)}
    usual, figure = {"nodes": 10, "rows": 1000}, Figure((8, 3.2), dpi=100, layout="constrained")
    for ax, (axis, sizes) in zip(figure.subplots(1, 2, sharey=True), axes.items(), strict=True):
        times = []
        for size in sizes:
            setting = usual | {axis: size}
            frame = random_table(np.random.default_rng(size), **setting)[0]
            with tempfile.TemporaryDirectory() as folder:
                frame.drop(columns="who").to_csv(f"{folder}/table.csv", index=False)
                command = commands.run("search", f"{folder}/table.csv", "--out", folder).seconds
            times.append((timed(frame)[0], command))
            yield setting | {"Python, s": f"{times[-1][0]:.2g}", "command, s": f"{command:.1f}"}
        ax.loglog(sizes, times, "o-", label=["Python", "command line"])
        held = "1,000 rows" if axis == "nodes" else "10 nodes"
        ax.set(xlabel=axis, ylabel="seconds", title=f"Default search, {held}")
    ax.legend()
    figure.savefig(pictures / "search-time.png")


def _lasso_pairs(ask, frame):
    joined = np.triu(ask("graphical_lasso", {"values": frame.to_numpy()}), 1)
    return frame.columns.to_numpy()[np.argwhere(joined)]


def _found(frame):
    result = search(frame, workers=1)
    return result.best, result.edges().query("selected")[["source", "target"]].to_numpy()


def recovery(python, runs=40):
    """Mean false and missed edges on ten nodes, against the graphical lasso."""
    with remote.started(python, "network_peers.py") as ask:
        for number, (name, changes) in enumerate(SETTINGS.items()):
            setting = {"nodes": 10, "rows": 500} | changes
            tables = [
                random_table(np.random.default_rng([number, r]), **setting) for r in range(runs)
            ]
            found = Parallel(-1)(delayed(_found)(frame) for frame, _ in tables)
            counts = np.array([
                [tally(pairs, truth) for pairs in (*ours, _lasso_pairs(ask, frame.iloc[:, :-2]))]
                for ours, (frame, truth) in zip(found, tables, strict=True)
            ])  # fmt: skip
            best, _, lasso = ("{:.1f} + {:.1f}".format(*mean) for mean in counts.mean(axis=0))
            false, missed, true = counts[:, 1].T
            rate = false / np.maximum(false + true - missed, 1)
            yield {
                "setting": name,
                "true edges": f"{true.mean():.1f}",
                "best graph": best,
                "graphical lasso": lasso,
                "false discovery rate": f"{rate.mean():.2f} ± {rate.std() / runs**0.5:.2f}",
            }


def netsim(python, data):
    """False and missed edges on NetSim."""
    with remote.started(python, "network_peers.py") as ask:
        for path in sorted(data.glob("netsim/sim?.csv")) if data else ():
            frame = pd.read_csv(path, index_col="scan")
            edges = pd.read_csv(path.with_stem(f"{path.stem}_edges")).to_numpy()
            true = set(map(frozenset, edges))
            seconds, result = timed(frame.assign(time=frame.index, who=0))
            row = {"table": path.stem, "true edges": len(true), "seconds": f"{seconds:.1f}"}
            graphs = {"best graph": result.best, "graphical lasso": _lasso_pairs(ask, frame)}
            for name, pairs in graphs.items():
                found = set(map(frozenset, pairs))
                row[name] = f"{len(found - true)} + {len(true - found)}"
            yield row
