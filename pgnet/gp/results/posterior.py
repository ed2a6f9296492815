"""The result of sampling."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.engines.choice import ENGINES
from pgnet.gp.engines.draws import Draws, Request
from pgnet.gp.engines.information import Information, Sampling
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.prior_draws import draw_prior
from pgnet.gp.results.estimate import Estimate
from pgnet.gp.results.tables import MOST_NODES_IN_FULL, describe
from pgnet.mcmc.verdict import PROBABILITY_ERROR, worst_r_hat

if TYPE_CHECKING:
    import xarray as xr

_PRIOR_DRAWS = 200
_TOO_VAGUE = 0.12  # a strength's standard error, at which a typical edge of 0.3 is hard to see
_TOO_FEW = 0.25  # the share of the expected arrows that are likelier than not
_LOOSE = 1.1  # an R-hat of the nodes' parameters that is worth a remark
_DELAYED = 0.05  # median gaps, from which a delay is reported


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior(Estimate):
    """What `GPNetwork.sample` returns. Its estimates are posterior means and standard deviations.

    Attributes:
        method: "nuts" on a given graph; over graphs, "paths", "exact" or "laplace".
        remarks: What the draws show about their own limits.
    """

    remarks: tuple[str, ...]
    _request: Request
    _statistics: Mapping[str, np.ndarray]
    _prior: Fitted | None
    _paths: Floats | None  # (2, N, P) means and deviations, where the engine sampled the paths

    @classmethod
    def _from_draws(cls, method: str, request: Request, found: Draws) -> Self:
        fields, space, prior = describe(found), found.space, None
        if space.nodes <= MOST_NODES_IN_FULL:
            theta = draw_prior(space, _PRIOR_DRAWS, np.random.default_rng(request.seed))
            prior = Fitted.at(space, theta[None]) if len(theta) else None
        return cls(
            method,
            **fields,
            remarks=_remarks(found, fields["_fitted"]),
            _request=request,
            _statistics=found.statistics,
            _prior=prior,
            _paths=found.paths,
        )

    @functools.cached_property
    def idata(self) -> "xr.DataTree":
        """The draws, for ArviZ. Predictive draws and the log-likelihood are made on first use."""
        from pgnet.gp.results.inference_data import build

        return build(self._fitted, self._prior, self._statistics, self._request.seed)

    def notes(self) -> list[str]:
        """What a reader of the edges should know, one sentence each."""
        return [*super().notes(), *self.remarks]

    def summary(self) -> str:
        """Which sampler ran, in one sentence."""
        return f"Probabilities are {ENGINES[self.method].how}."

    def _rough_paths(self) -> Floats | None:
        return super()._rough_paths() if self._paths is None else self._paths


Regulation = Posterior  # the sample of a directed network needs no class of its own


def _remarks(found: Draws, fitted: Fitted) -> tuple[str, ...]:
    model, remarks = fitted.model, []
    if not model.graph_is_given and len(model.pairs) and _too_few(found):
        remarks.append(
            "The data are too few to decide: an edge of typical strength would usually be missed, "
            "so a low probability does not rule one out."
        )
    if model.delay and np.quantile(fitted.of("delay"), 0.05) > _DELAYED * found.space.gap:
        delay = fitted.of("delay").mean()
        remarks.append(f"Arrows act with a delay of about {delay:.2g} in the table's unit of time.")
    watched = fitted.draws.keys() & {"rate", "decay", "scale", "noise"}
    if loose := [f"`{name}`" for name in sorted(watched) if worst_r_hat(fitted.of(name)) > _LOOSE]:
        measure = "gains" if model.directed else "strengths"
        remarks.append(
            f"The chains disagree on {', '.join(loose)}, so rely on {measure} more than on weights."
        )
    if found.errors is not None and (count := int((found.errors > PROBABILITY_ERROR).sum())):
        remarks.append(
            f"{count:,} of {len(found.errors):,} probabilities have a Monte Carlo error above "
            f"{PROBABILITY_ERROR}: see `probability_se`."
        )
    return tuple(remarks)


def _too_few(found: Draws) -> bool:
    """Whether the data could seldom show an edge that is there."""
    model = found.space.model
    edges = found.probability[: len(model.pairs)]
    if model.directed:  # an arrow's information says nothing of whether it is told from its reverse
        return bool(edges.sum() >= 2 and edges[edges >= 0.5].sum() < _TOO_FEW * edges.sum())
    # A hidden driver's loadings may have opposite signs in two chains, and would cancel.
    theta = found.theta[: 1 if model.hidden else None].mean(axis=(0, 1))
    information = Information(Sampling(Objective(model)), theta)
    return bool(np.median(information.of_each_edge()[: len(edges)]) < _TOO_VAGUE**-2)
