"""Noise with a memory couples the neighbours of a node a little. Every engine allows for that."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference

import pgnet
from pgnet.gp.model.objective import Objective

RING = np.roll(np.eye(7), 1, axis=0) + np.roll(np.eye(7), -1, axis=0)
SECOND_NEIGHBOURS = RING @ RING == 1


def ring(noise, rows):
    """A ring of nodes, whose noise has the spectrum of a lone node."""
    rng, times = np.random.default_rng(0), 0.6 * np.arange(rows)
    options = {"decay": np.ones(7), "rate": 2.0, "noise": 0.0}
    paths, slow = (reference.simulate(rng, times, c * RING, **options) for c in (0.4, 0.0))
    values = paths + noise * slow + 0.1 * rng.normal(size=paths.shape)
    return pd.DataFrame(values).add_prefix("x").assign(time=times)


def selected(result):
    return (result.edges().query("selected")[["source", "target"]]).to_numpy().tolist()


@pytest.fixture(scope="module")
def network():
    return pgnet.GPNetwork(ring(0.9, 5000))


@pytest.fixture(scope="module")
def fitted(network):
    return network.fit()


def test_leaks_join_second_neighbours_and_take_the_place_of_false_edges(network, fitted):
    leaks = fitted.model.leaks
    assert leaks[SECOND_NEIGHBOURS].min() > 3 * abs(leaks[~SECOND_NEIGHBOURS]).max() > 0
    assert len(selected(fitted)) == 7
    assert all(RING[int(source[1]), int(target[1])] for source, target in selected(fitted))
    assert len(selected(pgnet.GPNetwork(network.data, without=["leaks", "widening"]).fit())) > 9
    assert "common neighbour" in repr(fitted)


def test_white_noise_gives_none():
    assert pgnet.GPNetwork(ring(0.0, 2000)).fit().model.leaks is None


@pytest.mark.parametrize("seed", range(4))
def test_a_table_without_edges_has_none(seed):
    table = pgnet.Process(np.zeros((6, 6)), noise=0.3).simulate(np.arange(80), seed=seed).readings
    assert pgnet.GPNetwork(table).fit().model.leaks is None


def test_weights_leave_the_leaks_out_and_the_fitted_system_has_them(fitted, tmp_path):
    roots = np.sqrt(fitted.parameters["decay"].to_numpy())
    whole = fitted.coupling.to_numpy() + fitted.model.leaks * np.outer(roots, roots)
    fitted.save(tmp_path / "fit.nc")
    for result in (fitted, pgnet.load(tmp_path / "fit.nc")):
        np.testing.assert_allclose(result.process._values["coupling"], whole, atol=1e-12)


def test_the_search_and_the_sampler_find_the_ring(network, fitted):
    for result in (network.search(), network.sample(100, chains=2)):
        assert sorted(selected(result)) == sorted(selected(fitted))
        assert result.loglik == pytest.approx(fitted.loglik, abs=30)


def test_the_gradient_and_the_pymc_model_with_leaks():
    from pgnet.gp.pymc.ready_made import build

    rng, leaks = np.random.default_rng(1), 0.2 * SECOND_NEIGHBOURS
    objective = Objective(replace(pgnet.GPNetwork(ring(0.9, 40), order=2)._model, leaks=leaks))
    space, (z, move) = objective.space, 0.2 * rng.normal(size=(2, objective.space.size))
    expected = reference.slope(lambda h: objective(z + h * move)[0])
    assert objective(z)[1] @ move == pytest.approx(expected, rel=1e-6)

    model = build(space)
    to_strengths = model.rvs_to_transforms[model["strength_z"]].backward
    z[: space.links] = to_strengths(1e3 * abs(z[: space.links])).eval()  # at the edge of stability
    values = objective.values(z)
    slowest = np.linalg.eigvalsh(np.diag(values["decay"]) - values["coupling"])[0]
    assert slowest == pytest.approx(0, abs=1e-6)
