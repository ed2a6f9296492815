"""How often edges selected with the default settings are false, on simulated networks."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from simulations import random_coupling, simulate

import pgnet

USUAL = {"nodes": 10, "rows": 300, "series": 1, "order": 2, "degree": 2, "missing": 0, "runs": 60}
SETTINGS = {
    "10 nodes, 300 rows": {},
    "true order 1": {"order": 1},
    "true order 3": {"order": 3},
    "30% of cells missing": {"missing": 0.3},
    "30 rows": {"rows": 30},
    "3 series of 10 rows": {"rows": 10, "series": 3},
    "30 series of 10 rows": {"rows": 10, "series": 30},
    "no edges": {"degree": 0},
    "25 nodes": {"nodes": 25, "runs": 16},
}


def one_run(seed, nodes, rows, series, order, degree, missing):
    """Each node has its own decay, scale and noise. Returns the shares false and found."""
    rng = np.random.default_rng(seed)
    strength, decay = random_coupling(rng, nodes, degree), rng.uniform(0.7, 1.4, nodes)
    scale, times = rng.lognormal(size=nodes), 0.7 * np.arange(rows)
    truth = {"order": order, "decay": decay, "rate": 1.5, "scale": scale}
    truth["noise"] = scale * rng.uniform(0.15, 0.45, nodes)
    coupling = strength * np.sqrt(np.outer(decay, decay))
    values = np.concatenate([simulate(rng, times, coupling, **truth) for _ in range(series)])
    frame = pd.DataFrame(np.where(rng.random(values.shape) < missing, np.nan, values))
    frame = frame.assign(time=np.tile(times, series), who=np.repeat(range(series), rows))
    result = pgnet.GPNetwork(pgnet.read(frame, series="who")).fit(progress=False)
    chosen = result.edges().query("selected")
    true = strength[chosen["source"].astype(int), chosen["target"].astype(int)] != 0
    found = true.sum() / max(np.count_nonzero(strength) / 2, 1)
    return (~true).sum() / max(len(true), 1), found, result.converged


def compare():
    """Yield one row for each setting."""
    for number, (name, changes) in enumerate(SETTINGS.items()):
        setting = USUAL | changes
        runs = setting.pop("runs")
        jobs = (delayed(one_run)([number, run], **setting) for run in range(runs))
        false, found, converged = np.array(Parallel(-1)(jobs)).T
        yield {
            "setting": name,
            "runs converged": f"{converged.sum():.0f} of {runs}",
            "false discovery rate": f"{false.mean():.2f} ± {false.std() / np.sqrt(runs):.2f}",
            "recall": f"{found.mean():.2f}" if setting["degree"] else "",
        }
