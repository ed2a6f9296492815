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
def test_bands_hold_the_truth_with_and_without_a_delay(late):
    """Short series of a loop from one start, whose arrows act `late` Euler steps of 0.02 late."""
    rng, coupling = np.random.default_rng(0), np.roll(np.diag([0.9, 0.9, -0.9]), 1, axis=0)
    x = np.tile([6.0, 0, -6], (401, 150, 1))
    for step in range(1, len(x)):
        slope = x[max(step - 1 - late, 0)] @ coupling.T - x[step - 1]
        x[step] = x[step - 1] + 0.02 * slope + 0.1 * rng.normal(size=(150, 3))
    readings = x[::50] + 0.2 * rng.normal(size=(9, 150, 3))
    table = pd.DataFrame(np.concatenate(readings[:4]))
    table = table.assign(time=table.index // 150, run=table.index % 150)
    options = {"offsets": False, "shared_response": False}
    model = pgnet.GPNetwork(pgnet.read(table, series="run"), 1, True, **options)
    result = model.sample(50, method="exact", forbidden=[(1, 0), (2, 1), (0, 2)])
    for bands, truth in ((result.forecast(1), readings[4]), (result.trajectories([2.5]), x[125])):
        truth = truth[bands["series"].astype(int), bands["node"].astype(int)]
        assert 0.85 < ((bands["lower"] < truth) & (truth < bands["upper"])).mean() < 0.95
    assert result.idata.posterior["delay"].mean() == pytest.approx(late / 50, abs=0.15)
