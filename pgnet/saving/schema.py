"""What a saved file holds. A change to a name in the file is a new format: see docs/format.md."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pgnet.arguments import is_prior

FORMAT = 3


@dataclass(eq=False)
class Record:
    """An object as a file holds it, under the file's names for its kind and its fields."""

    kind: str
    fields: dict[str, Any]


class Kind(NamedTuple):
    """How the objects of one class are stored."""

    class_name: str
    stored: str  # each field as `name_in_file=attribute`, or as one word where the two are equal
    left_out: str = ""  # attributes that are never stored, and load as their defaults
    prepare: Callable[[Any], Any] = lambda value: value  # gives the object whose fields are stored

    @property
    def attributes(self) -> dict[str, str]:
        """The attribute behind each name in the file."""
        return {word.split("=")[0]: word.split("=")[-1] for word in self.stored.split()}


def _storable(model: Any) -> Any:
    """A model with its fitted baseline, and without PyMC priors, which only a pickle could hold."""
    lost = model.lost_priors or any(map(is_prior, model.forms.values()))
    return replace(model.without_priors(), lost_priors=lost, saved_baseline=model.baseline)


_ESTIMATE = (
    "method loglik problem directed parameters shocks set_aside unmatched "
    "fitted=_fitted pairs=_pairs inputs=_inputs shock_edges=_shock_edges "
)
SCHEMA = {
    # One fixed network
    "estimate": Kind("Estimate", _ESTIMATE),
    "search": Kind("Search", _ESTIMATE + "ranking strategy score"),
    "posterior": Kind(
        "Posterior",
        _ESTIMATE + "remarks request=_request statistics=_statistics prior=_prior paths=_paths",
    ),
    "request": Kind("Request", "draws chains seed"),
    "fitted": Kind("Fitted", "model draws fixed"),
    "model": Kind(
        "Model",
        "data order directed pairs belief forms targets offsets shared_response drift shocks "
        "edges_given normalised delay begin long lost_priors baseline=saved_baseline "
        "courses readings terms spread hidden driver_start leaks widening",
        left_out="undecided other_readings",
        prepare=_storable,
    ),
    "baseline": Kind("Baseline", "levels knots stretch weight courses"),
    "readings": Kind("Readings", "warps outliers stride fills"),
    "warp": Kind("Warp", "name origin unit knots"),
    "spread": Kind("Spread", "rows series"),
    "terms": Kind("Terms", "periods steps coefficients"),
    "target": Kind("Target", "input node kind"),
    "data": Kind(
        "Data",
        "times values nodes series series_names inputs input_names rows time_unit origin "
        "time_labels covariates covariate_names kinds depth notes",
    ),
    # A network that rewires
    "relaxation": Kind(
        "Relaxation",
        "panel=_panel problem formulation sparsity fusion norm cutoff criterion scores gap "
        "objectives=_objectives solution=_solution strength=_strength",
    ),
    "rewiring_posterior": Kind(
        "RewiringPosterior",
        "panel=_panel problem method sweeps error remarks "
        "means=_means draws=_draws tracked=_tracked",
    ),
    "panel": Kind("Panel", "nodes readings epochs thresholds overcount notes"),
    "entries": Kind("Entries", "keys values epochs size"),
}
