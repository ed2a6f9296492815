"""What a result computes must fit as well as its draws, and come from the fitted model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from experiments import TIMES, experiment

import pgnet
from pgnet.gp.model.states import is_stable


def test_the_summary_fits_as_well_as_the_draws():
    """The scale of x is barely determined here, so plain averages of effects are far off."""
    table = experiment(np.random.default_rng(1), [(3, 0, 0), (1, 0, 0)] * 4, TIMES)
    data = pgnet.read(table, series="run", inputs="egf", ignore=["ko", "drug"])
    result = pgnet.GPNetwork(data, directed=True).sample(100)
    fitted = result._fitted
    logliks = [fitted.likelihood.value_at(values) for values in fitted.each(20)]
    assert np.log(fitted.of("scale")).std(axis=(0, 1)).min() > 0.3
    assert result.loglik > np.median(logliks)
    assert result.residual_checks()["ok"].all()


def test_an_unstable_average_gives_way_to_a_draw(table):
    """Each of two loops is stable, with a gain of 0.9, and their average is not."""
    options = {"shocks": False, "delay": False, "drift": 0}
    result = pgnet.GPNetwork(table[["a", "b", "time"]], directed=True, **options).fit()
    draws = {name: value.repeat(2, axis=0) for name, value in result._fitted.draws.items()}
    draws["strength"] = np.array([[[3.0, 0.3]], [[0.3, 3.0]]])
    sample = replace(result, _fitted=replace(result._fitted, draws=draws))
    assert not is_stable(sample._fitted.average)
    assert sample._fitted.typical["coupling"].tolist() in [
        v["coupling"].tolist() for v in sample._fitted.each()
    ]
    assert (sample.residuals().std() > 0.3).all()
    assert sample.process.simulate([0, 1], seed=0).paths.notna().all(axis=None)


@pytest.mark.parametrize("late", [0, 20])
def test_forecasts_cover_the_next_readings(late):
    """Many short series from one start, whose arrow acts `late` Euler steps of 0.02 late."""
    rng, coupling = np.random.default_rng(0), np.array([[0, 0], [2.5, 0]])
    x = np.zeros((501, 300, 2))
    x[:, :, 0] = 3
    for step in range(1, len(x)):
        slope = x[max(step - 1 - late, 0)] @ coupling.T - 0.8 * x[step - 1]
        x[step] = x[step - 1] + 0.02 * slope + [0.14, 0.03] * rng.normal(size=(300, 2))
    readings = x[:301:50] + 0.1 * rng.normal(size=(7, 300, 2))
    table = pd.DataFrame(np.concatenate(readings[:-1]))
    table = table.assign(time=table.index // 300, run=table.index % 300)
    options = {"offsets": False, "shared_response": False}
    result = pgnet.GPNetwork(pgnet.read(table, series="run"), directed=True, **options).fit()
    for bands, truth in ((result.forecast(1), readings[-1]), (result.trajectories([3]), x[150])):
        truth = truth[bands["series"].astype(int), bands["node"].astype(int)]
        inside = (bands["lower"] < truth) & (truth < bands["upper"])
        assert inside.groupby(bands["node"]).mean().between(0.84, 0.96).all()
    assert result.process.delay == pytest.approx(late / 50, abs=0.1)
