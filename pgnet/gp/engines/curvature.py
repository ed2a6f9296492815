"""The Fisher information in z with the priors' precision: by differences, or from the spectrum.

Differences take one gradient for each coordinate, so their time grows as nodes^5. The spectrum
takes a few gradients in all, which only set its scale.
"""

from collections.abc import Callable

import numpy as np
from joblib import delayed
from scipy import linalg

from pgnet.arrays import Floats
from pgnet.gp.engines.information import Information, Sampling
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.optimise import hessian, threads_for
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.progress import Progress

type Curvature = Callable[[Objective, Floats, Progress], Floats]

_MOST_WORK = 1500.0  # milliseconds of one Hessian by differences; a fit takes several
_SCORES_TO_A_NODE, _TABLES = 400, (6, 30)  # the tables that are drawn to measure the information


def is_costly(objective: Objective) -> bool:
    """Whether differences would be slow, and the spectrum can stand in for them.

    It is too rough for arrows, a delay and shocks, and knows nothing of the user's own priors.
    """
    model = objective.space.model
    suits = not (model.directed or model.shocks or objective.own_priors)
    return suits and objective.space.size * model.work > _MOST_WORK


def expected_curvature(objective: Objective, z: Floats, progress: Progress) -> Floats:
    """The Fisher information at z, plus the priors' precision.

    Away from a peak the observed curvature need not be positive. The information is how the mean
    gradient at z moves with the parameters that make the data. Drawing those data from the same
    random numbers keeps the error small in directions that the data barely determine.
    """
    normal = _balanced_noise(*objective.likelihood.data.values.shape)
    white, copies = objective.likelihood.copies(normal), len(normal)

    def gradient_at_z(truth: Floats) -> tuple[float, Floats]:
        drawn = white.simulate(for_all_series(objective.values(truth)), white.data.values)
        return objective.with_likelihood(white.with_readings(drawn), objective.weight / copies)(z)

    prior = objective.precision.copy()
    for name in objective.own_priors:
        prior[objective.space.slices[name]] = 1.0
    return np.diag(prior) - hessian(gradient_at_z, z, progress.stage("Edge probabilities", len(z)))


def _balanced_noise(rows: int, nodes: int) -> Floats:
    """Draws (copies, rows, nodes) whose sample correlations at short lags are exactly 0.

    Orthogonal columns do that at lag 0. Copies with the signs of a Hadamard matrix along time
    cancel the next lags. So fewer copies serve than with independent draws.
    """
    count = -(-max(4 * nodes, 100) // rows)
    period = 4 if nodes <= 20 else 2  # large tables trade a little accuracy for time
    normal = np.random.default_rng(0).standard_normal((count * rows, nodes))
    normal = np.linalg.qr(normal).Q.reshape(count, rows, nodes) * np.sqrt(count * rows)
    signs = linalg.hadamard(period)[:, np.arange(rows) % period]
    return np.concatenate(signs[:, None, :, None] * normal)


def spectral_curvature(objective: Objective, z: Floats, _: Progress) -> Floats:
    """Whittle's information at z, plus the priors' precision. It costs no gradient."""
    return _in_z(objective, z) + np.diag(objective.precision)


def measured_curvature(objective: Objective, z: Floats, progress: Progress) -> Floats:
    """`spectral_curvature`, scaled to the variance of the exact gradient on simulated tables.

    The spectrum allows only roughly for missing cells, uneven gaps and short series. Each node's
    links get a factor, and so does each kind of other parameter.
    """
    space, likelihood = objective.space, objective.likelihood
    information, values = _in_z(objective, z), for_all_series(objective.values(z))
    count = int(np.clip(_SCORES_TO_A_NODE * space.nodes / (2 * space.links + 1), *_TABLES))
    tick = progress.stage("Edge probabilities", count)

    def score(rng: np.random.Generator) -> Floats:
        drawn = likelihood.simulate(values, rng.standard_normal(likelihood.data.values.shape))
        tick()
        return objective.with_likelihood(likelihood.with_readings(drawn), 1.0)(z)[1]

    generators = np.random.default_rng(0).spawn(count)
    scores = list(threads_for(objective, z)(map(delayed(score), generators)))
    ratios = objective.weight * np.var(scores, axis=0, ddof=1) / (information.diagonal() + 1e-9)
    root = np.sqrt(_pooled(ratios, space, count - 1))
    return information * np.outer(root, root) + np.diag(objective.precision)


def _in_z(objective: Objective, z: Floats) -> Floats:
    """(size, size) Whittle's information in z."""
    space, links = objective.space, objective.space.links
    matrix = Information(Sampling(objective), objective.theta(z)).matrix(np.arange(links))
    for _ in range(2):  # theta is z times a matrix, which acts on both sides
        matrix = np.vstack([space.width * matrix[:links], space.mixing @ matrix[links:]]).T
    return matrix


def _pooled(ratios: Floats, space: ParameterSpace, dof: int) -> Floats:
    """(size,) smooth factors, from `ratios` that each have `dof` degrees of freedom."""
    factors, pairs = np.ones(space.size), space.model.pairs
    for where in (slice(len(pairs), space.links), *list(space.slices.values())[1:]):
        if own := ratios[where].tolist():
            factors[where] = np.mean(own)
    if not len(pairs):
        return factors
    overall = ratios[: len(pairs)].mean()
    relative = (ratios[: len(pairs)] / overall - 1).repeat(2)
    counts = np.bincount(pairs.ravel(), minlength=space.nodes)
    by_node = np.bincount(pairs.ravel(), relative, space.nodes) / np.maximum(counts, 1)
    # Nodes differ only as far as chance does not explain it (empirical Bayes).
    chance = 2 / (dof * np.maximum(counts, 1))
    real = max(np.mean(by_node**2 - chance), 0.0)
    factors[: len(pairs)] = overall * (1 + by_node * real / (real + chance))[pairs].prod(axis=1)
    return factors
