"""What pgnet raises and warns."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause, in one sentence."""


class FitWarning(UserWarning):
    """A fit has not converged, or had to leave a node out."""


class ReadWarning(UserWarning):
    """Readings were left out as missing, though nothing said that they are."""


def check_choice(what: str, given: object, *choices: object) -> None:
    """Raise an `InputError` unless `given` is one of the `choices`. `what` begins its message."""
    if given not in choices:
        *others, last = map(repr, choices)
        raise InputError(f"{what} must be {', '.join(others)} or {last}, not {given!r}.")
