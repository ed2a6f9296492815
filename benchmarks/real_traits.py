"""How often selected edges are false on tables with the traits of real data, beside peers."""

import importlib
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import remote
from joblib import Parallel, delayed
from simulations import average_precision

import pgnet
from pgnet.gp.engines import draws
from pgnet.gp.engines.paths import run as paths

sys.path.append(str(Path(__file__).parents[1] / "tests"))
departures = importlib.import_module("departures")

PAIRS = (
    ("cycle", "spoilt_rows"),
    ("slow_driver", "log_normal"),
    ("shared_error", "ratings"),
    ("spells", "joined_runs"),
)
CASES = [(), *((kind,) for kind in departures.KINDS), *PAIRS]
# Each kind meets each of these in turn, on networks that were not used in developing the method.
DESIGNS = (
    {},
    {"strength": 0.6, "nodes": 6, "rows": 180},
    {"strength": 1.5, "nodes": 10, "gap": 1.0},
    {"nodes": 6, "rows": 240, "uneven": True},
)
FIRST_SEED = 1000
BINS = (0, 0.05, 0.2, 0.5, 0.8, 0.95, 1)


def tables(kinds, runs, directed):
    designs = (DESIGNS[run % len(DESIGNS)] for run in range(runs))
    even = {"uneven": False} if "band_passed" in kinds else {}  # a filter needs even times
    make = departures.table
    return [make(FIRST_SEED + n, kinds, directed, **one | even) for n, one in enumerate(designs)]


def one_run(frame, directed, method, without):
    """The matrices [target, source] of probabilities and of selected edges, and the seconds."""
    warnings.simplefilter("ignore", pgnet.FitWarning)
    paths._RUN_WORK = draws._SPARE_WORK = 0  # the least number of sweeps
    model = pgnet.GPNetwork(pgnet.read(frame, series="series"), directed=directed, without=without)
    start = time.process_time()
    result = model.fit() if method == "fit" else model.sample(250, chains=2, workers=1)
    seconds, edges = time.process_time() - start, result.edges().set_index(["target", "source"])
    found = (edges[name].astype(float).unstack() for name in ("probability", "selected"))
    return *(
        one.reindex(index=result.nodes, columns=result.nodes).to_numpy() for one in found
    ), seconds


def counts(selected, true, directed):
    """The numbers of false edges, of true ones that were found, and of all true ones."""
    pairs = ~np.eye(len(true), dtype=bool) if directed else np.tri(len(true), k=-1, dtype=bool)
    selected, true = np.asarray(selected)[pairs] > 0, true[pairs]
    return (selected & ~true).sum(), (selected & true).sum(), true.sum()


def rates(tallies):
    """The mean share of false edges among those selected, then the recall."""
    false, found, true = np.transpose(tallies)
    return f"{np.mean(false / np.maximum(false + found, 1)):.2f} / {found.sum() / true.sum():.2f}"


def errors(directed, method, runs, python):
    """Yield a row for each kind, one for all but the plain kind, and one for each bin."""
    peers = {"PCMCI+": "pcmci_arrows"} if directed else {"PCMCI+": "pcmci"}
    peers |= {} if directed else {"latent lasso": "latent_graphical_lasso"}
    every, claims = {}, []
    with remote.started(python, "network_peers.py") as ask:
        for kinds in CASES:
            made, row = tables(kinds, runs, directed), {}
            variants = [("pgnet", ())] + [('without="all"', "all")] * (method == "fit" or not kinds)
            seconds = []
            for name, without in variants:
                jobs = (delayed(one_run)(frame, directed, method, without) for frame, _ in made)
                ends = Parallel(-1)(jobs)
                row[name] = [
                    counts(e[1], t, directed) for e, (_, t) in zip(ends, made, strict=True)
                ]
                seconds.append(np.mean([end[2] for end in ends]))
                if not without:
                    claims += [
                        (e[0].ravel(), t.ravel()) for e, (_, t) in zip(ends, made, strict=True)
                    ]
            for name, peer in peers.items() if method == "sample" else ():
                row[name] = [counts(ask(peer, case(f)), t, directed) for f, t in made]
            for name, tallies in row.items() if kinds else ():
                every.setdefault(name, []).extend(tallies)
            times = {"seconds": " / ".join(f"{one:.1f}" for one in seconds)}
            label = " and ".join(kinds).replace("_", " ") or "plain"
            yield {"kind": label} | {name: rates(tallies) for name, tallies in row.items()} | times
    yield {"kind": "all but plain"} | {name: rates(tallies) for name, tallies in every.items()}
    stated, true = np.hstack(claims)
    table = pd.DataFrame({"stated": stated, "true": true}).dropna()
    for where, part in table.groupby(pd.cut(table["stated"], BINS, include_lowest=True)):
        shares = f"stated {part['stated'].mean():.2f}, true {part['true'].mean():.2f}"
        yield {"kind": f"probabilities to {where.right:g}", "pgnet": f"{shares}, of {len(part):,}"}


def case(frame):
    return {"values": frame.filter(like="x").to_numpy(), "series": frame["series"].nunique()}


def fits(python):
    return errors(False, "fit", 8, python)


def samples(python):
    return errors(False, "sample", 4, python)


def arrows(python):
    return errors(True, "sample", 4, python)


def counted(python, runs=8):
    """Yield the error rates on counts of unknown depth, beside a Poisson log-normal network."""
    made = tables(("counts",), runs, False)
    row = {"pgnet": [counts(one_run(f, False, "fit", ())[1], true, False) for f, true in made]}
    with remote.started(python, "network_peers.py") as ask:
        row["pyplnmodels"] = [counts(ask("poisson_lognormal", case(f)), t, False) for f, t in made]
    yield {name: rates(tallies) for name, tallies in row.items()}


def brains(data):
    """Yield `fit()` on simulated fMRI with known edges, from one subject to all."""
    warnings.simplefilter("ignore", pgnet.FitWarning)
    sizes = {f"netsim/sim{number}": (1,) for number in (1, 2, 4)}
    sizes["netsim/sim3_50subjects"] = (1, 3, 10, 50)
    for name in ("network1_amp", "network5_cont", "network7_amp"):
        sizes[f"feedback/{name}"] = (1, 3, 10)
    for name, subjects in sizes.items() if data else ():
        frame = pd.read_csv(data / f"{name}.csv").rename(columns={"scan": "time"})
        frame["series"] = frame.get("series", 1)
        pairs = pd.read_csv(data / f"{name}_edges.csv").to_numpy()[:, :2]
        known = {frozenset(pair) for pair in pairs if pair[0] != pair[1]}
        for count in subjects:
            some = frame[frame["series"].isin(frame["series"].unique()[:count])]
            row = {"table": name, "subjects": count, "true": len(known)}
            for title, without in (("pgnet", ()), ('without="all"', "all")):
                edges = (
                    pgnet.GPNetwork(pgnet.read(some, series="series"), without=without)
                    .fit()
                    .edges()
                )
                true = np.array(
                    [frozenset(p) in known for p in edges[["source", "target"]].to_numpy()]
                )
                false, found = ((edges["selected"] & part).sum() for part in (~true, true))
                row[title] = f"{false} + {found}, {average_precision(-edges.index, true):.2f}"
            yield row
