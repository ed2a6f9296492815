"""NUTS on a given graph, ArviZ, and the comparison of models."""

import signal
import threading
from unittest import mock

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytest
import reference
from matplotlib import pyplot
from scipy import special, stats

import pgnet

FIXED = {"rate": 1.0, "decay": 1.0, "mean": 0.0, "scale": 1.0, "noise": 0.2}


def test_nuts_against_a_grid_at_the_edge_of_stability():
    times = 0.3 * np.arange(25)
    truth = np.array([[0, 0.75, 0], [0.75, 0, 0.6], [0, 0.6, 0]])
    frame = pd.DataFrame(reference.simulate(np.random.default_rng(3), times, truth))
    model = pgnet.GPNetwork(frame.assign(time=times), edges=[(0, 1), (1, 2)], **FIXED)
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 200)] * 2), -1).reshape(-1, 2)
    logs = np.array([model.loglik(np.diag(w, 1) + np.diag(w, -1)) for w in grid])
    weights = special.softmax(logs + stats.norm.logpdf(grid, 0, 0.5).sum(axis=1))
    assert weights @ (np.hypot(*grid.T) > 0.9) > 0.3

    result = model.sample(2000)
    assert (result.method, result.converged) == ("nuts", True)
    assert not result.idata.sample_stats["diverging"].any()
    draws, mean = result.idata.posterior["weight"], weights @ grid
    np.testing.assert_allclose(draws.mean(("chain", "draw")), mean, atol=0.015)
    spread = np.sqrt(weights @ (grid - mean) ** 2)
    np.testing.assert_allclose(draws.std(("chain", "draw")), spread, rtol=0.1)


def test_nuts_on_all_parameters_with_a_prior_of_ones_own(table, tmp_path):
    """With `e`, two nodes have no edge, so the coupling has a repeated eigenvalue."""
    noise, table["e"] = pm.Uniform.dist(0.1, 0.25), table["d"].to_numpy()[::-1]
    result = pgnet.GPNetwork(table[:150], edges=[("a", "b"), ("b", "c")], noise=noise).sample(200)
    posterior = result.idata.posterior
    assert result.converged
    assert result.idata.sample_stats["diverging"].mean() < 0.005
    assert posterior["edge"].to_numpy().tolist() == ["a - b", "b - c"]
    for group in (posterior, result.idata.prior):
        assert 0.1 < group["noise"].min() < group["noise"].max() < 0.25
    np.testing.assert_allclose(
        posterior["strength"].mean(("chain", "draw")), [0.5, -0.45], atol=0.2
    )
    result.save(tmp_path / "own.nc")
    with pytest.raises(pgnet.InputError, match="your own priors"):
        pgnet.compare({"own": pgnet.load(tmp_path / "own.nc")})


def test_chains_in_spawned_processes_give_the_draws_of_a_serial_run(table):
    options = {"tune": 20, "chains": 2, "random_seed": 1, "nuts_sampler": "pymc"}
    with pgnet.GPNetwork(table[:20], edges=[("a", "b")], **FIXED).to_pymc():
        serial, spawned = (pm.sample(20, cores=n, mp_ctx="spawn", **options) for n in (1, 2))
    np.testing.assert_array_equal(serial.posterior["weight"], spawned.posterior["weight"])


def test_arviz_takes_the_result_as_it_stands(table):
    table.loc[[3, 9], "b"] = np.nan
    result = pgnet.GPNetwork(table[:100]).sample(100)
    idata = result.idata
    summary = az.summary(idata, round_to="none")
    assert summary.loc["weight[a - b]", "mean"] == pytest.approx(result.coupling.loc["a", "b"])
    az.plot_trace_dist(idata, var_names=["weight", "noise"])
    az.plot_ppc_dist(idata)
    az.plot_ppc_dist(idata, group="prior_predictive")
    pyplot.close("all")
    totals = idata.log_likelihood["y"].sum("row")
    np.testing.assert_allclose(totals, idata.sample_stats["loglik"], rtol=1e-9)
    predicted = idata.posterior_predictive["y"]
    assert predicted.isnull().all(("chain", "draw")).equals(idata.observed_data["y"].isnull())
    np.testing.assert_allclose(
        predicted.mean(("chain", "draw", "row")), table[:100].mean()[:4], atol=0.3
    )


def test_with_several_series_loo_leaves_one_out(table):
    data = pgnet.read(table.assign(who=np.arange(300) // 10), series="who")
    idata = pgnet.GPNetwork(data, offsets=False, drift=0).sample(200).idata
    assert idata.log_likelihood["y"].sizes["series"] == az.loo(idata).n_data_points == 30


def test_leave_future_out_against_a_grid():
    times = 0.5 * np.arange(60)
    values = reference.simulate(np.random.default_rng(0), times, np.array([[0, 0.7], [0.7, 0]]))
    frame = pd.DataFrame(values).assign(time=times)
    model = pgnet.GPNetwork(frame, **FIXED)
    results = {
        "alone": model.sample(50, forbidden=[(0, 1)]),
        "joined": model.sample(50, required=[(0, 1)]),
    }
    found = pgnet.compare(results, future=0.5)

    import reference_graphs

    grid, past = np.linspace(-0.999, 0.999, 1000), pgnet.GPNetwork(frame[:30], **FIXED)
    whole, first = (np.array([m.loglik([[0, w], [w, 0]]) for w in grid]) for m in (model, past))
    prior = reference_graphs.log_slabs(grid[:, None])
    joined = special.logsumexp(whole + prior) - special.logsumexp(first + prior)
    alone = model.loglik(np.zeros((2, 2))) - past.loglik(np.zeros((2, 2)))
    assert found.index.tolist() == ["joined", "alone"]
    np.testing.assert_allclose(found["elpd"], [joined, alone], atol=0.25)
    assert "last 30 rows" in found["left_out"].iloc[0]
    with pytest.raises(pgnet.InputError, match="different readings"):
        pgnet.compare(results | {"short": past.sample(50)})


def test_an_interrupt_of_nuts_is_an_interrupt(table, request):
    """Ctrl-C comes half a second into a long run of nutpie."""
    sample = nutpie.sample
    # A job in the background ignores the signal.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))

    def interrupted(*arguments, **options):
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        return sample(*arguments, **options)

    model = pgnet.GPNetwork(table, edges=[("a", "b"), ("b", "c")], **FIXED)
    with mock.patch.object(nutpie, "sample", interrupted), pytest.raises(KeyboardInterrupt):
        model.sample(200_000, chains=2, workers=1)


def test_directed_samples_are_compared_too():
    process = pgnet.Process([[0, 0], [1.5, 0]], order=1, noise=0.1)
    model = pgnet.GPNetwork(
        process.simulate(np.arange(60) / 2, seed=0).readings, directed=True, shocks=False
    )
    results = {"alone": model.sample(50, forbidden=[("x1", "x2"), ("x2", "x1")], method="paths")}
    results["arrows"] = model.sample(50, chains=2)
    assert pgnet.compare(results, future=0.2).index.tolist() == ["arrows", "alone"]
