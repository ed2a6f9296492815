"""A network that rewires, with priors of your own.

PyMC gives the graphs to pgnet's Gibbs step, and all other variables to NUTS.
"""

import pymc as pm

import pgnet


def build(data):
    with pm.Model() as model:
        scale = pm.HalfNormal("scale", 1)
        pgnet.HTERGM(
            data,
            strength=pm.Gamma.dist(6, 10),  # a `.dist()` is copied for each pair: all are positive
            bias=scale * pm.Normal("score", shape=len(data.nodes)),  # or use any expression
            density=pm.Normal.dist(0.5, 1),
            stability=pm.Gamma.dist(6, 2),
            transitivity=0,
        ).to_pymc(model=model)
    return model


if __name__ == "__main__":
    truth = pgnet.simulate_rewiring(6, 10, 30, strength=0.6, stability=2.5, seed=3)
    idata = pm.sample(300, tune=300, chains=2, model=build(pgnet.read(truth.table)), random_seed=1)
    print(idata.posterior["graphs"].mean(("chain", "draw")).to_pandas().T.round(2))
