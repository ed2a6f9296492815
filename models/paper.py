"""The model of Al-Sayed and Koeppl on one graph, with priors in place of their point estimates."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import pgnet


def build(data: pgnet.Data, edges: list[tuple[str, str]]) -> pm.Model:
    """In the paper's symbols. The priors suit readings and times of about unit size."""
    source, target = np.array([[data.nodes.index(name) for name in edge] for edge in edges]).T
    count = len(data.nodes)
    with pm.Model(coords={"edge": [" - ".join(edge) for edge in edges]}) as model:
        w = pm.Normal("w", 0, 1, dims="edge")
        half = pt.zeros((count, count))[target, source].set(w)
        coupling = -(half + half.T)
        # A rate above the root of the sum of all squared weights keeps the system stable.
        bound = pt.sqrt(1e-9 + (1 - 1 / count) * (coupling**2).sum())
        rate = pm.Deterministic("lambda", bound + pm.LogNormal("margin", 0, 1))
        pgnet.CoupledMatern(
            "y",
            coupling=coupling,
            order=2,
            rate=rate,
            scale=pm.LogNormal("sigma", 0, 1) / np.sqrt(count),
            noise=pm.HalfNormal("sigma_epsilon", 1),
            observed=data,
        )
    return model


if __name__ == "__main__":
    weights = np.array([[0, 0.9, 0], [0.9, 0, -0.6], [0, -0.6, 0]])
    process = pgnet.Process(-weights, rate=3, scale=3**-0.5, noise=0.3)
    table = process.simulate(np.arange(600) / 3, seed=0).readings

    with build(pgnet.read(table), [("x1", "x2"), ("x2", "x3")]):
        idata = pm.sample(300, tune=300, chains=2, random_seed=1)
    print(idata.posterior["w"].quantile([0.05, 0.5, 0.95], ("chain", "draw")).to_pandas())
