"""Arrows, inputs and shocks."""

import numpy as np
import pandas as pd
import pytest
import reference
import reference_paths
from distributed import LocalCluster
from scipy import integrate, linalg

import pgnet
from pgnet.gp.inputs import parse_targets
from pgnet.gp.paths import run

CASCADE = np.array([[0, 0, 0, 0], [0.9, 0, 0, 0], [0, -0.8, 0, 0], [0, 0, 0, 0.0]])


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(run, "_RUN_WORK", 0)


def arrows(table, source="source"):
    return set(zip(*table.query("selected")[[source, "target"]].to_numpy().T, strict=True))


def experiment(rng, conditions, times, level=0.0):
    """CASCADE by small Euler steps. `egf` drives a, `ko` holds b at -2, and `drug` blocks b."""
    parts = []
    for number, (egf, ko, drug) in enumerate(conditions):
        x, rows, offset = np.zeros(4), [], level * rng.normal() * np.ones(4)
        for time, gap in zip(times, np.diff(times, append=times[-1]), strict=True):
            on = time < times[-1] / 2
            rows.append(
                [number, time, egf * on, ko, drug, *(x + offset + 0.1 * rng.normal(size=4))]
            )
            for _ in range(50):
                x[1] = -2 if ko else x[1]
                x = x + gap / 50 * (
                    CASCADE @ (x * [1, 1 - drug, 1, 1]) - x + [2 * egf * on, 0, 0, 0]
                )
                x += 0.3 * np.sqrt(gap / 50) * rng.normal(size=4)
        parts.append(pd.DataFrame(rows, columns=["run", "time", "egf", "ko", "drug", *"abcd"]))
    return pd.concat(parts, ignore_index=True)


TIMES = np.array([0, 0.5, 1, 2, 3, 4, 4.5, 5, 6, 8])


@pytest.mark.parametrize("directed", [False, True])
def test_the_likelihood_with_inputs(directed):
    rng = np.random.default_rng(0)
    times, series = np.array([0, 0.4, 0.4, 1.5, 2, 0, 1, 30]), np.array([0] * 5 + [1] * 3)
    inputs, values = (
        rng.normal(size=(8, 2)),
        np.where(rng.random((8, 3)) < 0.2, np.nan, rng.normal(size=(8, 3))),
    )
    inputs[1] = inputs[2]
    fixed = {
        "rate": 1.3,
        "decay": np.array([1, 0.7, 1.5]),
        "mean": 0.2,
        "scale": np.array([2, 1, 0.5]),
        "noise": 0.3,
    }
    effects, coupling, move = (
        rng.normal(size=(3, 2)),
        *(rng.normal(0, 0.2, (2, 3, 3)) * (1 - np.eye(3))),
    )
    if not directed:
        coupling, move = coupling + coupling.T, move + move.T

    def slow(coupling):
        stiffness, response = np.diag(fixed["decay"]) - coupling, np.zeros((8, 3))
        for row in np.flatnonzero(np.diff(series) == 0):
            rest = np.linalg.solve(stiffness, effects @ inputs[row])
            response[row + 1] = rest + linalg.expm(stiffness * (times[row] - times[row + 1])) @ (
                response[row] - rest
            )
        return reference.loglik(
            times, values - fixed["scale"] * response, coupling, series, order=2, **fixed
        )

    frame = pd.DataFrame(values).assign(time=times, run=series, u=inputs[:, 0], v=inputs[:, 1])
    data = pgnet.read(frame, series="run", inputs=["u", "v"])
    model = pgnet.GPNetwork(data, 2, directed, **fixed, effects=effects)
    value, gradient = model.loglik_and_grad(coupling)
    assert value == model.loglik(coupling) == pytest.approx(slow(coupling), abs=1e-9)
    wanted = (slow(coupling + 1e-6 * move) - slow(coupling - 1e-6 * move)) / 2e-6
    assert (gradient * move).sum() == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize("order", [1, 2])
def test_against_the_posterior_in_continuous_time(order, monkeypatch):
    monkeypatch.setattr(run, "_DECAY_IN_A_STEP", 1e-9)
    monkeypatch.setattr(run, "_FINEST", 2)
    table = (
        pgnet.Process([[0, 0], [0.5, 0]], order, rate=0.6, noise=0.3)
        .simulate(range(20), seed=3)
        .readings
    )
    wanted, size = reference_paths.probabilities(table[["x1", "x2"]].to_numpy(), order, 30_000, 3.0)
    result = pgnet.GPNetwork(table, order, True, shocks=False, drift=0).sample(2000)
    assert size > 100
    assert 0.1 < wanted.min() < wanted.max() < 0.9  # the direction is in doubt, and it shows
    np.testing.assert_allclose(
        result.edges().sort_values("source")["probability"], wanted, atol=0.07
    )
    assert result.edges()["either"].min() > wanted.max()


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


def test_inputs_without_directions():
    table = experiment(np.random.default_rng(1), [(1, 0, 0), (0.3, 0, 0)] * 4, TIMES)
    result = pgnet.GPNetwork(
        pgnet.read(table, series="run", inputs="egf", ignore=["ko", "drug"])
    ).sample(20)
    assert (len(result.edges()), arrows(result.edges(0.05))) == (6, {("a", "b"), ("b", "c")})
    with pytest.raises(pgnet.InputError, match="use `predict`"):
        result.forecast()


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
        ({}, {"decay": 1}, "leave these unset"),
    ],
)
def test_bad_settings(table, change, options, message):
    data = pgnet.read(table.assign(u=1).assign(**change), inputs="u", nodes=[*"abcd"])
    with pytest.raises(pgnet.InputError, match=message):
        pgnet.GPNetwork(data, directed=True, **options).sample()
