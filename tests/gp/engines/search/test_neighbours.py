import numpy as np
import pytest

import pgnet
from pgnet.gp.engines.search.fitter import Fitter
from pgnet.gp.engines.search.neighbours import Neighbourhood, toggled
from pgnet.gp.engines.search.scores import Counts, Penalty
from pgnet.gp.model.objective import Objective


def test_the_screen_foretells_exact_fits(chain):
    weak = np.array([[0, 0, 0.05, 0], [0, 0, 0, 0], [0.05, 0, 0, 0.08], [0, 0, 0.08, 0]])
    table = pgnet.Process(chain + weak, rate=2, decay=1, noise=0.3).simulate(
        np.arange(9000) / 2, seed=0
    )
    fitter = Fitter(Objective(pgnet.GPNetwork(table.readings)._model, False), False)
    graph = np.array([1, 0, 0, 1, 0, 1], bool)
    fit = fitter.fit(graph, fitter.origins()[0], None)[0]
    penalty = Penalty("bic", np.full(6, np.nan), Counts(9000, 36000, 17))
    neighbourhood = Neighbourhood(fitter, fit, penalty, np.zeros(6, bool))
    for edge in (1, 2, 4, 5):
        exact = fitter.fit(toggled(graph, edge), fit, None)[0].loglik - fit.loglik
        assert neighbourhood.changes[edge] == pytest.approx(exact, rel=0.2, abs=0.1)
    assert neighbourhood.changes[1] > 3 > -3 > neighbourhood.changes[5]
