"""Time the peers' likelihoods. Runs in their own environment, and imports nothing of pgnet.

    python peers.py CASE.pickle RESULTS.json

Each peer gets order 2 in its own best form. On an even grid the transition is computed once.
Gradients are in the coupling alone, and statsmodels' time leaves out building its matrices.
"""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import linalg
from timing import best_time


def matrices(xp, expm, lyapunov, case, coupling):
    """Transitions and process noises for each distinct gap, and the stationary covariance."""
    nodes, rate = len(case["coupling"]), case["rate"]
    eye, zero = np.eye(nodes), np.zeros((nodes, nodes))
    top = xp.concatenate([coupling - case["decay"] * eye, eye], axis=1)
    drift = xp.concatenate([top, np.hstack([zero, -rate * eye])], axis=0)
    stationary = lyapunov(drift, -linalg.block_diag(zero, 4 * rate**3 * eye))
    gaps = np.diff(case["times"])
    even = np.ptp(gaps) == 0
    steps = expm(drift * (gaps[0] if even else np.append(gaps, 1.0)[:, None, None]))
    return steps, stationary - steps @ stationary @ xp.swapaxes(steps, -1, -2), stationary


def statsmodels(case):
    from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

    nodes = len(case["coupling"])
    steps, noise, start = matrices(
        np, linalg.expm, linalg.solve_continuous_lyapunov, case, case["coupling"]
    )
    model = KalmanFilter(nodes, 2 * nodes)
    model.bind(np.ascontiguousarray(case["values"]))
    model["design"], model["selection"] = np.eye(nodes, 2 * nodes), np.eye(2 * nodes)
    model["obs_cov"] = np.diag(case["noise"] ** 2)
    model["transition"], model["state_cov"] = (
        m if m.ndim == 2 else np.moveaxis(m, 0, -1) for m in (steps, noise)
    )
    model.initialize_known(np.zeros(2 * nodes), start)
    return lambda: (model.loglike(), None)


def dynamax(case):
    import jax

    jax.config.update("jax_enable_x64", True)
    import jax.numpy as jnp
    from dynamax.linear_gaussian_ssm.inference import lgssm_filter, make_lgssm_params

    if np.isnan(case["values"]).any():
        return None  # it has no missing cells
    nodes = len(case["coupling"])

    def lyapunov(drift, right):
        # A Cayley transform and doubling: JAX has no Lyapunov solver with a gradient.
        inverse = jnp.linalg.inv(jnp.eye(2 * nodes) - drift)
        step, total = inverse @ (jnp.eye(2 * nodes) + drift), -2 * inverse @ right @ inverse.T
        for _ in range(8):
            step, total = step @ step, total + step @ total @ step.T
        return total

    def loglik(coupling, values):
        steps, noise, start = matrices(jnp, jax.scipy.linalg.expm, lyapunov, case, coupling)
        if steps.ndim == 3:  # dynamax indexes a transition by the row that it leads to
            steps, noise = jnp.roll(steps, 1, 0), jnp.roll(noise, 1, 0)
        emission, errors = jnp.eye(nodes, 2 * nodes), jnp.diag(case["noise"] ** 2)
        params = make_lgssm_params(jnp.zeros(2 * nodes), start, steps, noise, emission, errors)
        return lgssm_filter(params, values).marginal_loglik

    function = jax.jit(jax.value_and_grad(loglik))
    arguments = jnp.asarray(case["coupling"]), jnp.asarray(case["values"])
    return lambda: jax.block_until_ready(function(*arguments))


def pymc_extras(case, convergent=False):
    import pytensor
    import pytensor.tensor as pt
    from pymc_extras.statespace.filters import ConvergentFilter, StandardFilter

    nodes, coupling = len(case["coupling"]), pt.dmatrix(shape=case["coupling"].shape)
    steps, noise, start = matrices(
        pt, pt.linalg.expm, pt.linalg.solve_continuous_lyapunov, case, coupling
    )
    size = 2 * nodes
    parts = [case["values"], np.zeros(size), start, np.zeros(size), np.zeros(nodes), steps]
    parts += [np.eye(nodes, size), np.eye(size), np.diag(case["noise"] ** 2), noise]
    varying = ["transition", "state_cov"] if steps.ndim == 3 else []
    if convergent and (varying or np.isnan(case["values"]).any()):
        return None
    kind = ConvergentFilter if convergent else StandardFilter
    graph = kind(time_varying_names=varying, cov_jitter=0.0).build_graph(*map(pt.as_tensor, parts))
    total = graph[-1].sum()
    function = pytensor.function([coupling], [total, pt.grad(total, coupling)])
    return lambda: function(case["coupling"])


def pymc_extras_convergent(case):
    """Its filter that stops updating the covariance, for complete rows on an even grid."""
    return pymc_extras(case, convergent=True)


def measure(peer, case):
    run = peer(case)
    if run is None:
        return None
    value, gradient = run()
    gradient = None if gradient is None else np.asarray(gradient).tolist()
    return {"value": float(value), "gradient": gradient, "seconds": best_time(run)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    case = pickle.loads(Path(sys.argv[1]).read_bytes())
    peers = (statsmodels, dynamax, pymc_extras, pymc_extras_convergent)
    results = {peer.__name__: measure(peer, case) for peer in peers}
    Path(sys.argv[2]).write_text(json.dumps(results))
