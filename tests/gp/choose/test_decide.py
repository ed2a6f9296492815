import numpy as np
import pandas as pd
import pytest

import pgnet
from pgnet.gp.choose.decide import decide

TIMES = np.arange(200) / 2


def chosen(frame, **options):
    return decide(pgnet.GPNetwork(frame, **options)._screened())


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_order_is_chosen_from_the_data(chain, order):
    frame = pgnet.Process(chain, order, noise=0.02).simulate(np.arange(600) / 3, seed=0).readings
    assert (chosen(frame).order, chosen(frame).drift) == (order, 0)
    assert chosen(frame, order=4).order == 4
    assert chosen(frame, rate=1.0).order == 2


@pytest.mark.parametrize("kind", ["lines", "walks", "waves"])
def test_slow_independent_drift_gives_no_edges(kind):
    rng = np.random.default_rng(0)
    drift = {
        "lines": np.outer(TIMES / 25, rng.normal(size=6)),
        "walks": 0.25 * rng.normal(size=(200, 6)).cumsum(axis=0),
        "waves": 2 * np.sin(TIMES[:, None] / rng.uniform(10, 30, 6) + rng.uniform(0, 6, 6)),
    }[kind]
    frame = pgnet.Process(np.zeros((6, 6)), rate=2, noise=0.3).simulate(TIMES, seed=rng).readings
    frame.iloc[:, 1:] += drift
    assert not pgnet.GPNetwork(frame).sample(100).edges()["selected"].any()


def test_edges_are_found_under_drift(chain):
    frame = pgnet.Process(chain, noise=0.2).simulate(np.arange(400) / 2, seed=1).readings
    frame.iloc[:, 1:] += np.outer(frame["time"] / 10, [1, -1, 2, 1])
    result = pgnet.GPNetwork(frame).sample(100)
    assert result.adjustments == ("drift",)
    found = result.edges().query("selected")
    assert set(zip(found["source"], found["target"], strict=True)) == {("x1", "x2"), ("x2", "x3")}


@pytest.mark.parametrize("cause", ["offsets", "shared_response"])
def test_levels_and_a_shared_response_give_no_edges(cause):
    frame = pgnet.Process(np.zeros((5, 5)), noise=0.3).simulate(TIMES[:12], 10, seed=0).readings
    added = frame["series"] if cause == "offsets" else 4 * np.sin(frame["time"] / 2)
    frame = pd.concat([frame.iloc[:, :2], frame.iloc[:, 2:].add(added, axis=0)], axis=1)
    result = pgnet.GPNetwork(pgnet.read(frame, series="series")).sample(100)
    assert cause in result.adjustments
    assert not result.edges()["selected"].any()


@pytest.mark.parametrize("slope", [0.0, 3.0])
def test_a_long_table_is_judged_from_a_part(slope):
    times = np.arange(9000) / 3
    frame = pgnet.Process(np.zeros((3, 3)), 3, noise=0.02).simulate(times, seed=0).readings
    frame.iloc[:, 1:] += slope * times[:, None] / times[-1]
    frame.loc[::2, "x1"] = np.nan
    assert (chosen(frame).order, bool(chosen(frame).drift)) == (3, bool(slope))
