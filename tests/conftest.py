import gc
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import settings

import pgnet

gc.set_threshold(100_000)  # compiling makes millions of objects that stay
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# One script for each core. The first compiles the Kalman filter, which the second needs last.
START = """
import gc, numpy, pgnet
gc.set_threshold(100_000)
table = pgnet.Process([[0, 0.5], [0.5, 0]], order=1).simulate(numpy.arange(40), seed=0).readings
"""
UNDIRECTED = """
model = pgnet.GPNetwork(table, order=1)
model.fit()
model.search(workers=1)
model.sample(10, chains=2, method="exact", workers=1)
"""
REWIRING_AND_PATHS = """
model = pgnet.HTERGM(pgnet.simulate_rewiring(4, 3).table)
model.sample(10, chains=2, workers=1)
for each in (model, pgnet.HTERGM(pgnet.simulate_rewiring(12, 2, 4).table)):  # long, and wide
    each.relax(sparsity=0.01, fusion=0.01, norm=2, workers=1)
pgnet.GPNetwork(table, order=1, directed=True).sample(10, chains=2, method="paths", workers=1)
"""


def pytest_configure(config):
    """Fill numba's cache before the xdist workers start, or each would compile every kernel."""
    if getattr(config.option, "numprocesses", None) and not hasattr(config, "workerinput"):
        python = [sys.executable, "-W", "ignore", "-c"]
        with subprocess.Popen([*python, START + UNDIRECTED]) as other:
            subprocess.run([*python, START + REWIRING_AND_PATHS], check=True)
        assert other.returncode == 0


@pytest.fixture(scope="session")
def chain():
    """The true coupling of `table`: a and b move together, b and c apart, d is alone."""
    return np.array([[0, 0.5, 0, 0], [0.5, 0, -0.45, 0], [0, -0.45, 0, 0], [0, 0, 0, 0.0]])


@pytest.fixture
def table(chain):
    """300 readings of `chain`, in quarters of a day."""
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.integers(1, 6, 300)) / 4
    values = reference.simulate(rng, times, chain) + np.array([5, 0, -2, 1])
    return pd.DataFrame(values, columns=list("abcd")).assign(time=times)


@pytest.fixture(scope="session")
def rewiring():
    """Six nodes in eight epochs of 60 samples, with the graphs behind them."""
    return pgnet.simulate_rewiring(6, 8, 60, stability=2.5, seed=5)
