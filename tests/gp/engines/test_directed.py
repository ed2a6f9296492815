"""Arrows, inputs and shocks."""

import re

import numpy as np
import pandas as pd
import pytest
import reference_paths
from distributed import LocalCluster
from experiments import CASCADE, TIMES, arrows, experiment
from scipy import integrate

import pgnet
from pgnet.gp.engines import draws
from pgnet.gp.engines.paths import run
from pgnet.gp.engines.paths.chain import Chain
from pgnet.gp.model.inputs import parse_targets


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(run, "_RUN_WORK", 40e6)
    monkeypatch.setattr(draws, "_SPARE_WORK", 5e6)


@pytest.mark.parametrize("order", [1, 2])
def test_against_the_posterior_in_continuous_time(order):
    table = (
        pgnet.Process([[0, 0], [0.5, 0]], order, rate=0.6, noise=0.3)
        .simulate(range(20), seed=3)
        .readings
    )
    wanted, size = reference_paths.probabilities(table[["x1", "x2"]].to_numpy(), order, 60_000)
    assert size > 300
    assert 0.1 < wanted.min() < wanted.max() < 0.9  # the direction is in doubt, and it shows
    for method in ("paths", "exact"):
        edges = pgnet.GPNetwork(table, order, True, drift=0).sample(4000, method=method).edges()
        np.testing.assert_allclose(edges.sort_values("source")["probability"], wanted, atol=0.05)
        assert edges["either"].min() > wanted.max()


@pytest.mark.parametrize("late", [0, 20])
def test_a_delay_is_found_where_there_is_one(late):
    """A loop of three nodes in Euler steps of 0.02, whose arrows act `late` steps late."""
    rng, coupling = np.random.default_rng(0), np.roll(np.diag([0.9, 0.9, -0.9]), 1, axis=0)
    x = 0.2 * rng.normal(size=(25_000, 3))
    for step in range(1, len(x)):
        x[step] += x[step - 1] + 0.02 * (coupling @ x[step - 1 - late] - x[step - 1])
    table = pd.DataFrame(x[::50] + 0.1 * rng.normal(size=(500, 3))).assign(time=range(500))
    result = pgnet.GPNetwork(table, 1, True).sample(20, chains=2)
    assert arrows(result.edges(0.05)) == {("0", "1"), ("1", "2"), ("2", "0")}
    found = re.findall(r"delay of about (\S+)", repr(result))
    assert [float(delay) for delay in found] == pytest.approx([0.4] * bool(late), abs=0.15)


def test_a_shock_is_no_arrow():
    shocks = np.eye(4)
    shocks[0, 3] = shocks[3, 0] = 0.8
    process = pgnet.Process(CASCADE, 2, noise=0.2, shocks=shocks, nodes=[*"abcd"])
    result = pgnet.GPNetwork(
        process.simulate(0.5 * np.arange(400), seed=1).readings, directed=True
    ).sample(50)
    assert arrows(result.edges(0.05)) == {("a", "b"), ("b", "c")}
    assert arrows(result.shock_edges(0.05)) == {("a", "d")}
    assert result.shock_edges()["correlation"][0] == pytest.approx(0.8, abs=0.15)
    edges = result.edges().set_index(["source", "target"])
    assert edges["weight_lower"]["a", "b"] < 0.9 < edges["weight_upper"]["a", "b"]
    assert result.parameters["noise"].mean() == pytest.approx(0.2, abs=0.04)
    assert result.residuals().std().to_numpy() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("level", [0, 3])
def test_a_stimulus_that_all_series_share(level):
    table = experiment(np.random.default_rng(1), [(1, 0, 0)] * 10, TIMES, level)
    data = pgnet.read(table, series="run", inputs="egf", ignore=["ko", "drug"])
    result = pgnet.GPNetwork(data, directed=True).sample(50)
    assert ("offsets" in result.adjustments, "shared_response" in result.adjustments) == (
        level > 0,
        False,
    )
    assert arrows(result.inputs(0.05), "input") == {("egf", "a")}
    assert result.inputs()["weight"][0] == pytest.approx(2, rel=0.25)
    assert arrows(result.edges(0.05)) == {("a", "b"), ("b", "c")}


def test_knock_outs_inhibitors_and_predictions(tmp_path):
    conditions = [(1, 0, 0), (0.5, 0, 0), (1, 1, 0), (0, 1, 0), (1, 0, 1), (1, 0, 0.5)] * 2
    data = pgnet.read(
        experiment(np.random.default_rng(2), conditions, TIMES),
        series="run",
        inputs=["egf", "ko", "drug"],
    )
    targets = parse_targets("EGF=a, ko=b:knock-out,drug=B:inhibitor")
    found = pgnet.GPNetwork(
        data, directed=True, targets=targets, regulators=["a", "b", "d"]
    ).sample(50)
    found.save(tmp_path / "result.nc")
    result = pgnet.load(tmp_path / "result.nc")
    for name, table in found.tables().items():
        pd.testing.assert_frame_equal(result.tables()[name], table, check_exact=True)
    assert arrows(result.edges(0.05)) == {("a", "b"), ("b", "c")}
    assert not result.edges().query("source == 'c'")["probability"].any()
    assert result.idata.posterior["effect"].sel(input="egf", node="a").mean() == pytest.approx(
        2, rel=0.15
    )

    times = [0, 1, 2, 5]
    cases = {  # the truth's start, and what is left of each node's change
        "stimulus": ({"egf": 1.5}, (), [0, 0, 0, 0], [1, 1, 1, 1]),
        "knock-out": ({"egf": 1.5, "ko": 1}, (), [0, -2, 0, 0], [1, 0, 1, 1]),
        "new knock-out": ({}, {"a": -1}, [-1, 0, 0, 0], [0, 1, 1, 1]),
    }
    for inputs, knockouts, start, free in cases.values():
        path = integrate.odeint(
            lambda x, _, f=free: f * (CASCADE @ x - x + [3, 0, 0, 0]), start, times
        )
        band = result.predict(times, inputs, knockouts, 0.99)[4:]
        assert (
            (band["lower"] - 0.06 < path[1:].ravel()) & (path[1:].ravel() < band["upper"] + 0.06)
        ).all()
        assert (band["upper"] - band["lower"]).mean() < 0.7


def test_too_many_nodes():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 2001))).assign(time=range(6))
    with pytest.raises(pgnet.InputError, match="up to 2,000 nodes"):
        pgnet.GPNetwork(table, directed=True)


def test_chains_on_a_dask_cluster(table):
    model = pgnet.GPNetwork(table[:40], directed=True)
    with LocalCluster(n_workers=1, dashboard_address=None, host="127.0.0.1") as cluster:
        found = model.sample(10, cluster=cluster.scheduler_address)
    pd.testing.assert_frame_equal(found.edges(), model.sample(10).edges())


def test_units_and_workers_do_not_matter(table):
    first = pgnet.GPNetwork(table[:60], directed=True).sample(10, workers=1)
    other = pgnet.GPNetwork(
        table[:60].assign(a=table["a"] * 1024, time=table["time"] * 64), directed=True
    ).sample(10)
    np.testing.assert_allclose(
        first.edges()["probability"], other.edges()["probability"], atol=1e-6
    )
    np.testing.assert_allclose(first.edges()["weight"], 64 * other.edges()["weight"], rtol=1e-4)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"u": np.nan}, {}, "'u' is empty in row 0"),
        ({"time": 1, "u": np.arange(300) ** 0.5}, {}, "one time but differ in input 'u'"),
        ({}, {"targets": {"v": "a"}}, "'v' is not an input"),
        ({}, {"targets": {"u": ("a", "poison")}}, "with a kind from"),
        ({"u": 0.5}, {"targets": {"u": ("a", "knockout")}}, "0 or 1"),
        ({"u": 10}, {"targets": {"u": ("a", "inhibitor")}}, "from 0 to 1"),
        ({}, {"regulators": ["z"]}, "'z' is not a node"),
        ({}, {"effects": np.ones((4, 1))}, "is for `loglik`"),
        ({}, {"begin": "low"}, "'rest', 'anywhere' or None"),
    ],
)
def test_bad_settings(table, change, options, message):
    data = pgnet.read(table.assign(u=1).assign(**change), inputs="u", nodes=[*"abcd"])
    with pytest.raises(pgnet.InputError, match=message):
        pgnet.GPNetwork(data, directed=True, **options).sample()


def test_undoing_unstable_sweeps_keeps_the_posterior():
    """A loop at the edge of stability, where some sweeps end beyond it."""
    table = pgnet.Process([[0, 0.99], [0.99, 0]], 1, noise=0.2).simulate(range(25), seed=1).readings
    model = pgnet.GPNetwork(table, 1, True, drift=0, shocks=False, delay=False, begin="anywhere")
    both = {"required": [("x1", "x2"), ("x2", "x1")]}
    paths, exact = (model.sample(3000, method=m, **both).idata for m in ("paths", "exact"))
    loops = [idata.posterior["strength"].prod("edge") for idata in (paths, exact)]
    assert paths.sample_stats["undone"].mean() > 0.02
    assert loops[0].max() < 1
    np.testing.assert_allclose(*(loop.quantile([0.25, 0.5, 0.9]) for loop in loops), atol=0.04)


def test_chains_that_cannot_move_have_not_converged(table, monkeypatch):
    monkeypatch.setattr(Chain, "_is_stable", lambda *_: False)
    monkeypatch.setattr(run, "_RUN_WORK", 0)
    with pytest.warns(pgnet.FitWarning, match="sweeps ended unstable"):
        assert not pgnet.GPNetwork(table, directed=True).sample(10, chains=2).converged
