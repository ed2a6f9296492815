"""A horseshoe prior on all pairs, which shrinks weak weights to nearly 0 and spares strong ones."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import pgnet


def build(data: pgnet.Data) -> pm.Model:
    """The priors suit times in which a node forgets within a few units."""
    count = len(data.nodes)
    source, target = np.triu_indices(count, 1)
    edges = [f"{data.nodes[i]} - {data.nodes[j]}" for i, j in zip(source, target, strict=True)]
    centre, spread = np.nanmean(data.values, axis=0), np.nanstd(data.values, axis=0)
    with pm.Model(coords={"node": data.nodes, "edge": edges}) as model:
        width = pm.HalfStudentT("overall", 2, sigma=0.1) * pm.HalfStudentT(
            "own", 2, sigma=1, dims="edge"
        )
        width = width / pt.sqrt(1 + width**2)  # the regularised horseshoe: no width exceeds 1
        weight = pm.Deterministic("weight", width * pm.Normal("z", dims="edge"), dims="edge")
        half = pt.zeros((count, count))[target, source].set(weight)
        coupling = half + half.T
        # A decay above the sum of a node's absolute weights keeps the system stable.
        leak = pm.LogNormal("leak", -0.5, 1, dims="node")
        pgnet.CoupledMatern(
            "y",
            coupling=coupling,
            rate=pm.LogNormal("rate", 0, 1),
            decay=leak + abs(coupling).sum(axis=1),
            mean=pm.Normal("mean", centre, spread, dims="node"),
            scale=pm.LogNormal("scale", np.log(spread), 1, dims="node"),
            noise=pm.LogNormal("noise", np.log(0.3 * spread), 1, dims="node"),
            observed=data,
        )
    return model


if __name__ == "__main__":
    truth = np.zeros((4, 4))
    truth[0, 1] = truth[1, 0] = 0.6
    table = (
        pgnet.Process(truth, rate=2, decay=1, noise=0.3)
        .simulate(np.arange(300) / 2, seed=0)
        .readings
    )

    with build(pgnet.read(table)):
        idata = pm.sample(300, tune=300, chains=2, target_accept=0.9, random_seed=1)
    print(idata.posterior["weight"].quantile([0.05, 0.5, 0.95], ("chain", "draw")).T.to_pandas())
