"""Hidden drivers, normalised rows and widened evidence: the path sampler against the exact one."""

from dataclasses import replace

import numpy as np
import pytest

import pgnet
from pgnet.gp.engines import exact
from pgnet.gp.engines.paths import grid
from pgnet.gp.engines.paths.chain import Chain
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.parameters import ParameterSpace

NODES, COUPLING = ["x1", "x2", "x3"], [[0, 0, 0], [0.9, 0, 0], [0, -0.6, 0]]


def readings(rows, series=1):
    process = pgnet.Process(COUPLING, 1, noise=0.2)
    return process.simulate(np.arange(rows) / 2, series, seed=2).readings


def model_of(table, order=1, **terms):
    data = pgnet.read(table, series="series" if "series" in table else None)
    model = pgnet.GPNetwork(data, order, True, shocks=False, delay=False)._model
    return replace(model, undecided=frozenset(), **terms)


def path_chain(model):
    space = ParameterSpace(model)
    chain = Chain(space, grid.lay_out(space, 3, 0), np.random.default_rng(0), 200, 0)
    chain.warm_up()
    return chain


def on_both_engines(model, length=1):
    """The two engines' probabilities, and their draws of theta by name."""
    reference = exact.Chain(Objective(model), np.random.default_rng(0), 0)
    reference.warm_up()
    blocks = path_chain(model).advance(1000, 6 * length), reference.advance(1000, 2 * length)
    parts = [ParameterSpace(model).split(block.draws["theta"]) for block in blocks]
    return [block.probabilities for block in blocks], parts


def test_widened_evidence():
    model = model_of(readings(120), widening=4.0)
    probabilities, parts = on_both_engines(model)
    np.testing.assert_allclose(*probabilities, atol=0.1)
    assert path_chain(replace(model, widening=1.0)).advance(200, 1).probabilities[0] > 0.95
    assert probabilities[0][0] < 0.8
    found, wanted = (gain[gain != 0].std() for gain in (p["strength"][:, 0] for p in parts))
    assert found == pytest.approx(wanted, rel=0.25)


@pytest.mark.parametrize(("order", "decay"), [(2, 1e3), (1, 0.2)], ids=["white", "slow"])
def test_a_hidden_driver(order, decay):
    table = readings(60)
    lone = pgnet.Process([[0]], 1, rate=decay).simulate(table["time"], seed=0).paths["x1"]
    table[NODES] += np.outer(lone, [2, 1.5, -1.5])
    probabilities, parts = on_both_engines(model_of(table, order, hidden=1))
    np.testing.assert_allclose(*probabilities, atol=0.1)
    for name, error in {"drivers": 0.1, "driver_decay": 0.5, "driver_rate": 0.5}.items():
        values = [abs(part[name]) if name == "drivers" else part[name] for part in parts]
        np.testing.assert_allclose(*(value.mean(axis=0) for value in values), atol=error)


@pytest.mark.parametrize("replicates", ["rows", "series"])
def test_normalised_rows(replicates):
    """Rows at one time have a level each. A response shared by two series halves the weight."""
    rng, nodes = np.random.default_rng(0), [*NODES, "x4"]
    table = readings(40, 2 if replicates == "series" else 1)
    table["x4"] = table["x1"].to_numpy()[::-1]
    if replicates == "rows":
        table = table.loc[table.index.repeat(2)].reset_index(drop=True)
        table[nodes] += 0.3 * rng.normal(size=(80, 4))
    table[nodes] = table[nodes].sub(table[nodes].mean(axis=1), axis=0)
    model = model_of(table, normalised=True, shared_response=replicates == "series")
    # At half the weight, the noise mixes slowly in both engines.
    probabilities, parts = on_both_engines(model, 4 if replicates == "series" else 1)
    np.testing.assert_allclose(*probabilities, atol=0.1)
    np.testing.assert_allclose(*(part["noise"].mean() for part in parts), atol=0.25)


@pytest.mark.parametrize("terms", [{"hidden": 1}, {"normalised": True}], ids=str)
def test_the_sampled_paths_include_what_the_nodes_share(terms):
    table = readings(60)
    table[NODES] += 3 * np.random.default_rng(0).normal(size=(60, 1))
    chain = path_chain(model_of(table, **terms))
    chain.advance(100, 1)
    standard = (table[NODES] - table[NODES].mean()) / table[NODES].std(ddof=0)
    assert np.std(chain.path_sums[1] / 100 - standard.to_numpy()) < 0.2
