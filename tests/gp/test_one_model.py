"""A model means the same whatever the engine, the names, or the order of the table."""

import numpy as np
import pandas as pd
import pytest
from experiments import CASCADE, TIMES, arrows, experiment

import pgnet

PARTS = ("order", "shocks", "delay", "begin", "adjustments", "factors")


def read(table):
    return pgnet.read(table, series="run", inputs="egf", ignore=["ko", "drug"])


def probabilities(result):
    tables = [result.edges(), *([result.inputs()] if result.data.input_names else [])]
    links = pd.concat([table.rename(columns={"input": "source"}) for table in tables])
    return links.set_index(["source", "target"])["probability"].sort_index()


@pytest.fixture(scope="module")
def cascade():
    """The example of docs/directed.md."""
    process = pgnet.Process(CASCADE[:3, :3], order=1, noise=0.2)
    return process.simulate(np.arange(150) / 2, seed=1).readings


@pytest.mark.parametrize("inputs", [False, True])
def test_paths_and_exact_agree(cascade, inputs):
    table = experiment(np.random.default_rng(0), [(0.3, 0, 0), (0.1, 0, 0)] * 2, TIMES)
    network = pgnet.GPNetwork(read(table) if inputs else cascade, directed=True)
    paths, exact = (network.sample(method=method) for method in ("paths", "exact"))
    assert probabilities(exact).between(0.2, 0.8).any()
    np.testing.assert_allclose(probabilities(paths), probabilities(exact), atol=0.06)
    np.testing.assert_allclose(*(r.shocks for r in (paths, exact)), atol=0.06)


@pytest.mark.parametrize("how", ["fit", "search", "exact", "laplace", "paths", "nuts"])
def test_every_engine_has_the_same_model_and_every_table(cascade, how):
    edges = [("x1", "x2"), ("x2", "x3")] if how == "nuts" else None
    network = pgnet.GPNetwork(cascade, directed=True, edges=edges)
    result = getattr(network, how)() if how in ("fit", "search") else network.sample(50, method=how)
    assert [getattr(result.model, part) for part in PARTS] == [
        2,
        True,
        True,
        "anywhere",
        ("shocks",),
        1,
    ]
    assert {"edges.csv", "nodes.csv", "shocks.csv"} <= result.tables().keys()
    assert {"gain", "either"} <= set(result.edges())
    assert result.shock_edges()["probability"].between(0, 1).all()
    assert result.parameters["rate"].nunique() == 3
    assert result.converged


def test_a_shared_rate_changes_the_rates_alone(cascade):
    each, shared = (
        pgnet.GPNetwork(cascade, directed=True, rate=r).sample(500) for r in (None, "shared")
    )
    assert (each.parameters["rate"].nunique(), shared.parameters["rate"].nunique()) == (3, 1)
    lines = (set(repr(result.model).splitlines()) for result in (each, shared))
    assert [line.split()[0] for line in set.symmetric_difference(*lines)] == ["rate:"] * 2
    np.testing.assert_allclose(probabilities(shared), probabilities(each), atol=0.08)
    assert len(shared.shock_edges()) == 3


def test_no_series_is_lost_to_a_shared_course_whatever_its_name():
    table = experiment(np.random.default_rng(1), [(0, 0, 0)] * 3 + [(1, 0, 0)], np.arange(25) / 2)
    table[[*"abcd"]] += np.outer(np.sin(table["time"]), [1, -2, 1, 2])
    other = table[table.columns[::-1]].assign(run=-table["run"]).rename(columns={"a": "z"})
    last, first = (pgnet.GPNetwork(read(t), directed=True).sample(1000) for t in (table, other))
    assert "shared_response" in last.adjustments
    assert probabilities(last)["egf", "a"] > 0.95
    gaps = probabilities(last) - probabilities(first).rename({"z": "a"})
    assert gaps.abs().max(skipna=False) < 0.06
    assert np.isfinite(last._rough_paths()).all()


def test_the_nodes_that_settle_the_choices_do_not_depend_on_their_places():
    from pgnet.gp.choose.quick_fit import asked_nodes

    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 40))).assign(time=range(30))
    shuffled = table.sample(frac=1, axis="columns", random_state=0)
    models = (pgnet.GPNetwork(one)._model for one in (table, shuffled))
    first, second = ({*np.array(m.data.nodes)[asked_nodes(m)]} for m in models)
    assert (len(first), first) == (12, second)


def test_an_undirected_model_with_inputs_stays_symmetric():
    """Arrows of opposite signs are no symmetric edge, and without evidence a prior stays put."""
    table = pgnet.Process([[0, 1.2], [-1.2, 0]], 1, noise=0.2).simulate(np.arange(150) / 2, seed=0)
    apart = pd.DataFrame({"time": [1e3, 2e3, 3e3], "x3": [0, 1, -1], "u": 0})
    apart = pd.concat([apart, apart.rename(columns={"x3": "x4"}).assign(time=[4e3, 5e3, 6e3])])
    table = pd.concat([table.readings.assign(u=np.arange(150) // 30 % 2), apart], ignore_index=True)
    network = pgnet.GPNetwork(pgnet.read(table, inputs="u"), order=1, drift=0)
    result = network.sample(2000, prior=[("x3", "x4", 0.5)])
    assert (result.method, result.model.directed) == ("exact", False)
    assert probabilities(result)["x1", "x2"] < 0.5
    assert probabilities(result)["x3", "x4"] == pytest.approx(0.5, abs=0.07)


def test_an_undirected_model_finds_the_inputs_targets():
    rng, times = np.random.default_rng(0), np.arange(200) / 2
    table = pgnet.Process([[0, 0.5, 0], [0.5, 0, 0], [0, 0, 0]], 1, noise=0.2).simulate(
        times, seed=rng
    )
    table = table.readings.assign(u=1.0 * (times >= 50))
    table["x3"] += 3 * table["u"] * (1 - np.exp(50 - times.clip(50)))
    result = pgnet.GPNetwork(pgnet.read(table, inputs="u")).sample(100)
    assert arrows(result.edges()) == {("x1", "x2")}
    assert arrows(result.inputs(0.05), "input") == {("u", "x3")}


def test_a_network_prints_its_model_before_and_after_the_choices(table):
    network = pgnet.GPNetwork(table, directed=True, noise=0.2, decay="shared")
    lines = dict(map(str.strip, line.split(":", 1)) for line in repr(network).splitlines()[1:])
    assert repr(network).startswith("Directed network of 4 nodes, on 300 rows")
    assert (lines["noise"], lines["drift"]) == ("fixed at 0.2", "to be chosen from the data")
    assert lines["decay"].startswith("one for all nodes; log-normal around 0.5 per median gap")
    assert "to be chosen" not in repr(network.fit().model)


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
def test_the_paths_allow_for_normalised_rows():
    shares = pd.DataFrame(np.random.default_rng(0).dirichlet([5] * 4, 30)).assign(time=range(30))
    network = pgnet.GPNetwork(shares, directed=True)
    assert "normalised" in network.fit().adjustments
    assert "normalised" in network.sample(10, chains=2, method="paths").adjustments
