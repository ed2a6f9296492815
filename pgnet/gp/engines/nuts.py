"""NUTS on the PyMC model of one graph."""

import logging

import numpy as np
import pymc as pm

from pgnet.arguments import is_prior
from pgnet.gp.model.objective import Objective
from pgnet.gp.pymc.ready_made import build
from pgnet.jit import Floats

_TUNE = 500


def draw(
    objective: Objective, mode: Floats, shape: tuple[int, int], seed: int, workers: int
) -> tuple[Floats, dict[str, Floats]]:
    """Coordinates (chain, draw, size + 1) and the sampler's statistics, from around `mode`."""
    space, (chains, draws) = objective.space, shape
    names = {name: f"{name}_z" for name, part in space.split(mode).items() if len(part)}
    start = {names[name]: part for name, part in space.split(mode).items() if name in names}
    for name, block in space.blocks.items():
        if is_prior(block.form):
            del start[names[name]]
            names[name] = f"{name}_prior"
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        found = pm.sample(
            draws,
            tune=_TUNE,
            chains=chains,
            cores=workers,
            random_seed=seed,
            initvals=start,
            target_accept=0.9,
            nuts={"adaptation": "low_rank"},  # rates, decays and scales are closely correlated
            var_names=list(names.values()),
            nuts_sampler="nutpie",
            progressbar=False,
            compute_convergence_checks=False,
            model=build(objective),
        )
    finally:
        logger.setLevel(level)
    parts = {n: found.posterior[v].to_numpy().reshape(chains * draws, -1) for n, v in names.items()}
    nothing = space.split(np.zeros(space.size))
    theta = [
        space.theta(nothing | {n: p[at] for n, p in parts.items()}) for at in range(chains * draws)
    ]
    statistics = {n: v.to_numpy() for n, v in found.sample_stats.items() if v.shape == shape}
    return np.reshape(theta, (*shape, -1)), statistics
