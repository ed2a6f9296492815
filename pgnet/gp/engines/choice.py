"""The samplers, what each can compute, and which one runs. The clock plays no part in it."""

import importlib
from collections.abc import Callable
from typing import NamedTuple

from pgnet.arguments import is_fixed, is_prior, is_word
from pgnet.errors import InputError, check_choice
from pgnet.gp.engines.draws import Draws, Request
from pgnet.gp.engines.paths.grid import sweep_work
from pgnet.gp.model.statement import Model
from pgnet.parallel import Workers

MOST_LINKS = 5000  # a Hessian takes one gradient for each, and the square of them in memory
MOST_SCREENED_NODES = 200  # a gradient takes their cube in time
_MOST_SWEEP_WORK = 3e6  # microseconds
_FEW_NODES, _FEW_ROWS, _SHORT_ROWS = 15, 300, 100
# The most milliseconds of a gradient for the exact chains. Short tables may take more, and have
# more nodes, as an approximation is at its worst there.
_EXACT_WORK, _SHORT_EXACT_WORK = 1.5, 6.0


class Engine(NamedTuple):
    """A sampler. Its module has a function `sample(model, request, workers) -> Draws`."""

    module: str  # imported on first use, because importing it may compile kernels
    how: str  # ends the sentence "Probabilities are ..."
    refusal: Callable[[Model], str | None]  # why it cannot compute a model, or None
    affordable: Callable[[Model], bool] = lambda _: True  # whether it may run unasked

    def sample(self, model: Model, request: Request, workers: Workers) -> Draws:
        """Draw from the posterior of a model whose choices are made."""
        module = importlib.import_module(f"{__package__}.{self.module}")
        return module.sample(model, request, workers)


def too_many_links(model: Model) -> str | None:
    """Why the curvature in all of a model's links would be too large, if it would."""
    if (count := len(model.link_beliefs)) <= MOST_LINKS:
        return None
    return (
        f"A fit takes at most {MOST_LINKS:,} candidate edges, and this has {count:,}: choose fewer "
        "`nodes`, or give `edges`."
    )


def _nuts_refusal(model: Model) -> str | None:
    if not model.graph_is_given:
        return "NUTS needs the `edges`, and the targets of all inputs."
    if not len(model.link_beliefs) and all(map(is_fixed, model.forms.values())):
        return "There is nothing to sample: no edges, and every parameter is fixed."
    return too_many_links(model)


def _suits_paths(model: Model) -> bool:
    plain = all(form is None or is_word(form, "each") for form in model.forms.values())
    repeats_scale = model.order == 1 and model.forms["rate"] is not None
    return model.directed and model.order <= 2 and plain and not repeats_scale


def _paths_refusal(model: Model) -> str | None:
    data = model.data
    if not _suits_paths(model):
        return (
            "The method 'paths' takes directed networks of order 1 or 2, and estimates `rate`, "
            "`decay`, `mean`, `scale` and `noise` for each node."
        )
    if sweep_work(model, 2) > _MOST_SWEEP_WORK:
        return (
            f"{len(data.nodes):,} nodes and {len(data.times):,} rows are too many for a directed "
            "network: name the `regulators`, or choose fewer nodes."
        )
    return None


def _exact_refusal(model: Model) -> str | None:
    if any(map(is_prior, model.forms.values())):
        return (
            "Sampling graphs takes the default priors or fixed values: for priors of your own, "
            "give `edges`, or use `to_pymc()`."
        )
    return _nuts_refusal(model) if model.graph_is_given else too_many_links(model)


def _laplace_refusal(model: Model) -> str | None:
    if model.graph_is_given or not len(model.link_beliefs):
        return "On given `edges`, `fit()` is the Laplace approximation."
    if model.directed or model.shocks or any(map(is_prior, model.forms.values())):
        return _exact_refusal(model)
    if (nodes := len(model.data.nodes)) > MOST_SCREENED_NODES and too_many_links(model):
        return (
            f"An undirected sample takes at most {MOST_SCREENED_NODES} nodes, and this has "
            f"{nodes:,}: choose fewer `nodes`, or ask for a `directed` network with `regulators`."
        )
    return None


def _exact_is_cheap(model: Model) -> bool:
    few, rows = len(model.data.nodes) <= _FEW_NODES, model.adjusted.seen.any(axis=1).sum()
    if few and rows <= _FEW_ROWS:
        return True
    work = model.work
    return work <= _SHORT_EXACT_WORK if rows <= _SHORT_ROWS else few and work <= _EXACT_WORK


# In order of preference. The first three sample the model itself, and the cheapest stands first.
ENGINES = {
    "nuts": Engine("nuts", "1 for the given edges, whose weights are from NUTS", _nuts_refusal),
    "paths": Engine("paths.run", "from sampling graphs and hidden paths on a grid", _paths_refusal),
    "exact": Engine(
        "exact", "from sampling graphs on the exact likelihood", _exact_refusal, _exact_is_cheap
    ),
    "laplace": Engine(
        "laplace", "from sampling graphs on a Laplace approximation", _laplace_refusal
    ),
}


def able(model: Model, method: str) -> list[str]:
    """The engines that `method` allows and that can compute the model; an error if none can."""
    check_choice("The method", method, "auto", *ENGINES)
    asked = list(ENGINES) if method == "auto" else [method]
    if found := [name for name in asked if ENGINES[name].refusal(model) is None]:
        return found
    usual = "nuts" if model.graph_is_given else "paths" if _suits_paths(model) else "laplace"
    raise InputError(ENGINES[usual if method == "auto" else method].refusal(model))


def pick(model: Model, method: str) -> str:
    """The engine for a model whose choices are made: the first that is able and affordable."""
    *preferred, last = able(model, method)
    return next((name for name in preferred if ENGINES[name].affordable(model)), last)
