"""A quick greedy search for a graph near the posterior's peak, under the model's own priors."""

import numpy as np

from pgnet.gp.engines.search.fitter import Fit, Fitter
from pgnet.gp.engines.search.greedy import climb_roughly
from pgnet.gp.engines.search.scores import Counts, Penalty
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.statement import Model

# BIC takes the prior on an edge to hold the information of one row. It holds that of about so many.
_ROWS_TO_A_PRIOR = 16
_LEAST_RATIO = 10  # of rows to that; in a short table, free edges would only fit the noise


def search_of(model: Model) -> tuple[Fitter, Penalty]:
    """The fitter, and a charge for edges that is close to that of the model's own prior.

    BIC's own charge is twice that in a usual table, which would make a driver of many a network.
    """
    rows = model.weight * model.likelihood.data.seen.any(axis=1).sum()
    counts = Counts(max(int(rows / _ROWS_TO_A_PRIOR), _LEAST_RATIO), readings=1.0, others=0)
    return Fitter(Objective(model), False), Penalty("ebic", model.link_beliefs, counts)


def from_no_edges(fitter: Fitter, penalty: Penalty, peaks: int = 2) -> list[Fit]:
    """The ends of climbs from the required edges alone, at so many of the space's starts."""
    # Without the inputs' effects at first, the levels may settle on the response.
    graph = penalty.required | (np.arange(fitter.edges) >= len(fitter.space.model.pairs))
    return [climb_roughly(fitter, penalty, graph, start) for start in fitter.origins()[:peaks]]
