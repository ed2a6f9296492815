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
from pgnet.gp.kalman.likelihood import compiled

gc.set_threshold(100_000)  # compiling makes millions of objects that stay
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Compile both models' kernels side by side, before workers start and each compile them."""
    if getattr(config.option, "numprocesses", None) and not hasattr(config, "workerinput"):
        code = "import pgnet; pgnet.HTERGM(pgnet.simulate_rewiring(4, 3).table).sample(10)"
        with subprocess.Popen([sys.executable, "-W", "ignore", "-c", code]):
            compiled()
    compiled()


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
