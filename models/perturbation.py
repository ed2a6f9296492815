"""A directed network under a stimulus, with a prior of your own on what the stimulus pushes.

Inputs are part of the exact likelihood, so they may change at any row, on any times. For
knock-outs and inhibitors, also pass `targets={"drug": ("x1", "inhibitor")}`.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import pgnet


def build(data, sources, targets):
    size = len(data.nodes)
    with pm.Model() as model:
        weight = pm.Normal("weight", shape=len(sources))
        pgnet.CoupledMatern(
            "y",
            coupling=pt.zeros((size, size))[targets, sources].set(weight),
            effects=pm.Laplace("effect", 0, 2, shape=(size, len(data.input_names))),
            order=1,
            directed=True,
            rate=pm.LogNormal("rate", 0, 0.5),
            noise=pm.HalfNormal("noise", 1),
            observed=data,
        )
    return model


if __name__ == "__main__":
    # From time 0 on, the dose pushes x1 by 3, and x1 pushes x2 by 0.8.
    process = pgnet.Process([[0, 0], [0.8, 0]], order=1, noise=0.3)
    table = process.simulate([0, 0.5, 1, 2, 3, 5], series=600, seed=1).readings
    table["dose"], left = table["series"] % 3 / 2, np.exp(-table["time"])
    table["x1"] += 3 * table["dose"] * (1 - left)
    table["x2"] += 2.4 * table["dose"] * (1 - left - table["time"] * left)
    model = build(pgnet.read(table, series="series", inputs="dose"), sources=[0], targets=[1])
    idata = pm.sample(150, tune=200, chains=2, model=model, random_seed=1)
    print(idata.posterior.mean(("chain", "draw")))
