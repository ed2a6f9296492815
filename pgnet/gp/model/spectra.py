"""The system's response at each frequency."""

from collections.abc import Mapping

import numpy as np

from pgnet.arrays import Complexes, Floats
from pgnet.gp.kalman.problem import noise_density


def driving_density(rate: Floats, order: int) -> Floats:
    """(P,) q, the spectral density of the white noise that drives each node."""
    return noise_density.py_func(rate, order)  # type: ignore[attr-defined]


def driving_gain(rate: Floats, order: int, omega: Floats) -> Complexes:
    """(..., P) the transfer from white noise to u: sqrt(q) / (rate + i omega)^(order-1)."""
    return np.sqrt(driving_density(rate, order)) / (rate + 1j * omega[..., None]) ** (order - 1)


def mass_matrix(values: Mapping[str, Floats]) -> Floats:
    """(P, P) M = I + delay C, the factor on dx/dt when sources act through x - delay dx/dt."""
    return np.eye(len(values["decay"])) + values.get("delay", 0.0) * values["coupling"]


def spectra(
    values: Mapping[str, Floats], omega: Floats, gain: Complexes
) -> tuple[Complexes, Complexes]:
    """The frequency response H = (i omega M + K)^-1, and the spectral density of x: (..., P, P).

    The density is H G shocks G* H*, where G is diagonal and holds `gain`, from `driving_gain`.
    """
    stiffness = np.diag(values["decay"]) - values["coupling"]
    inertia = 1j * omega[..., None, None] * mass_matrix(values)
    response: Complexes = np.linalg.inv((stiffness + inertia).astype(complex))
    driven = response * gain[..., None, :]
    mixed = driven @ values["shocks"] if "shocks" in values else driven
    return response, mixed @ driven.conj().mT
