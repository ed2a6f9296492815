"""The emission's normaliser, and its gradient."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.htergm.gibbs.kernel.elimination import Tree, find_means, plan, sum_out
from pgnet.jit import entry


@entry
def normalise(
    coupling: Floats, bias: Floats, rows: int, slopes: bool
) -> tuple[Floats, Floats, Floats]:
    """log Z (T,) for symmetric couplings (T, P, P) and biases (T, P); infinite past `rows` rows.

    With `slopes`, also the means of x_i x_j (T, P, P) and of x_i (T, P).
    """
    epochs, size = bias.shape
    ints = np.zeros((5, size), np.int64)
    tree = Tree(ints[0], ints[1], ints[2], ints[3], np.empty((rows, 6)), np.empty(rows, np.int64))
    graph, agree, field, means = ints[4], np.ones((size, size)), np.empty(size), np.empty((2, size))
    total, products, spins = np.zeros(epochs), np.zeros(coupling.shape), np.zeros(bias.shape)
    for t in range(epochs):
        for i in range(size):
            graph[i], field[i] = 0, np.exp(2 * bias[t, i])
            total[t] -= bias[t, i]
            for j in range(size):
                if coupling[t, i, j] and i != j:
                    graph[i], agree[i, j] = graph[i] | 1 << j, np.exp(2 * coupling[t, i, j])
                    total[t] -= coupling[t, i, j] / 2
        for i in range(size if slopes else 1):
            if plan(graph, i, tree) < 0:
                total[t] = np.inf
                break
            log_down, log_up = sum_out(graph, agree, field, i, tree)
            total[t] += np.logaddexp(log_down, log_up) if i == 0 else 0.0
            if slopes:
                find_means(i, tree, means)
                up = 1 / (1 + np.exp(log_down - log_up))
                spins[t, i] = 2 * up - 1
                for j in range(size):
                    products[t, i, j] = (up * means[1, j] - (1 - up) * means[0, j]) * (i != j)
    return total, products, spins
