"""Series that have weights of their own, around one shared network."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import pgnet


def build(data: pgnet.Data, edges: list[tuple[str, str]]) -> pm.Model:
    """The priors suit times in which a node forgets within a few units."""
    source, target = np.array([[data.nodes.index(name) for name in edge] for edge in edges]).T
    centre, spread = np.nanmean(data.values, axis=0), np.nanstd(data.values, axis=0)
    coords = {"node": data.nodes, "series": data.series_names, "edge": [*map(" - ".join, edges)]}
    with pm.Model(coords=coords) as model:
        shared = pm.Normal("shared", 0, 1, dims="edge")
        own = pm.HalfNormal("between", 0.3, dims="edge") * pm.Normal("z", dims=("series", "edge"))
        weight = pm.Deterministic("weight", shared + own, dims=("series", "edge"))
        shape = (len(data.series_names), len(data.nodes), len(data.nodes))
        half = pt.zeros(shape)[:, target, source].set(weight)
        coupling = half + half.mT
        # A decay above the sum of a node's absolute weights keeps each series stable.
        leak = pm.LogNormal("leak", -0.5, 1, dims="node")
        pgnet.CoupledMatern(
            "y",
            coupling=coupling,
            rate=pm.LogNormal("rate", 0, 1),
            decay=leak + abs(coupling).sum(axis=2),
            mean=pm.Normal("mean", centre, spread, dims=("series", "node")),
            scale=pm.LogNormal("scale", np.log(spread), 1, dims="node"),
            noise=pm.LogNormal("noise", np.log(0.3 * spread), 1, dims="node"),
            observed=data,
        )
    return model


if __name__ == "__main__":
    parts = []
    for person, w in enumerate([0.1, 0.4, 0.6, 0.9, 1.2]):
        process = pgnet.Process([[0, w], [w, 0]], rate=2, decay=0.5 + w, noise=0.3)
        parts.append(process.simulate(np.arange(120) / 2, seed=person).readings.assign(who=person))

    with build(pgnet.read(pd.concat(parts), series="who"), [("x1", "x2")]):
        idata = pm.sample(300, tune=300, chains=2, target_accept=0.9, random_seed=1)
    print(idata.posterior["weight"].mean(("chain", "draw")).to_pandas())
