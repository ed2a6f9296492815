"""From the records of each earlier format to those of the next.

A migration spells out its own names, and reads neither the schema nor a class: those move on.
"""

from typing import Any

import numpy as np

from pgnet.saving.schema import Record

_EITHER_WAY = "Each probability is that of an arrow in either direction."


def _from_1(result: Record) -> Record:
    """Format 1 named the classes and attributes of its day. Its early files lack some fields."""
    _rename(result)
    found = result.fields
    if "panel" in found:
        return result
    method, request = found["method"], found.get("plan")
    model = found["fitted"].fields["settings"]
    _settings_to_model(model.fields, method, request and request.fields["belief"])
    for fitted in filter(None, (found["fitted"], found.get("prior"))):
        fitted.fields["model"] = model
        draws, fixed = fitted.fields["draws"], fitted.fields["fixed"]
        if "start" in fixed:  # it was in the readings' units
            ones = np.ones((*draws["strength"].shape[:2], 1))
            draws["start_sd"] = ones * fixed.pop("start") / (fixed | draws)["scale"]
    if method == "paths" and not found["directed"]:  # its model is directed all the same
        found["remarks"] = (_EITHER_WAY, *found["remarks"])
    result.fields = {"inputs": None, "shock_edges": None, "paths": None, "request": request} | found
    return result


def _rename(value: Any) -> None:
    """Give the records in `value` their kinds of format 2, and drop their fields' underscores."""
    kinds = {"Regulation": "posterior", "RewiringPosterior": "rewiring_posterior"}
    kinds |= {"Settings": "model", "Plan": "request"}
    for record in value if isinstance(value, tuple) else [value]:
        if isinstance(record, Record):
            record.kind = kinds.get(record.kind, record.kind.lower())
            for name in list(record.fields):
                _rename(part := record.fields.pop(name))
                record.fields["shock_edges" if name == "_shocks" else name.lstrip("_")] = part


def _settings_to_model(model: dict[str, Any], method: str, belief: Any) -> None:
    """Spell out the choices that format 1 left to None, or to the engine."""
    count = len(model["pairs"])
    unstated = np.full(count, 1.0 if method == "nuts" else np.nan)
    model["edges_given"] = method == "nuts"
    model["belief"] = unstated if belief is None else belief[:count]
    for name in ("offsets", "shared_response", "shocks", "normalised"):
        model[name] = bool(model[name])
    model |= {"drift": model["drift"] or 0, "begin": model.get("begin") or "rest"}
    # No draws of a delay were kept, and no baseline: without one, a model fits its own.
    model |= {"delay": False, "baseline": None, "targets": model.get("targets", ())}
    model["data"].fields.setdefault("time_labels", ())
    one_rate = model["directed"] and model["order"] > 1 and method != "paths"
    if one_rate and model["forms"]["rate"] is None:
        model["forms"]["rate"] = "shared"


def _from_2(result: Record) -> Record:
    """Format 2 took the readings as they were, and had no terms, drivers or groups of series."""
    if "panel" in result.fields:
        result.fields["panel"].fields["notes"] = ()
        return result
    model = result.fields["fitted"].fields["model"].fields
    no_cells, no_steps = np.zeros((0, 2), np.int64), np.zeros((0, 2))
    readings = {"warps": (), "outliers": no_cells, "stride": 1, "fills": None}
    model |= {
        "readings": Record("readings", readings),
        "terms": Record("terms", {"periods": np.zeros(0), "steps": no_steps, "coefficients": None}),
        "spread": None,
        "courses": None,
        "hidden": 0,
        "driver_start": None,
        "leaks": None,
        "widening": 1.0,
    }
    model["data"].fields |= {"covariates": None, "covariate_names": (), "kinds": (), "depth": None}
    model["data"].fields["notes"] = ()
    if model["baseline"] is not None:
        model["baseline"].fields["courses"] = None
    return result


MIGRATIONS = {1: _from_1, 2: _from_2}  # by the format that each one reads
