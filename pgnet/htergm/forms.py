"""The ways to specify a parameter of the htERGM."""

from typing import Any

import numpy as np

from pgnet.arguments import Form, is_prior, is_word
from pgnet.errors import InputError

_WORDS = dict.fromkeys(("strength", "bias"), ("shared", "each", "varying"))
_LARGEST = {"strength": 10.0, "bias": 10.0}  # odds of 5e8; the others' limit is 100


def usual_density(nodes: int) -> float:
    """The density at which a node has about two edges, if stability is high."""
    return float(np.log(max(nodes - 3, 3) / 2) / 2)


def check_form(name: str, given: Any, nodes: int, epochs: int) -> Form:
    """What the user gave, with numbers as an array.

    That is (1 or T, P, P) for `strength`, (T, P) for `bias`, and () for the others.
    """
    words = _WORDS.get(name, ("shared",))
    if given is None or is_prior(given) or any(is_word(given, word) for word in words):
        return given
    shape = {"strength": (nodes, nodes), "bias": (nodes,)}.get(name, ())
    try:
        values = np.array(given, dtype=float)
        if values.shape not in ((), shape, (epochs, *shape) if shape else ()):
            raise ValueError
    except (TypeError, ValueError):
        arrays = f"an array of shape {shape} or {(epochs, *shape)}, " if shape else ""
        raise InputError(
            f"`{name}` must be a number, {arrays}{', '.join(map(repr, words))}, a PyMC `.dist()` "
            "or None."
        ) from None
    if not (abs(values) <= (largest := _LARGEST.get(name, 100.0))).all():
        raise InputError(f"`{name}` must be finite, and between -{largest:g} and {largest:g}.")
    if name == "strength":
        values = np.broadcast_to(values, (epochs if values.ndim == 3 else 1, *shape))
        if not np.allclose(values, values.mT):
            raise InputError("`strength` must be symmetric, as edges have no direction.")
    return np.broadcast_to(values, (epochs, nodes)) if name == "bias" else values
