"""Draws from the prior of a model."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.model import priors
from pgnet.gp.model.parameters import ParameterSpace

_TRIES = 25  # for each draw that is wanted


def draw_prior(space: ParameterSpace, count: int, rng: np.random.Generator) -> Floats:
    """(draws, size + 1) the coordinates of stable systems; under `count` if those are rare."""
    own = {n: b.user_prior for n, b in space.blocks.items() if b.user_prior is not None}
    if own:
        import pymc as pm

        own = {name: pm.draw(form, _TRIES * count, random_seed=rng) for name, form in own.items()}
    found = list[Floats]()
    for attempt in range(_TRIES * count):
        parts = space.split(rng.standard_normal(space.size))
        parts["loadings"] = rng.standard_t(priors.LOADING_TAILS, len(parts["loadings"]))
        theta = space.theta(parts | {name: np.atleast_1d(v[attempt]) for name, v in own.items()})
        theta[: space.links] = space.model.graph_prior.draw(rng)
        if np.isfinite(theta).all() and space.is_stable(theta):
            found.append(theta)
            if len(found) == count:
                break
    return np.array(found)
