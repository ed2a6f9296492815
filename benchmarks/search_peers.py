"""The peer of an exhaustive search. Runs in its own environment, and imports nothing of pgnet."""

import itertools
import time

import numpy as np
import remote
from peers import matrices
from scipy import linalg, optimize
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter


def every_graph(case):
    """The paper's model on each graph, by L-BFGS on differences, as statsmodels' own `fit` does.

    With `free`, the rate, scale and noise are estimated too, starting from their true values.
    """
    start, nodes = time.perf_counter(), case["values"].shape[1]
    model = KalmanFilter(nodes, 2 * nodes)
    model.bind(np.ascontiguousarray(case["values"]))
    model["selection"] = np.eye(2 * nodes)

    def cost(point, ends):
        rate, scale, noise = case["truth"] * np.exp(point[len(ends) :] if case["free"] else 0)
        strength = np.zeros((nodes, nodes))
        strength[tuple(ends.T)] = strength[tuple(ends.T[::-1])] = point[: len(ends)]
        if np.linalg.eigvalsh(strength)[-1] >= 0.999:
            return 1e3
        lyapunov = linalg.solve_continuous_lyapunov
        steps, shocks, rest = matrices(np, linalg.expm, lyapunov, strength, np.array(rate))
        model["design"] = scale * np.eye(nodes, 2 * nodes)
        model["obs_cov"] = noise**2 * np.eye(nodes)
        model["transition"], model["state_cov"] = steps, shocks
        model.initialize_known(np.zeros(2 * nodes), rest)
        return -model.loglike() / len(case["values"])

    pairs, logliks = np.array(list(itertools.combinations(range(nodes), 2))), []
    for graph in itertools.product([False, True], repeat=len(pairs)):
        ends, point = pairs[list(graph)], np.zeros(sum(graph) + 3 * case["free"])
        if len(point):
            point = optimize.minimize(cost, point, (ends,), "L-BFGS-B").x
        logliks.append(-cost(point, ends) * len(case["values"]))
    return {"seconds": time.perf_counter() - start, "logliks": logliks}


if __name__ == "__main__":
    remote.serve(every_graph)
