"""The prior of a posterior sample, and draws from it."""

import numpy as np
from scipy import special

from pgnet.arguments import is_prior
from pgnet.gp.engines.sparse_prior import DENSITY, POSITIVE_SHARES, POSITIVE_WEIGHTS, SIZES
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.kernel.graph_prior import LOG_POSITIVE, LOG_WEIGHT, SIZE, WIDTH, Spikes
from pgnet.gp.model.parameters import Space
from pgnet.gp.model.statement import Settings
from pgnet.jit import Floats

_DRAWS, _TRIES = 200, 5000


def spikes_for(belief: Floats) -> Spikes:
    """The sparse prior, with the density of the unlisted pairs integrated out."""
    count = int(np.isnan(belief).sum())
    edges = np.arange(count + 1)
    slabs = [
        [np.log(weight), size, size / 2, np.log(share), np.log(1 - share)]
        for size in SIZES
        for share, weight in zip(POSITIVE_SHARES, POSITIVE_WEIGHTS, strict=True)
    ]
    graphs = special.betaln(DENSITY[0] + edges, DENSITY[1] + count - edges)
    return Spikes(special.logit(belief), graphs, np.array(slabs))


def stability(space: Space, theta: Floats) -> float:
    """The largest real part of the eigenvalues of coupling / decay, as the system sees it.

    It is under 1 exactly where the system is stable.
    """
    if not space.directed:
        return float(np.linalg.eigvalsh(theta[space.chart.edges].reshape(space.nodes, -1))[-1])
    values = space.values(theta)
    slowest = np.linalg.eigvals(np.diag(values["decay"]) - values["coupling"]).real.min()
    return float(1 - slowest / values["decay"].mean())


def draw_prior(
    settings: Settings, space: Space, belief: Floats | None, rng: np.random.Generator
) -> Fitted | None:
    """Stable draws; None if they are too rare. Without `belief`, every edge is there."""
    own = {n: block.form for n, block in space.blocks.items() if is_prior(block.form)}
    if own:
        import pymc as pm

        own = {name: pm.draw(form, _TRIES, random_seed=rng) for name, form in own.items()}
    found, slabs = [], spikes_for(np.zeros(0)).slabs
    for attempt in range(_TRIES):
        parts = space.split(rng.standard_normal(space.size))
        theta = space.theta(parts | {name: np.atleast_1d(v[attempt]) for name, v in own.items()})
        if belief is not None:
            slab = slabs[rng.choice(len(slabs), p=special.softmax(slabs[:, LOG_WEIGHT]))]
            signs = np.where(rng.random(len(belief)) < np.exp(slab[LOG_POSITIVE]), 1, -1)
            present = rng.random(len(belief)) < np.nan_to_num(belief, nan=rng.beta(*DENSITY))
            theta[: len(belief)] = present * rng.normal(signs * slab[SIZE], slab[WIDTH])
        if np.isfinite(theta).all() and stability(space, theta) < 1:
            found.append(theta)
            if len(found) == _DRAWS:
                break
    return Fitted.at(settings, space, np.array([found])) if found else None
