"""The result of sampling."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pgnet.gp.results.estimate import Estimate

if TYPE_CHECKING:
    import xarray as xr

    from pgnet.gp.engines.choice import Plan
    from pgnet.gp.model.fitted import Fitted

_METHODS = {
    "nuts": "The edges were given, and their weights are from NUTS on the exact likelihood.",
    "exact": "Probabilities are from sampling graphs on the exact likelihood.",
    "laplace": "Probabilities are from sampling graphs on a Laplace approximation.",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior(Estimate):
    """What `GPNetwork.sample` returns. Its estimates are posterior means and standard deviations.

    Attributes:
        method: "nuts" on a given graph; over graphs, "exact" or "laplace".
        remarks: What the draws show about their own limits.
    """

    remarks: tuple[str, ...]
    _plan: "Plan"
    _statistics: Mapping[str, np.ndarray]
    _prior: "Fitted | None"

    @functools.cached_property
    def idata(self) -> "xr.DataTree":
        """The draws, for ArviZ. Predictive draws and the log-likelihood are made on first use."""
        from pgnet.gp.results.inference_data import build

        return build(self._fitted, self._prior, self._statistics, self._plan.seed)

    def notes(self) -> list[str]:
        """What a reader of the edges should know, one sentence each."""
        return [*super().notes(), *self.remarks]

    def summary(self) -> str:
        """Which sampler ran, in one sentence."""
        return _METHODS[self.method]
