"""What both models ask of their arguments."""

import secrets
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from pgnet.errors import InputError

# A parameter: a fixed array, a word for the form of its estimate, None, or a PyMC distribution.
type Form = Any
type Forms = Mapping[str, Form]  # by the parameter's name


def is_fixed(form: Form) -> bool:
    """Whether the parameter's value is given."""
    return isinstance(form, np.ndarray)


def is_prior(form: Form) -> bool:
    """Whether the form is a PyMC distribution. Asking does not import PyMC."""
    return hasattr(form, "owner")


def is_word(form: Form, word: str) -> bool:
    """Whether the form is the text `word`. An array or a distribution never is."""
    return isinstance(form, str) and form == word


def register(model: Any, name: str, prior: Any, dims: str | None = None) -> Any:
    """Put a fresh copy of a `.dist()` into a model, so that one prior can serve several."""
    from pymc.distributions.shape_utils import change_dist_size

    return model.register_rv(change_dist_size(prior, (), expand=True), name, dims=dims)


def check_counts(workers: Any, **counts: tuple[Any, int]) -> None:
    """Raise unless joblib takes `workers`, and each (value, least) is a whole number >= least."""
    for name, (value, least) in counts.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"`{name}` must be a whole number from {least} up, not {value!r}.")
    if not isinstance(workers, Integral) or workers == 0:
        raise InputError(f"`workers` must be 1 or more, or -1 for all, not {workers!r}.")


def check_sampling(draws: Any, chains: Any, seed: Any, workers: Any) -> int:
    """Check the arguments of a sampler, and return the seed, or a fresh one for None."""
    seed = secrets.randbits(32) if seed is None else seed
    check_counts(workers, draws=(draws, 10), chains=(chains, 2), seed=(seed, 0))
    return int(seed)
