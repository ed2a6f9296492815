"""How often edges selected with the default settings are false, on simulated networks."""

import numpy as np
from joblib import Parallel, delayed
from simulations import random_table, tally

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


def one_run(seed, **setting):
    """The shares of selected edges that are false, and of true ones that are found."""
    frame, strength = random_table(np.random.default_rng(seed), **setting)
    result = pgnet.GPNetwork(pgnet.read(frame, series="who")).fit(progress=False)
    chosen = result.edges().query("selected")[["source", "target"]].to_numpy()
    false, missed, true = tally(chosen, strength)
    return false / max(len(chosen), 1), (true - missed) / max(true, 1), result.converged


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
