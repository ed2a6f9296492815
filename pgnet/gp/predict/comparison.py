"""Compare models by how well they foretell rows that they have not seen (leave-future-out).

Following Bürkner, Gabry and Vehtari (2020), draws from a fit to the past are reweighted as rows
come in, and the model is fitted again whenever those weights become unreliable.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import special

from pgnet.arrays import Floats, Ints
from pgnet.errors import InputError
from pgnet.gp.engines.choice import ENGINES
from pgnet.gp.model.fitted import Fitted
from pgnet.parallel import Workers, open_workers

_PARETO_K = 0.7
_DRAWS = 250


def compare(
    results: Mapping[str, Any], future: float = 0.3, progress: bool | None = None
) -> pd.DataFrame:
    """Rank samples of different models on one table, best first.

    Each row in the last share `future` of each series is foretold from all that came before it.
    `elpd` sums those log densities, and `difference` is from the best model's.
    """
    if not results or not all(hasattr(result, "_request") for result in results.values()):
        raise InputError("`compare` takes a dict of names and results of `sample()`.")
    if not 0 < future <= 0.8:
        raise InputError(f"`future` must be above 0 and at most 0.8, not {future}.")
    (first, data), *others = ((n, r._fitted.likelihood.data) for n, r in results.items())
    extras = results[first]._fitted.fixed.keys() & {"offset", "row_noise"}
    for name, other in others:
        same = np.array_equal(other.values, data.values, equal_nan=True)
        if not same or results[name]._fitted.fixed.keys() & {"offset", "row_noise"} != extras:
            raise InputError(
                f"{first!r} and {name!r} saw different readings: give both the same table, and the "
                "same `offsets`, `shared_response`, `drift`, `normalised`, `cycles` and `without`."
            )
    rows = np.flatnonzero(data.seen.any(axis=1))
    place = pd.Series(rows).groupby(data.series[rows]).rank(pct=True).to_numpy()
    ahead = rows[np.argsort(place, kind="stable")][(place <= 1 - future).sum() :]
    with open_workers(-1, None, None, progress, True) as workers:
        found = {name: _foretold(result, ahead, workers) for name, result in results.items()}

    terms = pd.DataFrame({name: terms for name, (terms, _) in found.items()})
    behind, root = terms.sub(terms[terms.sum().idxmax()], axis=0), np.sqrt(len(ahead))
    table = pd.DataFrame({
        "elpd": terms.sum(),
        "se": root * terms.std(),
        "difference": behind.sum(),
        "difference_se": root * behind.std(),
        "fits": {name: fits for name, (_, fits) in found.items()},
        "left_out": f"the future: each of the last {len(ahead)} rows, and all after it",
    })  # fmt: skip
    return table.sort_values("elpd", ascending=False)


def _foretold(result: Any, ahead: Ints, workers: Workers) -> tuple[Floats, int]:
    """The log predictive density of each of the rows `ahead`, and how many fits that took."""
    model, request = result.model, result._request._replace(draws=_DRAWS)
    if model.lost_priors:
        raise InputError("A saved result does not hold your own priors: sample that model again.")
    found, fits = list[float](), 0
    while len(found) < len(ahead):
        rest, values = ahead[len(found) :], model.adjusted.values.copy()
        values[rest] = np.nan
        earlier = replace(model, other_readings=values)
        past = ENGINES[result.method].sample(earlier, request, workers)
        fitted = replace(Fitted.at(past.space, past.theta), model=model)
        terms, fits = fitted.row_terms()[:, rest], fits + 1
        weights = np.full(len(terms), -np.log(len(terms)))
        for term, ratios in zip(terms.T, terms.cumsum(axis=1).T, strict=True):
            found.append(special.logsumexp(weights + term))
            try:
                weights, k = array_stats.psislw(-ratios)
            except ValueError:  # many draws share the largest weight, so there is no tail
                weights, k = special.log_softmax(ratios), 0.0
            if not k <= _PARETO_K:
                break
    return np.array(found), fits
