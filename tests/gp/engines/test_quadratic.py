import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pgnet
from pgnet.gp.engines.quadratic import QuadraticChain


def undirected(signs):
    """The documented prior of a pattern of signs: weights, and each option's centre and width."""
    up, down, absent = (signs > 0).sum(), (signs < 0).sum(), (signs == 0).sum()
    weight = special.beta(0.5 + up + down, 4 + absent)
    weight *= sum(w * p**up * (1 - p) ** down for p, w in [(0.03, 0.1), (0.5, 0.7), (0.97, 0.2)])
    return [(weight, size, size / n) for size in np.geomspace(0.15, 0.45, 5) for n in (2, 4)]


def directed(signs):
    """The same for arrows, of which the first three share a source. The laws are continuous."""
    rng, on = np.random.default_rng(0), signs != 0
    evenness, parents = rng.lognormal(0, [[1], [0.7]], (2, 20_000))
    a, b = evenness, evenness * 3 / parents
    shares = [
        special.beta(a + p.sum(), b + (~p).sum()) / special.beta(a, b) for p in (on[:3], on[3:])
    ]
    weight = np.mean(shares[0] * shares[1]) * 0.5 ** on.sum()
    z, weights = special.roots_hermitenorm(5)
    sizes, clear = np.exp(-0.5 + 0.3 * z), 0.95 * special.expit(0.5 + 1.5 * z)
    return [
        (weight * one * other, size * share, size * np.sqrt(1 - share**2))
        for size, one in zip(sizes, weights, strict=True)
        for share, other in zip(clear, weights, strict=True)
    ]


def exact(estimate, covariance, prior):
    """Sum over every pattern of negative, absent and positive edges."""
    totals = np.zeros((2, len(estimate)))
    for signs in map(np.array, itertools.product([-1, 0, 1], repeat=len(estimate))):
        for weight, size, width in prior(signs):
            spread = covariance + np.diag((signs * width) ** 2)
            density = stats.multivariate_normal.pdf(estimate, signs * size, spread)
            totals[abs(signs), range(len(signs))] += weight * density
    return totals[1] / totals.sum(axis=0)


ESTIMATE = np.array([0.45, 0.2, -0.15, 0.02, 0.3])


@pytest.mark.parametrize("prior", [undirected, directed])
def test_against_the_sum_over_all_graphs(prior):
    covariance = 0.1**2 * (-0.4) ** abs(np.subtract.outer(range(5), range(5)))
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4))).assign(time=range(9))
    edges = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3)]
    model = pgnet.GPNetwork(table, directed=prior is directed, edges=edges)._model
    precision, rng = np.linalg.inv(covariance), np.random.default_rng(0)
    block = QuadraticChain(precision, precision @ ESTIMATE, model.graph_prior, rng).settle(20_000)
    wanted = exact(ESTIMATE, covariance, prior)
    np.testing.assert_allclose(block.probabilities, wanted, atol=0.01)
    np.testing.assert_allclose((block.draws["links"] != 0).mean(axis=0), wanted, atol=0.015)
