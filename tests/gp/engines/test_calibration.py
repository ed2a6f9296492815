"""Simulation-based calibration of the default directed model, with its shocks and its delay."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference
from scipy import stats

import pgnet
from pgnet.gp.engines import exact
from pgnet.gp.engines.paths import grid
from pgnet.gp.engines.paths.chain import Chain
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.prior_draws import draw_prior

ROWS, RUNS = 30, 150


def summaries(space, theta):
    values = space.values(theta)
    return {
        "gain": theta[0],
        "reverse gain": theta[2],
        "edges": np.count_nonzero(theta[:6]),
        "delay": values["delay"][0],
        "shock": values["shocks"][0, 1],
        "size of shock": abs(values["shocks"][0, 2]),
        "decay": values["decay"][0],
        "mean": values["mean"][1],
        "start": (values["mean"] + values["scale"] * values["start_mean"])[2],
    }


def chain_of(method, model, rng):
    if method == "exact":
        return exact.Chain(Objective(model), rng, 0)
    space = ParameterSpace(model)
    return Chain(space, grid.lay_out(space, 3, 0), rng, 200, 0)


@pytest.mark.parametrize(("method", "thinning"), [("paths", 25), ("exact", 5)])
def test_the_truth_ranks_uniformly_among_the_draws(method, thinning):
    """A template table sets the priors, which stay as they are while the readings change."""
    rng = np.random.default_rng(0)
    template = pd.DataFrame(rng.normal(size=(ROWS, 3))).assign(time=range(ROWS))
    model = pgnet.GPNetwork(template, directed=True)._model
    space, ranks, moved = ParameterSpace(model), [], []
    assert (model.shocks, model.delay) == (True, True)
    for truth in draw_prior(space, RUNS, rng):
        law = reference.joint(np.arange(ROWS), order=2, **space.values(truth))
        readings = rng.multivariate_normal(*law, method="cholesky").reshape(ROWS, 3)
        chain = chain_of(method, replace(model, other_readings=readings), rng)
        chain.warm_up()
        theta = chain.advance(40, thinning).draws["theta"].astype(float)
        drawn, true = pd.DataFrame(summaries(space, t) for t in theta), summaries(space, truth)
        below, tied = drawn.lt(pd.Series(true)).sum(), drawn.eq(pd.Series(true)).sum()
        ranks.append((below + rng.random(len(true)) * (tied + 1)) / (len(theta) + 1))
        moved.append((drawn["gain"].mean(), true["gain"], drawn["shock"].mean(), true["shock"]))
    ranks = pd.DataFrame(ranks)
    assert (ranks.apply(lambda own: stats.kstest(own, "uniform").pvalue) > 0.002).all(), (
        ranks.mean()
    )
    assert 0.87 < (abs(ranks - 0.5) < 0.45).mean(axis=None) < 0.93
    # Draws from the prior would rank uniformly too, but would not follow the truth.
    assert (np.corrcoef(np.transpose(moved))[[0, 2], [1, 3]] > 0.3).all()
