"""A directed network under a stimulus that is switched on at time 0, on evenly spaced times.

The mean response is built in PyTensor, and enters the likelihood as its `trend`.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import pgnet


def response(coupling, decay, effect, gap, rows):
    """(rows, P) of dx/dt = -K x + effect, from 0, by 64 steps of the second order in each gap."""
    size = effect.type.shape[0]
    drift = pt.zeros((size + 1, size + 1))[:size, :size].set(coupling - decay * np.eye(size))
    small = drift[:size, size].set(effect) * gap / 64
    step = np.eye(size + 1) + small + small @ small / 2
    for _ in range(6):
        step = step @ step
    states = [pt.as_tensor(np.eye(size + 1)[size])]
    for _ in range(rows - 1):
        states.append(step @ states[-1])
    return pt.stack(states)[:, :size]


def build(data, sources, targets):
    times, place = np.unique(data.times, return_inverse=True)
    size = len(data.nodes)
    with pm.Model() as model:
        decay = pm.LogNormal("decay", 0, 0.5)
        coupling = pt.zeros((size, size))[targets, sources].set(
            pm.Normal("weight", shape=len(sources))
        )
        effect = pm.Normal("effect", 0, 3, shape=size)
        trend = response(coupling, decay, effect, times[1] - times[0], len(times))[place]
        noise = pm.HalfNormal("noise", 1)
        pgnet.CoupledMatern(
            "y",
            coupling=coupling,
            order=1,
            directed=True,
            rate=decay,
            noise=noise,
            trend=trend,
            observed=data,
        )
    return model


if __name__ == "__main__":
    true = np.array([[0, 0], [0.8, 0]])
    table = (
        pgnet.Process(true, order=1, noise=0.3).simulate(np.arange(6), series=30, seed=1).readings
    )
    table[["x1", "x2"]] += response(true, 1.0, pt.as_tensor([3.0, 0]), 1.0, 6).eval(
        mode="FAST_COMPILE"
    )[table["time"].astype(int)]
    model = build(pgnet.read(table, series="series"), sources=[0], targets=[1])
    idata = pm.sample(150, tune=200, chains=2, model=model, random_seed=1)
    print(idata.posterior.mean(("chain", "draw")))
