"""What pgnet raises and warns."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause, in one sentence."""


class FitWarning(UserWarning):
    """A fit has not converged, or had to leave a node out."""
