"""The full state (x, u, u', ...) of a system whose parameters are given by name, in SciPy."""

from collections.abc import Mapping

import numpy as np
from scipy import linalg

from pgnet.arrays import Flags, Floats
from pgnet.errors import InputError
from pgnet.gp.kalman.drivers import lone_variance
from pgnet.gp.kalman.layout import Layout
from pgnet.gp.kalman.likelihood import evaluate
from pgnet.gp.kalman.problem import COLOUR
from pgnet.gp.model.likelihood import for_all_series
from pgnet.gp.model.spectra import driving_density, mass_matrix

# The filter draws each row given those before, which needs some error where times are very close.
_JITTER = 1e-6


def is_stable(values: Mapping[str, Floats], gain: Floats | None = None) -> bool:
    """Whether M is invertible, and every eigenvalue of M^-1 K has a positive real part.

    `gain` (P,) is the share of each node's effects that inhibitors leave.
    """
    coupling = values["coupling"] * (1.0 if gain is None else gain)
    mass = mass_matrix({**values, "coupling": coupling})
    if np.linalg.matrix_rank(mass) < len(mass):
        return False
    rates = np.linalg.eigvals(np.linalg.solve(mass, np.diag(values["decay"]) - coupling))
    return bool(rates.real.min() > 0)


def state_space(values: Mapping[str, Floats], order: int) -> tuple[Floats, Floats]:
    """The full state's drift matrix and stationary covariance, each (order P, order P)."""
    count = len(values["decay"])
    rate, size = values["rate"] * np.ones(count), order * count
    drift, driving = np.eye(size, k=count) - np.diag(np.tile(rate, order)), np.zeros((size, size))
    drift[:count, :count] = values["coupling"] - np.diag(values["decay"])
    root = np.sqrt(driving_density(rate, order))
    driving[-count:, -count:] = np.outer(root, root) * values.get("shocks", np.eye(count))
    solved = linalg.block_diag(np.linalg.inv(mass_matrix(values)), np.eye(size - count))
    drift, driving = solved @ drift, solved @ driving @ solved.T
    return drift, linalg.solve_continuous_lyapunov(drift, -driving)


def lone_nodes(decay: Floats, rate: Floats, order: int) -> dict[str, Floats]:
    """The parameters of nodes without edges, scaled to unit variance as hidden drivers are."""
    variance = lone_variance.py_func(decay, rate, order)[0]  # type: ignore[attr-defined]
    coupling = np.zeros((len(decay), len(decay)))
    return {"coupling": coupling, "decay": decay, "rate": rate, "scale": variance**-0.5}


def steps(
    values: Mapping[str, Floats], order: int, gaps: Floats, gain: Floats, out: Flags
) -> Floats:
    """(gaps, 2, size, size) the full state's transition matrix and process noise over each gap.

    Inhibitors leave the share `gain` (P,) of each node's effects, and the nodes `out` (P,) are
    knocked out. An infinite gap stands for the start of a series.
    """
    count, free = len(gain), ~out
    cut = values["coupling"] * gain * np.outer(free, free)
    drift, stationary = state_space({**values, "coupling": cut}, order)
    moving = np.append(free, np.ones(len(drift) - count, bool))
    moving = moving[:, None] & moving
    stationary, opens = stationary * moving, np.isinf(gaps)
    moves = linalg.expm(np.where(opens, 0.0, gaps)[:, None, None] * drift) * moving
    moves[opens] = 0.0
    added = stationary - moves @ stationary @ moves.mT
    if "start_cov" in values:
        added[opens] = linalg.block_diag(values["start_cov"], stationary[count:, count:])
    return np.stack([moves, added], axis=1)


def draw_paths(values: Mapping[str, Floats], order: int, layout: Layout, white: Floats) -> Floats:
    """(rows, P) readings without noise, on a layout of complete rows at distinct times.

    They include any hidden drivers, and are made from the standard normal draws `white`, so zeros
    give the mean.
    """
    variances = state_space(values, order)[1].diagonal()[: white.shape[1]]
    jitter = _JITTER * values["scale"] * np.sqrt(variances)
    if "drivers" in values:
        jitter += _JITTER * np.linalg.norm(values["drivers"], axis=1)
    clean = {name: value for name, value in values.items() if name != "row_noise"}
    given, paths = for_all_series(clean | {"noise": jitter}), np.empty_like(white)
    if not np.isfinite(evaluate(layout, white, given, order, True, COLOUR, paths)[0]):
        raise InputError("The system is too close to unstable, or the times to each other.")
    return paths
