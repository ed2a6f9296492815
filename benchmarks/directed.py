"""Directed networks: error rates beside peers, DREAM, a diary, and many genes."""

import tempfile
import time
import warnings

import numpy as np
import pandas as pd
import remote
from commands import run
from joblib import Parallel, delayed
from scipy import stats
from simulations import average_precision, random_coupling

import pgnet
from pgnet.gp.engines import draws
from pgnet.gp.engines.paths import run as paths

SETTINGS = {
    "8 nodes, 200 rows": {},
    "order 1": {"order": 1},
    "a hidden shock on 4 nodes": {"shock": 1.2},
    "a strong one on 2 nodes": {"shock": 2.0, "hit": 2},
    "noise 0.8": {"noise": 0.8},
    "uneven, 25% missing": {"uneven": True, "missing": 0.25},
    "20 series of 10 rows": {"series": 20},
}


def from_model(seed, order=2, noise=0.3, shock=0.0, hit=4, uneven=False, missing=0.0, series=1):
    """Readings (rows, 8), their times and series, and the true arrows [target, source]."""
    rng, rows = np.random.default_rng([7, seed]), 200 // series
    coupling, decay = 1.8 * random_coupling(rng, 8, 1.3, directed=True), rng.uniform(0.7, 1.4, 8)
    coupling /= max(1.0, np.linalg.eigvals(coupling).real.max() / 0.55)
    hit, scale = shock * (np.arange(8) < hit), rng.lognormal(size=8)
    times = rng.exponential(0.7, rows).cumsum() if uneven else 0.7 * np.arange(rows)
    given = {
        "decay": decay,
        "scale": scale,
        "noise": noise * scale,
        "shocks": np.eye(8) + np.outer(hit, hit),
    }
    table = pgnet.Process(coupling, order, rate=1.5, **given).simulate(times, series, rng).readings
    nodes = table.filter(like="x").columns
    table[nodes] = table[nodes].mask(rng.random((len(table), 8)) < missing)
    return pgnet.read(table, series="series" if series > 1 else None), coupling != 0, {}


def signalling(seed, size=20):
    """Saturating kinetics, two stimuli at three doses, and two inhibitors, in three replicates."""
    rng = np.random.default_rng([8, seed])
    true, times = np.zeros((size, size), bool), np.array([0, 1, 2, 4, 6, 9, 12, 16, 20, 30, 45, 60])
    for node in range(2, size):
        true[node, rng.choice(node, min(node, rng.choice([1, 1, 2])), replace=False)] = True
    true[rng.integers(2, 6, 2), rng.integers(10, size, 2)] = True  # feedback
    weights = true * rng.uniform(3, 6, true.shape) * np.where(rng.random(true.shape) < 0.75, 1, -1)
    pace, blocked = rng.uniform(0.08, 0.3, size), np.argsort(-true[:, 2:].sum(axis=0))[:2] + 2
    doses = [(dose * (k == 0), dose * (k == 1), 0, 0) for k in (0, 1) for dose in (0.2, 0.5, 1)]
    doses += [(1, 1, share * (k == 0), share * (k == 1)) for k in (0, 1) for share in (0.5, 0.9)]
    inputs = np.repeat(doses, 3, axis=0)
    gain, push, x = (np.full((len(inputs), size), value) for value in (1.0, 0.0, 0.3))
    gain[:, blocked], push[:, :2], rows = 1 - inputs[:, 2:], 4 * inputs[:, :2], []
    for step in range(-600, 601):
        if step / 10 in times:
            rows.append(x + 0.03 * rng.normal(size=x.shape))
        drive = (x * gain) @ weights.T + push if step >= 0 else x @ weights.T
        x = x + 0.1 * pace * (1 / (1 + np.exp(1 + 0.3 * weights.sum(axis=1) - drive)) - x)
        x += 0.03 * np.sqrt(0.2 * pace) * rng.normal(size=x.shape)
    table = pd.DataFrame(np.concatenate(np.swapaxes(rows, 0, 1))).add_prefix("x")
    names = ["s0", "s1", "i0", "i1"]
    table[names] = np.repeat(inputs, len(times), axis=0)
    table = table.assign(time=np.tile(times, len(inputs)), series=table.index // len(times))
    targets = {f"i{k}": (f"x{node}", "inhibitor") for k, node in enumerate(blocked)}
    return pgnet.read(table, series="series", inputs=names), true, {"targets": targets}


def matrix(result, column):
    table = result.edges().pivot(index="target", columns="source", values=column)
    return table.reindex(index=result.nodes, columns=result.nodes).fillna(0).to_numpy(float)


def selected(data, options):
    warnings.simplefilter("ignore")
    paths._RUN_WORK = draws._SPARE_WORK = 0  # the least number of sweeps
    return (
        matrix(pgnet.GPNetwork(data, directed=True, **options).sample(250, workers=1), "selected")
        > 0
    )


def rates(masks, truths):
    masks = [mask & ~np.eye(len(mask), dtype=bool) for mask in masks]
    false = pd.Series(
        [(m & ~t).sum() / max(m.sum(), 1) for m, t in zip(masks, truths, strict=True)]
    )
    recall = np.mean([(m & t).sum() / t.sum() for m, t in zip(masks, truths, strict=True)])
    return f"{false.mean():.2f} ± {false.sem():.2f} / {recall:.2f}"


def errors(python):
    """Yield each method's mean share of false arrows among those selected, and its recall."""
    cases = {
        name: [from_model(seed, **options) for seed in range(10)]
        for name, options in SETTINGS.items()
    }
    cases["signalling, 20 nodes"] = [signalling(seed) for seed in range(4)]
    with remote.started(python, "network_peers.py") as ask:
        for name, tables in cases.items():
            found = {
                "pgnet": Parallel(-1)(delayed(selected)(data, more) for data, _, more in tables)
            }
            for label, peer in (("PCMCI+", "pcmci_arrows"), ("lasso VAR", "lasso_var")):
                asked = ({"values": d.values, "series": len(d.series_names)} for d, *_ in tables)
                found[label] = [np.array(ask(peer, case)) for case in asked]
            truths = [true for _, true, _ in tables]
            yield {"setting": name, "runs": len(tables)} | {
                n: rates(m, truths) for n, m in found.items()
            }


def dream(data):
    """Yield one row for each network, from the command with its defaults."""
    names = [f"dream4/size{size}_{number}" for size in (10, 100) for number in (1, 2)]
    for name in [*names, "dream3/ecoli1"] if data else ():
        file, options = data / f"{name}.csv", "--series series"
        if inputs := ",".join(pd.read_csv(file).filter(regex="^u").columns):
            options = f"--series experiment --inputs {inputs}"
        with tempfile.TemporaryDirectory() as folder:
            seconds = run("fit", file, "--directed", *options.split(), "--out", folder).seconds
            edges = pd.read_csv(f"{folder}/edges.csv")
        known = set(map(tuple, pd.read_csv(file.with_stem(f"{file.stem}_edges")).to_numpy()))
        true = np.array([tuple(pair) in known for pair in edges[["source", "target"]].to_numpy()])
        above = stats.mannwhitneyu(-edges.index[true], -edges.index[~true]).statistic
        yield {
            "network": name,
            "seconds": f"{seconds:.0f}",
            "average precision": f"{average_precision(-edges.index, true):.3f}",
            "AUROC": f"{above / true.sum() / (~true).sum():.3f}",
            "selected": edges["selected"].sum(),
            "false among them": (edges["selected"] & ~true).sum(),
            "largest Monte Carlo error": f"{edges['probability_se'].max():.2f}",
        }


def diary(data):
    """Yield the likeliest arrows and shocks in the diary, after a line on the whole run."""
    with tempfile.TemporaryDirectory() as folder:
        for file in [data / "diary.csv"] if data else []:
            options = ["--directed", "--time", "Scheduled", "--series", "ID"]
            seconds = run("fit", file, *options, "--out", folder).seconds
            for name in ("edges", "shocks"):
                table = pd.read_csv(f"{folder}/{name}.csv")
                top = (
                    f"{e.source} {e.target} {e.weight:+.2f} ({e.probability:.2f})"
                    for e in table[:4].itertuples()
                )
                row = {
                    "file": name,
                    "seconds": f"{seconds:.0f}",
                    "selected": table["selected"].sum(),
                }
                yield row | {"likeliest": ", ".join(top)}


def large(genes=1000, regulators=100):
    """Yield the time and the errors on 10 series of 21 rows, with 1.5 regulators to a gene."""
    rng = np.random.default_rng(0)
    coupling = np.zeros((genes, genes))
    shape = genes, regulators
    coupling[:, :regulators] = (rng.random(shape) < 1.5 / regulators) * rng.choice(
        [-0.7, 0.7], shape
    )
    coupling, x, rows = np.tril(coupling, -1), np.zeros((10, genes)), []
    for step in range(-200, 21 * 20):
        rows += [x + 0.3 * rng.normal(size=x.shape)] * (step >= 0 and step % 20 == 0)
        x = x + 0.035 * (x @ coupling.T - x) + np.sqrt(0.07) * rng.normal(size=x.shape)
    table = pd.DataFrame(np.concatenate(rows)).assign(
        time=np.arange(210) // 10, series=np.arange(210) % 10
    )
    start = time.perf_counter()
    result = pgnet.GPNetwork(
        pgnet.read(table, series="series"), directed=True, regulators=range(regulators)
    ).sample(250)
    seconds, found = time.perf_counter() - start, matrix(result, "selected") > 0
    counts = {
        "selected": found.sum(),
        "false": (found & (coupling == 0)).sum(),
        "true": np.count_nonzero(coupling),
    }
    yield {"genes": genes, "regulators": regulators, "seconds": f"{seconds:.0f}"} | counts
