"""The system's response at each frequency."""

from collections.abc import Mapping

import numpy as np

from pgnet.gp.engines.kernel.traces import Complexes
from pgnet.gp.kalman.problem import noise_density
from pgnet.jit import Floats


def driving_density(rate: Floats, order: int) -> Floats:
    """q (P,), the density of the white noise."""
    return noise_density.py_func(rate, order)  # type: ignore[attr-defined]


def driving_gain(rate: Floats, order: int, omega: Floats) -> Complexes:
    """sqrt(q) / (rate + i omega)^(order - 1), from unit white noise to u: (..., P)."""
    return np.sqrt(driving_density(rate, order)) / (rate + 1j * omega[..., None]) ** (order - 1)


def spectra(
    values: Mapping[str, Floats], omega: Floats, gain: Complexes
) -> tuple[Complexes, Complexes]:
    """H = (i omega + K)^-1, and x's spectrum H gain shocks gain* H*: each (..., P, P)."""
    eye = np.eye(len(values["decay"]))
    stiffness = eye * values["decay"] - values["coupling"]
    response: Complexes = np.linalg.inv(
        (stiffness + 1j * omega[..., None, None] * eye).astype(complex)
    )
    driven = response * gain[..., None, :]
    mixed = driven @ values["shocks"] if "shocks" in values else driven
    return response, mixed @ driven.conj().mT
