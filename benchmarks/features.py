"""Time and peak memory of every feature, on a table of the usual size and on one ten times that."""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import commands
import numpy as np
from scaling import resident
from scipy import linalg
from simulations import random_coupling, random_table

import pgnet

NODES, SEED = 10, 11


def experiments(rng, count):
    """Series of 10 shared, uneven times. Each of two inputs pushes one node until half time."""
    coupling, times = 1.5 * random_coupling(rng, NODES, 1.3, True), [0, 1, 2, 3, 5, 7, 8, 9, 11, 14]
    table = pgnet.Process(coupling, noise=0.3).simulate(times, count, rng).readings
    doses, stiffness = rng.choice([0, 1, 2.0], (count, 2)), np.eye(NODES) - coupling
    rest, path = 2 * doses @ np.linalg.inv(stiffness)[:, :2].T, [np.zeros((count, NODES))]
    for start, gap in zip(times, np.diff(times), strict=False):
        aim = rest * (start < 7)
        path.append(aim + (path[-1] - aim) @ linalg.expm(-gap * stiffness).T)
    table[table.filter(like="x").columns] += np.concatenate(np.swapaxes(path, 0, 1))
    table[["u", "v"]] = doses.repeat(len(times), axis=0) * (table[["time"]].to_numpy() < 7)
    return table


def save_tables(folder, factor):
    rng = np.random.default_rng(SEED)
    plain = random_table(rng, NODES, 200 * factor)[0].drop(columns="who")
    plain.to_csv(folder / "plain.csv", index=False)
    experiments(rng, 20 * factor).to_csv(folder / "pushed.csv", index=False)
    votes = pgnet.simulate_rewiring(NODES, 12, 20 * factor, seed=SEED).table
    votes.to_csv(folder / "votes.csv", index=False)


def nuts(model):
    import pymc as pm

    return pm.sample(500, tune=500, chains=2, model=model, random_seed=1, progressbar=False)


def undirected(folder, step):
    data = step("`read`", lambda: pgnet.read(folder / "plain.csv"))
    step("`fit()`", pgnet.GPNetwork(data).fit)
    best = step("`search()`", pgnet.GPNetwork(data).search).best
    result = step("`sample()`", pgnet.GPNetwork(data).sample)
    step("`trajectories()`", result.trajectories)
    step("`idata`", lambda: result.idata)
    step("`save`, `load`", lambda: (result.save(folder / "a.nc"), pgnet.load(folder / "a.nc")))
    step("`report()`", lambda: result.report(folder / "a.html"))
    step("`pm.sample` on `to_pymc()`", lambda: nuts(pgnet.GPNetwork(data, edges=best).to_pymc()))


def directed(folder, step):
    data = pgnet.read(folder / "pushed.csv", series="series", inputs=["u", "v"])
    model = pgnet.GPNetwork(data, directed=True)
    step("with inputs: `fit()`", model.fit)
    best = step("with inputs: `search()`", model.search).best
    result = step("with inputs: `sample()`", model.sample)
    step("with inputs: `predict()`", lambda: result.predict(range(15), {"u": 1}, "x3"))
    known = pgnet.GPNetwork(data, directed=True, edges=best, shocks=False)
    step("with inputs: `pm.sample`", lambda: nuts(known.to_pymc()))


def rewiring(folder, step):
    model = pgnet.HTERGM(folder / "votes.csv")
    step("`HTERGM.relax()`", model.relax)
    step("`HTERGM.sample()`", model.sample)
    step("`pm.sample` on `HTERGM.to_pymc()`", lambda: nuts(model.to_pymc()))


def in_python(name, folder):
    """Each step's seconds and peak, in a fresh process, so that imports count where they fall."""
    found = {}

    def step(label, function):
        Path("/proc/self/clear_refs").write_text("5")  # Linux then measures the peak anew
        start, result = time.perf_counter(), function()
        found[label] = time.perf_counter() - start, resident("VmHWM")
        return result

    warnings.simplefilter("ignore")
    globals()[name](folder, step)
    (folder / "found.json").write_text(json.dumps(found))


def measure(factor):
    found = {}
    with tempfile.TemporaryDirectory() as name:
        save_tables(folder := Path(name), factor)
        for part in ("undirected", "directed", "rewiring"):
            subprocess.run([sys.executable, __file__, part, name], check=True, capture_output=True)
            found |= json.loads((folder / "found.json").read_text())
        pushed = "pushed.csv --directed --series series --inputs u,v"
        for line in ("fit plain.csv", "search plain.csv", f"fit {pushed}", "rewire votes.csv"):
            command, file, *options = line.split()
            done = commands.run(command, folder / file, *options, "--out", folder / "out")
            found[f"`pgnet {' '.join([command, *options[:1]])}`"] = done.seconds, done.peak
    return found


def compare():
    """Yield one row for each feature."""
    usual, large = measure(1), measure(10)
    for name in usual:
        cells = (f"{found[name][0]:.1f} s, {found[name][1]:.0f} MB" for found in (usual, large))
        yield {"feature": name, **dict(zip(("usual", "ten times the rows"), cells, strict=True))}


if __name__ == "__main__":
    in_python(sys.argv[1], Path(sys.argv[2]))
