"""How often edges selected with the default settings are false, on simulated networks."""

import warnings

import numpy as np
import remote
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from simulations import random_table, tally

import pgnet

USUAL = {"nodes": 10, "rows": 200, "runs": 24}
SETTINGS = {
    "10 nodes, 200 rows": {},
    "true order 1": {"order": 1},
    "true order 3": {"order": 3},
    "5 nodes": {"nodes": 5, "runs": 40},
    "6 nodes, uneven times": {"nodes": 6, "uneven": True},
    "6 nodes, uneven, 20% missing": {"nodes": 6, "uneven": True, "missing": 0.2},
    "6 nodes, 40% missing": {"nodes": 6, "missing": 0.4},
    "3 series of 10 rows": {"rows": 10, "series": 3, "runs": 40},
    "20 nodes, 600 rows, Laplace": {"nodes": 20, "rows": 600, "runs": 10, "method": "laplace"},
    "50 nodes": {"nodes": 50, "runs": 4},
}
PEERS = {
    "partial correlation": "partial_correlation",
    "graphical lasso": "graphical_lasso",
    "PCMCI+": "pcmci",
}


def sample(frame, method="auto"):
    """What `pgnet fit` does."""
    warnings.simplefilter("ignore", pgnet.FitWarning)  # the tables count those
    model = pgnet.GPNetwork(pgnet.read(frame, series="who"))
    return model.sample(250, method=method, workers=1, progress=False)


def one_run(frame, method):
    result = sample(frame, method)
    return result.edges(), result.converged, result.method, "too few" in repr(result)


def rates(found, tables):
    """The mean share of false edges among those selected, and of true edges that were found."""
    counts = [tally(pairs, strength) for pairs, (_, strength) in zip(found, tables, strict=True)]
    false, missed, true = np.transpose(counts)
    return false / np.maximum(false + true - missed, 1), 1 - missed.sum() / true.sum()


def compare(python, pictures):
    """Yield one row for each setting, then draw the reliability diagram of all of them."""
    claims = []
    with remote.started(python, "network_peers.py") as ask:
        for number, (name, changes) in enumerate(SETTINGS.items()):
            setting = USUAL | changes
            runs, method = setting.pop("runs"), setting.pop("method", "auto")
            tables = [
                random_table(np.random.default_rng([1, number, run]), **setting)
                for run in range(runs)
            ]
            results = Parallel(-1)(delayed(one_run)(frame, method) for frame, _ in tables)
            edges, converged, methods, vague = zip(*results, strict=True)
            for table, (_, strength) in zip(edges, tables, strict=True):
                true = strength[table["source"].astype(int), table["target"].astype(int)] != 0
                claims.append(np.column_stack([table["probability"], true]))
            false, recall = rates([e.query("selected").to_numpy()[:, :2] for e in edges], tables)
            row = {
                "setting": name,
                "mixed": f"{sum(converged)} of {runs}",
                "exact": methods.count("exact"),
                "too few": sum(vague),
                "pgnet": f"{false.mean():.2f} ± {false.std() / runs**0.5:.2f} / {recall:.2f}",
            }
            for title, peer in PEERS.items():
                cases = (
                    {"values": f.to_numpy()[:, :-2], "series": f["who"].nunique()}
                    for f, _ in tables
                )
                false, recall = rates(
                    [np.argwhere(np.triu(ask(peer, c), 1)) for c in cases], tables
                )
                row[title] = f"{false.mean():.2f} / {recall:.2f}"
            yield row
    draw_reliability(*np.concatenate(claims).T, pictures / "reliability.png")


def draw_reliability(probability, true, path):
    bins = np.digitize(probability, [0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98])
    counts = np.bincount(bins)
    claimed, found = (np.bincount(bins, values) / counts for values in (probability, true))
    figure = Figure((4.2, 4), dpi=100, layout="constrained")
    ax = figure.subplots()
    ax.plot([0, 1], [0, 1], ":", color="grey")
    ax.errorbar(claimed, found, 2 * np.sqrt(found * (1 - found) / counts), fmt="o")
    ax.set(xlabel="stated probability", ylabel="share of edges that are true")
    ax.set_title(f"{len(true):,} simulated pairs, ± 2 standard errors", fontsize=10)
    figure.savefig(path)


def without_edges(cause, run):
    """Whether any edge is selected among eight independent nodes."""
    rng = np.random.default_rng([2, run])
    series, rows = {"levels": (12, 15), "shared response": (6, 20)}.get(cause, (1, 200))
    frame = random_table(rng, 8, rows, degree=0, series=series)[0]
    share, sizes = frame["time"].to_numpy()[:, None] / frame["time"].max(), rng.normal(size=8)
    added = {
        "nothing": 0.0,
        "levels": 2 * rng.normal(size=(series, 1)).repeat(rows, axis=0) * sizes,
        "shared response": 3 * np.sin(5 * share) * sizes,
        "linear drift": 3 * share * sizes,
        "random-walk drift": 3 * rng.normal(size=(len(frame), 8)).cumsum(axis=0) / rows**0.5,
    }[cause]
    frame.iloc[:, :8] += added * frame.iloc[:, :8].std().to_numpy()
    return sample(frame).edges()["selected"].any()


def other_causes(runs=20):
    """Yield, for each cause that is no edge, the runs in which an edge was selected."""
    for cause in ("nothing", "levels", "shared response", "linear drift", "random-walk drift"):
        found = Parallel(-1)(delayed(without_edges)(cause, run) for run in range(runs))
        yield {"added to independent nodes": cause, "runs with any edge": f"{sum(found)} of {runs}"}
