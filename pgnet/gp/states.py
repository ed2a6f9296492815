"""The full state (x, u, u', ...) of a system whose parameters are given by name, in SciPy."""

from collections.abc import Mapping

import numpy as np
from scipy import linalg

from pgnet.errors import InputError
from pgnet.gp.kalman.layout import Layout
from pgnet.gp.kalman.likelihood import evaluate
from pgnet.gp.kalman.problem import COLOUR
from pgnet.gp.likelihood import for_all_series
from pgnet.gp.spectra import driving_density
from pgnet.jit import Floats

# The filter draws each row given those before, which needs some error where times are very close.
_JITTER = 1e-6


def state_space(values: Mapping[str, Floats], order: int) -> tuple[Floats, Floats]:
    """The drift (size, size), and the stationary covariance of the state with x (size, P)."""
    count = len(values["decay"])
    rate, size = values["rate"] * np.ones(count), order * count
    drift, driving = np.eye(size, k=count) - np.diag(np.tile(rate, order)), np.zeros((size, size))
    drift[:count, :count] = values["coupling"] - np.diag(values["decay"])
    root = np.sqrt(driving_density(rate, order))
    driving[-count:, -count:] = np.outer(root, root) * values.get("shocks", np.eye(count))
    return drift, linalg.solve_continuous_lyapunov(drift, -driving)[:, :count]


def draw_paths(
    values: Mapping[str, Floats], order: int, layout: Layout, rng: np.random.Generator
) -> Floats:
    """(rows, P) readings without noise, on a layout of complete rows at distinct times."""
    jitter = _JITTER * values["scale"] * np.sqrt(state_space(values, order)[1].diagonal())
    clean = {name: value for name, value in values.items() if name != "row_noise"}
    white = rng.standard_normal((len(layout.rows), len(jitter)))
    given, paths = for_all_series(clean | {"noise": jitter}), np.empty_like(white)
    if not np.isfinite(evaluate(layout, white, given, order, True, COLOUR, paths)[0]):
        raise InputError("The system is too close to unstable, or the times to each other.")
    return paths
