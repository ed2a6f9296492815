"""A network with your own priors, on the edges that you expect. Copy this file to start from it."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import pgnet


def build(data: pgnet.Data, edges: list[tuple[str, str]]) -> pm.Model:
    """The priors suit times in which a node forgets within a few units."""
    source, target = np.array([[data.nodes.index(name) for name in edge] for edge in edges]).T
    centre, spread = np.nanmean(data.values, axis=0), np.nanstd(data.values, axis=0)
    coords = {"node": data.nodes, "edge": [" - ".join(edge) for edge in edges]}
    with pm.Model(coords=coords) as model:
        weight = pm.Normal("weight", 0, 1, dims="edge")
        half = pt.zeros((len(data.nodes),) * 2)[target, source].set(weight)
        coupling = half + half.T
        # A decay above the sum of a node's absolute weights keeps the system stable.
        leak = pm.LogNormal("leak", -0.5, 1, dims="node")
        pgnet.CoupledMatern(
            "y",
            coupling=coupling,
            order=2,
            rate=pm.LogNormal("rate", 0, 1),
            decay=leak + abs(coupling).sum(axis=1),
            mean=pm.Normal("mean", centre, spread, dims="node"),
            scale=pm.LogNormal("scale", np.log(spread), 1, dims="node"),
            noise=pm.LogNormal("noise", np.log(0.3 * spread), 1, dims="node"),
            observed=data,
        )
    return model


if __name__ == "__main__":
    # Made-up readings in which a and b move together, and c is alone.
    rng = np.random.default_rng(0)
    values = np.zeros((200, 3))
    for row in range(1, len(values)):
        values[row] = values[row - 1] @ [[0.5, 0.3, 0], [0.3, 0.5, 0], [0, 0, 0.5]]
        values[row] += rng.normal(size=3)
    table = pd.DataFrame(values, columns=["a", "b", "c"]).assign(time=np.arange(200.0))

    with build(pgnet.read(table), [("a", "b"), ("b", "c")]):
        idata = pm.sample(300, tune=300, chains=2, random_seed=1)
    print(idata.posterior["weight"].quantile([0.05, 0.5, 0.95], ("chain", "draw")).to_pandas())
