import itertools

import numpy as np
from scipy import special, stats

from pgnet.gp.engines import sparse_prior


def exact(estimate, covariance):
    """Sum over every pattern of negative, absent and positive edges, and the documented grid."""
    totals = np.zeros((2, len(estimate)))
    shares = special.expit(np.linspace(-9, 3, 17))
    for signs in map(np.array, itertools.product([-1, 0, 1], repeat=len(estimate))):
        up, down, absent = (signs > 0).sum(), (signs < 0).sum(), (signs == 0).sum()
        weight = (shares ** (0.5 + up + down) * (1 - shares) ** (2 + absent)).sum()
        weight *= sum(
            w * p**up * (1 - p) ** down for p, w in [(0.03, 0.1), (0.5, 0.7), (0.97, 0.2)]
        )
        for size in np.geomspace(0.15, 0.45, 4):
            spread = covariance + np.diag((signs * size / 2) ** 2)
            density = stats.multivariate_normal.pdf(estimate, signs * size, spread)
            totals[abs(signs), range(len(signs))] += weight * density
    return totals[1] / totals.sum(axis=0)


def found(estimate, covariance):
    precision = np.linalg.inv(covariance)
    return special.expit(sparse_prior.log_odds(precision, precision @ estimate))


ESTIMATE = np.array([0.45, 0.2, -0.15, 0.02, 0.3])


def test_exact_for_independent_estimates():
    covariance = np.diag([0.1, 0.08, 0.1, 0.05, 0.2]) ** 2
    np.testing.assert_allclose(found(ESTIMATE, covariance), exact(ESTIMATE, covariance), atol=1e-9)


def test_close_for_correlated_estimates():
    covariance = 0.1**2 * (-0.4) ** abs(np.subtract.outer(range(5), range(5)))
    np.testing.assert_allclose(found(ESTIMATE, covariance), exact(ESTIMATE, covariance), atol=0.03)
