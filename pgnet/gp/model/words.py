"""A model in plain words, for `repr`."""

from typing import TYPE_CHECKING

import numpy as np

from pgnet.arguments import is_fixed, is_prior, is_word
from pgnet.gp.model import priors
from pgnet.gp.model.findings import findings
from pgnet.gp.model.traits import TRAITS

if TYPE_CHECKING:
    from pgnet.gp.model.statement import Model


def in_words(model: "Model") -> str:
    """A heading, and one line for each part of the model."""
    data, learned = model.data, int(np.isnan(model.belief).sum())
    hubs = "each source's share of targets" if model.directed else "their share"
    longest = priors.LONGEST_DELAY * np.median(data.gaps) if model.delay else 0
    parts = {
        "edges": f"{len(model.pairs):,} candidates"
        + f"; {learned:,} under a sparse prior, with {hubs} learned" * bool(learned),
        "inputs": ", ".join(data.input_names) or "none",
        "order": str(model.order),
        **{name: _parameter(model, name) for name in model.forms},
        "shocks": f"common factors in the driving noise: {model.factors}" * model.shocks or "none",
        "delay": f"learned, up to {longest:.3g} in the table's time" * model.delay or "none",
        "begin": "at rest" if model.begin == "rest" else "anywhere, with level and spread learned",
        "offsets": "a level for each series" * model.offsets or "none",
        "shared_response": "one course for all series" * model.shared_response or "none",
        "drift": f"piecewise linear, in {model.drift} pieces" * bool(model.drift) or "none",
        "normalised": "a level for each row" * model.normalised or "no",
    }
    found = findings(model)
    parts |= {name: found.get(name, "none") for name in TRAITS}
    parts |= {name: found[name] for name in ("depth", "covariates") if name in found}
    if model.courses is not None and model.courses.any() and model.shared_response:
        parts["shared_response"] = found["shared_response"]
    parts |= dict.fromkeys(model.undecided - {"long"}, "to be chosen from the data")
    kind = "Directed" if model.directed else "Undirected"
    heading = f"{kind} network of {len(data.nodes):,} nodes, on {len(data.times):,} rows"
    return "\n".join([heading, *(f"  {name + ':':<17}{text}" for name, text in parts.items())])


def _parameter(model: "Model", name: str) -> str:
    form = model.full_forms[name]
    if is_fixed(form):
        return f"fixed at {form[0]:.3g}" if not np.ptp(form) else "fixed for each node"
    if is_prior(form):
        return "under your own prior"
    if is_word(form, "rate") or is_word(form, "proportional"):
        return "equal to the rate" if name == "decay" else "one learned ratio to the scale"
    centre, shared, own = priors.on_nodes(model.directed)[name]
    count = "one for each node" if form == "each" else "one for all nodes"
    if name == "mean":
        return f"{count}; normal around the average, by {own:g} standard deviations"
    unit = "per median gap" if name in ("rate", "decay") else "standard deviations of the node"
    factor = np.exp(np.hypot(shared, own))
    return f"{count}; log-normal around {np.exp(centre):.2g} {unit}, by a factor {factor:.2g}"
