"""Saved files of every kind, and the numbers that each gave when it was written.

`python tests/pinned.py` adds the files of the current format to `tests/saving/files`. Run it once,
when a format is released: files that are there already are never written again.
"""

import json
import warnings
from pathlib import Path

import departures
import numpy as np
import pandas as pd
import xarray as xr
from experiments import TIMES, experiment

import pgnet

FOLDER = Path(__file__).with_name("saving") / "files"


def numbers(result):
    """All that a result computes, by name, as lists and dicts."""
    found = dict(result.tables())
    if isinstance(result, pgnet.Estimate):
        inputs = dict.fromkeys(result.data.input_names[:1], 1)
        found |= {
            "coupling": result.coupling,
            "filled": result.filled(),
            "trajectories": result.trajectories()[::5],
            "forecast": result.forecast(2),
            "predict": result.predict(result.data.times[0] + np.arange(3), inputs),
            "residuals": result.residuals(),
            "loglik": pd.DataFrame({"loglik": [result.loglik]}),
        }
    if isinstance(result, pgnet.Relaxation):
        found["coefficients"] = result.coefficients.to_dataframe("beta")
    for group in ("posterior", "prior", "sample_stats"):
        if hasattr(result, "idata") and group in result.idata:
            means = {name: [float(v.mean())] for name, v in result.idata[group].items()}
            found[group] = pd.DataFrame(means)
    options = {"double_precision": 15, "date_format": "iso", "orient": "values"}
    return {
        name: {str(c): json.loads(column.to_json(**options)) for c, column in table.items()}
        for name, table in found.items()
    }


def results():
    """Yield a name and a result for each kind of file."""
    import pymc as pm

    rng = np.random.default_rng(0)
    process = pgnet.Process([[0, 0.7, 0], [0.7, 0, 0], [0, 0, 0]], noise=0.2)
    table = process.simulate(np.arange(22) / 2, 3, rng).readings
    added = 2 * np.sin(table["time"]) + table["series"] * (1 + table["time"] / 5)
    cells = table.filter(like="x").add(added, axis=0).mask(rng.random((66, 3)) < 0.1)
    dates = pd.Timestamp("2021-03-26", tz="Europe/Berlin") + pd.to_timedelta(table["time"], "D")
    people = pgnet.read(cells.assign(time=dates, who=table["series"], flat=1), series="who")
    baseline = {"offsets": True, "shared_response": True, "drift": 2}
    yield "baseline_fit", pgnet.GPNetwork(people, **baseline).fit()
    yield "baseline_sample", pgnet.GPNetwork(people, **baseline).sample(10, chains=2)
    yield "baseline_paths", pgnet.GPNetwork(people, directed=True, **baseline).sample(10, chains=2)

    shares = pd.DataFrame(rng.dirichlet([5] * 4, 25)).mask(rng.random((25, 4)) < 0.05)
    yield "normalised", pgnet.GPNetwork(shares.assign(time=range(25))).search()
    own = {"edges": [("x1", "x2")], "noise": pm.Uniform.dist(0.1, 0.4)}
    yield "nuts", pgnet.GPNetwork(table[:22].drop(columns="series"), **own).sample(10, chains=2)

    table = experiment(rng, [(1, 0, 0), (1, 1, 0), (0.5, 0, 1), (0.3, 0, 0)], TIMES)
    table.loc[[3, 14], "c"] = np.nan
    data = pgnet.read(table, series="run", inputs=["egf", "ko", "drug"])
    known = {"targets": {"ko": ("b", "knockout"), "drug": ("b", "inhibitor")}}
    yield "inputs_fit", pgnet.GPNetwork(data, directed=True, **known, drift=1).fit()
    yield "inputs_paths", pgnet.GPNetwork(data, directed=True, **known).sample(10, chains=2)
    yield "inputs_undirected", pgnet.GPNetwork(data, **known).sample(10, chains=2)
    arrows = pgnet.Process([[0, 0, 0], [0.9, 0, 0], [0, -0.8, 0]], noise=0.1, delay=0.2)
    table = arrows.simulate(np.arange(30) / 2, 2, rng).readings
    delayed = pgnet.GPNetwork(pgnet.read(table, series="series"), directed=True, shocks=True)
    yield "delay_fit", delayed.fit()

    table = departures.table(0, ["spells", "joined_runs", "shared_error"], nodes=4, rows=120)[0]
    table["total"], table["site"] = np.exp(rng.normal(0, 0.3, 120)), rng.choice(["a", "b"], 120)
    table["x0"] = np.digitize(table["x0"], [-1, 0, 1])
    table["x1"] = rng.poisson(50 * table["total"] * np.exp(table["x1"] / 3))
    table.loc[70:, "x2"] += 12
    table.loc[30, "x3"] = 60.0
    kinds = {"x0": "ratings", "x1": "counts", "x2": "measurements", "x3": "measurements"}
    data = pgnet.read(table, series="series", covariates="site", depth="total", readings=kinds)
    yield "traits_fit", pgnet.GPNetwork(data, cycles=12, hidden=1).fit()
    yield "traits_paths", pgnet.GPNetwork(data, directed=True, hidden=1).sample(10, chains=2)

    leaky = departures.table(1, ["slow_noise"], nodes=5, rows=150)[0].drop(columns="series")
    yield "leaks_fit", pgnet.GPNetwork(leaky).fit()

    votes = pgnet.simulate_rewiring(4, 3, 30, seed=1).table
    dates = pd.Timestamp("2021-03-27", tz="Europe/Berlin") + pd.to_timedelta(votes["time"], "D")
    yield "dated_edges", pgnet.HTERGM(votes.assign(time=dates)).relax("edges")
    yield "dated_gibbs", pgnet.HTERGM(votes.assign(time=dates)).sample(10, chains=2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", pgnet.FitWarning)
    for name, result in results():
        result.save(draft := FOLDER / "draft.nc")
        version = xr.load_dataset(draft).attrs["pgnet_format"]
        file = FOLDER / f"format{version}_{name}.nc"
        draft.unlink() if file.exists() else draft.rename(file)
    for file in FOLDER.glob("*.nc"):
        if not file.with_suffix(".json").exists():
            file.with_suffix(".json").write_text(json.dumps(numbers(pgnet.load(file))) + "\n")
