"""Time and peak memory of the value and gradient as the rows grow to a million."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
from timing import best_time

import pgnet

NODES = 10


def resident(field):
    """Megabytes, from Linux's account of this process."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


def measure(kind, rows):
    rng = np.random.default_rng(0)
    times = rng.exponential(0.5, rows).cumsum() if "uneven" in kind else 0.5 * np.arange(rows)
    values = rng.normal(size=(rows, NODES))  # the work does not depend on the readings
    if "missing" in kind:
        values[rng.random(values.shape) < 0.1] = np.nan
    data = pgnet.read(pd.DataFrame(values).assign(time=times))
    model = pgnet.GPNetwork(data, rate=1, decay=1, mean=0, scale=1, noise=0.3)
    coupling = 0.3 * (np.eye(NODES, k=1) + np.eye(NODES, k=-1))
    seconds = best_time(lambda: model.loglik_and_grad(coupling))
    return {
        "microseconds a row": f"{1e6 * seconds / rows:.3g}",
        "peak MB": f"{resident('VmHWM'):.0f}",
    }


def compare():
    """Yield one row for each case, each from a process of its own."""
    for kind in ("complete", "uneven", "missing and uneven"):
        for rows in (10**4, 10**5, 10**6):
            answer = subprocess.check_output([sys.executable, __file__, kind, str(rows)])
            yield {"case": kind, "N": f"{rows:,}", **json.loads(answer)}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
