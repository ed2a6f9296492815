"""Time the peers' likelihoods. Runs in their own environment, and imports nothing of pgnet.

The order is 2, decay = rate = 1.

On an even grid the transition is computed once.
Gradients are in the coupling alone, and statsmodels' time leaves out building its matrices.
"""

import functools

import numpy as np
import remote
from scipy import linalg
from timing import best_time


def matrices(xp, expm, lyapunov, coupling, gaps):
    """The transition and process noise for one gap or for each, and the stationary covariance."""
    eye, zero = xp.eye(coupling.shape[0]), xp.zeros_like(coupling)

    def blocks(*rows):
        return xp.concatenate([xp.concatenate(row, axis=1) for row in rows], axis=0)

    drift = blocks([coupling - eye, eye], [zero, -eye])
    stationary = lyapunov(drift, blocks([zero, zero], [zero, -4 * eye]))
    steps = expm(drift * gaps[..., None, None])
    return steps, stationary - steps @ stationary @ xp.swapaxes(steps, -1, -2), stationary


def gaps_of(case):
    """One gap on an even grid; otherwise the gap after each row."""
    gaps = np.diff(case["times"])
    return np.array(gaps[0]) if np.ptp(gaps) == 0 else np.append(gaps, 1.0)


def statsmodels(case):
    from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

    nodes = len(case["coupling"])
    steps, noise, start = matrices(
        np, linalg.expm, linalg.solve_continuous_lyapunov, case["coupling"], gaps_of(case)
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
        steps, noise, start = matrices(
            jnp, jax.scipy.linalg.expm, lyapunov, coupling, gaps_of(case)
        )
        if steps.ndim == 3:  # dynamax indexes a transition by the row that it leads to
            steps, noise = jnp.roll(steps, 1, 0), jnp.roll(noise, 1, 0)
        emission, errors = jnp.eye(nodes, 2 * nodes), jnp.diag(case["noise"] ** 2)
        params = make_lgssm_params(jnp.zeros(2 * nodes), start, steps, noise, emission, errors)
        return lgssm_filter(params, values).marginal_loglik

    function = jax.jit(jax.value_and_grad(loglik))
    arguments = jnp.asarray(case["coupling"]), jnp.asarray(case["values"])
    return lambda: jax.block_until_ready(function(*arguments))


@functools.cache
def pymc_extras_function(convergent, even):
    """Compiled once for all sizes, because each compile takes minutes."""
    import pytensor
    import pytensor.tensor as pt
    from pymc_extras.statespace.filters import ConvergentFilter, StandardFilter

    coupling, values, errors = pt.dmatrix(), pt.dmatrix(), pt.dmatrix()
    gaps, nodes = pt.dscalar() if even else pt.dvector(), coupling.shape[0]
    lyapunov = pt.linalg.solve_continuous_lyapunov
    steps, noise, start = matrices(pt, pt.linalg.expm, lyapunov, coupling, gaps)
    parts = [values, pt.zeros(2 * nodes), start, pt.zeros(2 * nodes), pt.zeros(nodes), steps]
    parts += [pt.eye(nodes, 2 * nodes), pt.eye(2 * nodes), errors, noise]
    kind = ConvergentFilter if convergent else StandardFilter
    varying = [] if even else ["transition", "state_cov"]
    total = kind(time_varying_names=varying, cov_jitter=0.0).build_graph(*parts)[-1].sum()
    return pytensor.function([coupling, values, errors, gaps], [total, pt.grad(total, coupling)])


def pymc_extras(case, convergent=False):
    gaps = gaps_of(case)
    if convergent and (gaps.ndim or np.isnan(case["values"]).any()):
        return None
    function = pymc_extras_function(convergent, gaps.ndim == 0)
    arguments = case["coupling"], case["values"], np.diag(case["noise"] ** 2), gaps
    return lambda: function(*arguments)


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


def likelihoods(case):
    """The results of those peers that can run a case."""
    peers = (statsmodels, dynamax, pymc_extras, pymc_extras_convergent)
    return {peer.__name__: found for peer in peers if (found := measure(peer, case))}


if __name__ == "__main__":
    remote.serve(likelihoods)
