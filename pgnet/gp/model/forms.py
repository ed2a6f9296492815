"""The ways to specify a parameter: fixed, estimated in some form, or with the user's prior."""

from typing import Any

import numpy as np

from pgnet.arguments import Form, is_prior, is_word
from pgnet.errors import InputError

_WORDS = {
    "rate": ("shared", "each"),
    "decay": ("shared", "each", "rate"),
    "mean": ("shared", "each"),
    "scale": ("shared", "each"),
    "noise": ("shared", "each", "proportional"),
}


def check_form(name: str, given: Any, nodes: int) -> Form:
    """What the user gave for a parameter, with numbers as an array (P,)."""
    if given is None or any(is_word(given, word) for word in _WORDS[name]):
        return given
    if is_prior(given):
        if given.type.shape not in ((), (nodes,)):
            raise InputError(f"The prior for `{name}` must be a scalar or have shape ({nodes},).")
        return given
    try:
        values = np.broadcast_to(np.asarray(given, dtype=float), nodes).copy()
    except (TypeError, ValueError):
        words = ", ".join(map(repr, _WORDS[name]))
        raise InputError(
            f"`{name}` must be a number, {nodes} numbers, {words}, a PyMC `.dist()` or None, "
            f"not {given!r}."
        ) from None
    if not np.isfinite(values).all():
        raise InputError(f"`{name}` must be finite.")
    if name == "noise" and (values < 0).any():
        raise InputError("`noise` must not be negative.")
    if name in ("rate", "decay", "scale") and (values <= 0).any():
        raise InputError(f"`{name}` must be positive.")
    return values


def fixed_value(name: str, values: Any) -> Any:
    """A fixed parameter as the filters take it. Equal rates as one keep the modal filter open."""
    return values[:1] if name == "rate" and (values == values[0]).all() else values
