"""Compare models by how well they foretell rows that they have not seen (leave-future-out).

Following Bürkner, Gabry and Vehtari (2020), draws from a fit to the past are reweighted as rows
come in, and the model is fitted again whenever those weights become unreliable.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import special

from pgnet.errors import InputError
from pgnet.gp.engines.mode import working
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.results.inference_data import row_terms
from pgnet.gp.results.posterior import Posterior
from pgnet.jit import Floats, Ints
from pgnet.progress import Progress

_PARETO_K = 0.7
_DRAWS = 250


def compare(
    results: Mapping[str, Posterior], future: float = 0.3, progress: bool | None = None
) -> pd.DataFrame:
    """Rank samples of different models on one table, best first.

    Each row in the last share `future` of each series is foretold from all that came before it.
    `elpd` sums those log densities, and `difference` is from the best model's.
    """
    if not results or not all(isinstance(result, Posterior) for result in results.values()):
        raise InputError("`compare` takes a dict of names and results of `sample()`.")
    if any(result.method == "paths" for result in results.values()):
        raise InputError("`compare` needs directed networks from `sample(method='exact')`.")
    if not 0 < future <= 0.8:
        raise InputError(f"`future` must be above 0 and at most 0.8, not {future}.")
    (first, data), *others = ((n, r._fitted.likelihood.data) for n, r in results.items())
    extras = results[first]._fitted.fixed.keys() & {"offset", "row_noise"}
    for name, other in others:
        same = np.array_equal(other.values, data.values, equal_nan=True)
        if not same or results[name]._fitted.fixed.keys() & {"offset", "row_noise"} != extras:
            raise InputError(
                f"{first!r} and {name!r} saw different readings: give both the same table, and the "
                "same `offsets`, `shared_response`, `drift` and `normalised`."
            )
    rows = np.flatnonzero(data.seen.any(axis=1))
    place = pd.Series(rows).groupby(data.series[rows]).rank(pct=True).to_numpy()
    ahead = rows[np.argsort(place, kind="stable")][(place <= 1 - future).sum() :]
    with working(progress) as bar:
        found = {name: _foretold(result, ahead, bar) for name, result in results.items()}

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


def _foretold(result: Posterior, ahead: Ints, progress: Progress) -> tuple[Floats, int]:
    """The log predictive density of each of those rows, and the number of fits that it took."""
    from pgnet.gp.engines.sampling import draw  # importing it compiles the filters

    settings, plan = result._fitted.settings, result._plan._replace(draws=_DRAWS)
    if settings.lost_priors:
        raise InputError("A saved result does not hold your own priors: sample that model again.")
    objective, found, fits = settings.objective(prior=True), list[float](), 0
    data = objective.likelihood.data
    while len(found) < len(ahead):
        values, rest = data.values.copy(), ahead[len(found) :]
        values[rest] = np.nan
        past = objective.likelihood.of(replace(data, values=values))
        theta = draw(objective.on(past, objective.weight), plan, progress).theta
        terms, fits = row_terms(Fitted.at(settings, objective.space, theta))[:, rest], fits + 1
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
