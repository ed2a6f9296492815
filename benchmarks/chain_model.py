"""One model and one sampler for both likelihoods: nine weights along a chain of ten nodes.

As a script it runs in the peers' environment, and imports nothing of pgnet.
"""

import time

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import remote
from peers import matrices

TUNE, DRAWS = 100, 150


def timed_draws(observe):
    """The draws, and the seconds that they took after compiling and tuning."""
    stamps = []
    with pm.Model():
        weight = pm.Normal("weight", 0, 0.5, shape=9)
        half = pt.zeros((10, 10))[np.arange(9), np.arange(1, 10)].set(weight)
        observe(half + half.T)
        found = pm.sample(
            DRAWS,
            tune=TUNE,
            chains=1,
            step=pm.NUTS(scaling=np.full(9, 0.02**2), is_cov=True),
            random_seed=1,
            progressbar=False,
            compute_convergence_checks=False,
            callback=lambda **_: stamps.append(time.perf_counter()),
        )
    return {
        "weights": found.posterior["weight"][0].to_numpy(),
        "seconds": stamps[-1] - stamps[TUNE - 1],
    }


def pymc_extras(case):
    """Its standard filter, on the exact transition over the gap of 0.5."""
    from pymc_extras.statespace.filters import StandardFilter

    def observe(coupling):
        lyapunov = pt.linalg.solve_continuous_lyapunov
        steps, noise, start = matrices(
            pt, pt.linalg.expm, lyapunov, coupling, pt.constant(0.5, dtype="float64")
        )
        parts = [
            pt.as_tensor(case["values"]),
            pt.zeros(20),
            start,
            pt.zeros(20),
            pt.zeros(10),
            steps,
        ]
        parts += [pt.eye(10, 20), pt.eye(20), 0.09 * pt.eye(10), noise]
        total = StandardFilter(time_varying_names=[], cov_jitter=0.0).build_graph(*parts)[-1].sum()
        stable = pt.linalg.eigh(pytensor.gradient.disconnected_grad(coupling))[0][-1] < 1
        pm.Potential("y", pt.switch(stable, total, -np.inf))

    return timed_draws(observe)


if __name__ == "__main__":
    remote.serve(pymc_extras)
