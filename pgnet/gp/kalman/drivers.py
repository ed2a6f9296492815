"""Hidden drivers: lone nodes g that nobody read, which add L g to the other nodes' readings.

They follow the P nodes in each block of the state. Transitions and covariances are built for
(x, g), where the two parts are independent, and then taken to (x + L g, g) by the *shear*
S = [[I, L], [0, I]]. So the filter still reads the first P entries of its state.
"""

from pgnet.arrays import Floats
from pgnet.jit import hot

# What a matrix is, which decides how it shears.
COVARIANCE, TRANSITION = range(2)


@hot
def lone_variance(decay: float, rate: float, order: int) -> tuple[float, float]:
    """The variance of a node without edges, and the slope of its log in log(rate / decay).

    It is rate / decay times a polynomial in rate / (rate + decay): the Laplace transform, at
    `decay`, of the driving noise's Matern covariance.
    """
    if order == 1:
        return rate / decay, 1.0
    share = rate / (rate + decay)
    term = total = slope = share * (order - 1) / (order - 1.5)
    for power in range(2, order):
        term = term * share * 2 * (order - power) / (2 * order - power - 2)
        total, slope = total + term, slope + power * term
    return rate / decay * total, 1 + (1 - share) * slope / total


@hot
def shear(matrix: Floats, loadings: Floats, kind: int) -> None:
    """Replace a COVARIANCE X by S X S^T, or a TRANSITION's top rows by those of S X S^-1.

    `loadings` is L (P, K).
    """
    for node in range(len(loadings)):
        for number in range(loadings.shape[1]):
            driver, loading = len(loadings) + number, loadings[node, number]
            for column in range(matrix.shape[1]):
                matrix[node, column] += loading * matrix[driver, column]
            for row in range(len(matrix)):
                if kind == TRANSITION:
                    matrix[row, driver] -= loading * matrix[row, node]
                else:
                    matrix[row, node] += loading * matrix[row, driver]


@hot
def shear_pullback(
    loadings_bar: Floats, bar: Floats, sheared: Floats, loadings: Floats, kind: int, sign: float
) -> None:
    """Take `bar`, a gradient in the first rows of `sheared`, back through `shear`, in place.

    `sign` times the gradient in L is added to `loadings_bar`.
    """
    for node in range(len(loadings)):
        for number in range(loadings.shape[1]):
            driver, total = len(loadings) + number, 0.0
            for column in range(bar.shape[1]):
                total += bar[node, column] * sheared[driver, column]
            for row in range(len(bar)):
                if kind == TRANSITION:
                    total -= bar[row, driver] * sheared[row, node]
                else:
                    total += bar[row, node] * sheared[row, driver]
            loadings_bar[node, number] += sign * total
    for node in range(len(loadings)):
        for number in range(loadings.shape[1]):
            driver, loading = len(loadings) + number, loadings[node, number]
            for column in range(bar.shape[1]):
                bar[driver, column] += loading * bar[node, column]
            for row in range(len(bar)):
                if kind == TRANSITION:
                    bar[row, node] -= loading * bar[row, driver]
                else:
                    bar[row, driver] += loading * bar[row, node]
