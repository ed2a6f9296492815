"""The Op against the kernels, the distribution against the Op, and samplers against quadrature."""

import arviz as az
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
import reference

import pgnet
from pgnet import CoupledMatern, GPNetwork, InputError
from pgnet.gp.kalman.problem import GRADIENT, VALUE
from pgnet.gp.pymc import op as ops

KNOWN = {"rate": 1.0, "decay": 1.0, "mean": [5.0, 0.0], "scale": 1.0, "noise": 0.2}
SWAP = 1 - np.eye(2)


@pytest.fixture
def pair(table):
    """Two nodes, with missing cells."""
    table.loc[[3, 10], "a"] = table.loc[[10, 17], "b"] = np.nan
    return pgnet.read(table[:60], nodes=["a", "b"])


@pytest.mark.parametrize("mode", ["NUMBA", "FAST_COMPILE"])
def test_logp_and_gradient_in_every_parameter(table, chain, mode):
    table.loc[2, "b"] = np.nan
    data = pgnet.read(table[:10].assign(who=np.arange(10) % 2), series="who")
    rng = np.random.default_rng(0)
    point = {name: rng.uniform(1, 2, 4) for name in ("decay", "mean", "scale", "noise", "offset")}
    point |= {"coupling": np.triu(chain), "rate": np.array(0.7), "trend": rng.normal(size=(10, 4))}
    point |= {"shocks": np.eye(4) + chain / 2, "start_cov": np.eye(4) - chain / 2}
    point |= {"start_mean": rng.normal(size=(2, 4)), "row_noise": rng.normal(size=4)}
    point |= {"delay": np.array([0.3]), "drivers": rng.normal(size=(4, 2))}
    point |= {name: rng.uniform(0.3, 3, 2) for name in ("driver_decay", "driver_rate")}
    with pm.Model() as model:
        free = {name: pm.Flat(name, shape=value.shape) for name, value in point.items()}
        CoupledMatern("y", order=3, directed=True, observed=data, **free)
    function = model.compile_fn([model.logp(), *pt.grad(model.logp(), model.value_vars)], mode=mode)
    value, *gradients = function(point)

    def slow(trend, **rest):
        return reference.loglik(
            data.times, data.values - trend, series=data.series, order=3, **rest
        )

    assert value == pytest.approx(slow(**point), abs=1e-9)
    for (name, at), gradient in zip(point.items(), gradients, strict=True):
        expected = reference.slope(lambda h: slow(**point | {name: at * (1 + h)}))  # noqa: B023
        assert (gradient * at).sum() == pytest.approx(expected, rel=1e-6), name


def test_each_series_with_its_own_coupling(table):
    frame = table[:12].assign(who=np.arange(12) // 6)
    data = pgnet.read(frame, series="who", nodes=["a", "b"])
    with pm.Model() as model:
        coupling = pm.Flat("weights", shape=2)[:, None, None] * SWAP
        CoupledMatern("y", coupling=coupling, observed=data, **KNOWN)
    parts = [
        GPNetwork(table[rows][["time", "a", "b"]], **KNOWN) for rows in (slice(6), slice(6, 12))
    ]
    expected = parts[0].loglik(0.3 * SWAP) + parts[1].loglik(-0.6 * SWAP)
    assert model.compile_logp()({"weights": np.array([0.3, -0.6])}) == pytest.approx(expected)


@pytest.mark.parametrize("delay", [0.3, [0.3], [0.1, 0.6]], ids=["scalar", "(1,)", "by series"])
def test_delay_and_one_start_for_all_series(table, delay):
    data = pgnet.read(table[:12].assign(who=np.arange(12) // 6), series="who", nodes=["a", "b"])
    point = {"delay": np.array(delay), "start_mean": np.array([1.0, -2.0])}
    with pm.Model() as model:
        free = {name: pm.Flat(name, shape=value.shape) for name, value in point.items()}
        CoupledMatern("y", coupling=0.4 * SWAP, observed=data, **KNOWN, **free)
    outputs = [model.logp(), *pt.grad(model.logp(), model.value_vars)]
    value, *gradients = model.compile_fn(outputs, mode="FAST_COMPILE")(point)

    def slow(delay, start_mean):
        given = KNOWN | {"coupling": 0.4 * SWAP, "order": 2, "start_mean": start_mean[None]}
        parts = np.split(data.times, 2), np.split(data.values, 2), delay * np.ones(2)
        return sum(reference.loglik(t, y, delay=d, **given) for t, y, d in zip(*parts, strict=True))

    assert value == pytest.approx(slow(**point), abs=1e-9)
    for (name, at), gradient in zip(point.items(), gradients, strict=True):
        expected = reference.slope(lambda h: slow(**point | {name: at * (1 + h)}))  # noqa: B023
        assert (gradient * at).sum() == pytest.approx(expected, rel=1e-6), name


def test_drivers_take_one_decay_for_all_and_refuse_other_shapes(pair):
    loadings, given = np.array([[1.0, 0.3], [-0.5, 0.8]]), KNOWN | {"coupling": 0.4 * SWAP}
    with pm.Model() as model:
        CoupledMatern("y", observed=pair, drivers=loadings, driver_decay=0.2, **given)
    speeds = dict.fromkeys(("driver_decay", "driver_rate"), (0.2, 0.2))
    slow = reference.loglik(pair.times, pair.values, order=2, drivers=loadings, **speeds, **given)
    assert model.compile_logp(mode="FAST_COMPILE")({}) == pytest.approx(slow)
    for wrong in (
        {"drivers": loadings},
        {"driver_decay": 1.0},
        {"drivers": loadings[0], "driver_decay": 1.0},
        {"drivers": np.ones((3, 1)), "driver_decay": 1.0},
        {"drivers": loadings, "driver_decay": np.ones(3)},
    ):
        with pm.Model(), pytest.raises(InputError, match="driver"):
            CoupledMatern("y", observed=pair, **wrong, **given)


def test_one_kernel_call_that_does_only_what_is_read(pair):
    with pm.Model() as model:
        CoupledMatern("y", coupling=pm.Flat("w") * SWAP, observed=pair, **KNOWN)

    def calls(outputs):
        nodes = pytensor.function(model.value_vars, outputs).maker.fgraph.apply_nodes
        return [(n.op.task, n.op.fills) for n in nodes if isinstance(n.op, ops.Kalman)]

    assert calls(model.logp()) == [(VALUE, False)]
    assert calls([model.logp(), model.dlogp()]) == [(GRADIENT, False)]


@pytest.mark.parametrize("sampler", ["pymc", "nutpie"])
def test_samplers_against_quadrature(pair, sampler):
    grid, exact = np.linspace(-0.999, 0.999, 1000), GPNetwork(pair, **KNOWN)
    density = np.exp([exact.loglik(w * SWAP) - exact.loglik(0 * SWAP) for w in grid])
    mean = np.average(grid, weights=density)
    spread = np.sqrt(np.average((grid - mean) ** 2, weights=density))
    with pm.Model():
        CoupledMatern("y", coupling=pm.Uniform("w", -1, 1) * SWAP, observed=pair, **KNOWN)
        options = {"chains": 2, "cores": 2, "random_seed": 1, "progressbar": False}
        idata = pm.sample(1500, tune=300, nuts_sampler=sampler, **options)
    draws = idata.posterior["w"]
    assert abs(draws.mean() - mean) < 4 * az.mcse(idata)["w"]
    assert float(draws.std()) == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize("start", [0.0, 3.0], ids=["first step is unstable", "start is unstable"])
def test_find_map_survives_unstable_couplings(pair, start):
    with pm.Model() as model:
        CoupledMatern("y", coupling=2 * pm.Flat("w") * SWAP, observed=pair, **KNOWN)
        options = {"progressbar": False, "return_inferencedata": True, "jitter": False}
        mode = pm.find_MAP(initvals={"w": start}, **options)
    expected = GPNetwork(pair, **KNOWN).fit("ml").coupling.loc["a", "b"]
    assert 2 * mode.posterior["w"].item() == pytest.approx(expected, abs=1e-4)
    assert model.compile_logp()({"w": 1.0}) == -np.inf


def test_draws_have_the_joint_distribution(table):
    table.loc[1, "a"] = np.nan
    data = pgnet.read(table[:3], nodes=["a", "b"])
    with pm.Model():
        readings = CoupledMatern("y", coupling=0.5 * SWAP, observed=data, **KNOWN)
    draws, seen = pm.draw(readings, 20_000, random_seed=0).reshape(-1, 6), data.seen.ravel()
    mean, covariance = reference.joint(data.times, 0.5 * SWAP, order=2, **KNOWN)
    assert np.isnan(draws[:, ~seen]).all()
    np.testing.assert_allclose(draws[:, seen].mean(axis=0), mean[seen], atol=0.04)
    np.testing.assert_allclose(np.cov(draws[:, seen].T), covariance[seen][:, seen], atol=0.07)


def test_wrong_shapes_and_forms_are_refused(pair):
    with pm.Model() as model:
        with pytest.raises(InputError, match=r"`noise` must have shape \(2,\), not \(3,\)"):
            CoupledMatern("y", coupling=SWAP, rate=2, noise=[1, 1, 1], observed=pair)
        with pytest.raises(InputError, match="`delay` must have shape"):
            CoupledMatern("y", coupling=SWAP, delay=[1, 1], observed=pair, **KNOWN)
        CoupledMatern("y", coupling=pm.Flat("w") * np.triu(SWAP), observed=pair, **KNOWN)
    with pytest.raises(InputError, match="symmetric"):
        model.compile_logp()({"w": 0.5})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"directed": True, "order": 1, "offsets": True, "shared_response": True},
        {
            "rate": pm.Uniform.dist(0.2, 5),
            "mean": pm.Normal.dist(2, 3, shape=3),
            "noise": pm.Gamma.dist(3, 10),
        },
    ],
    ids=["default", "all adjustments", "own priors"],
)
def test_find_map_on_the_ready_made_model_agrees_with_fit(table, settings):
    frame = table.assign(who=np.arange(300) // 100, time=np.tile(table["time"][:100], 3))
    network = GPNetwork(pgnet.read(frame, series="who", ignore="d"), **settings)
    result = network.fit()
    with network.to_pymc():
        mode = pm.find_MAP(progressbar=False, return_inferencedata=True, jitter=False, tol=1e-14)
    found = mode.posterior.sel(chain=0, draw=0)
    np.testing.assert_allclose(found["coupling"], result.coupling, atol=2e-3)
    np.testing.assert_allclose(found["noise"], result.parameters["noise"], atol=2e-3)


def test_chains_under_spawn(pair):
    with pm.Model():
        CoupledMatern("y", coupling=pm.Uniform("w", -1, 1) * SWAP, observed=pair, **KNOWN)
        options = {"tune": 20, "chains": 2, "random_seed": 1, "nuts_sampler": "pymc", "quiet": True}
        serial = pm.sample(20, cores=1, **options)
        spawned = pm.sample(20, cores=2, mp_ctx="spawn", **options)
    np.testing.assert_array_equal(spawned.posterior["w"], serial.posterior["w"])


def test_the_ready_made_model_samples_and_predicts(pair):
    with GPNetwork.paper(pair, noise=0.2).to_pymc():
        idata = pm.sample(200, tune=200, chains=1, random_seed=1, progressbar=False)
        predicted = pm.sample_posterior_predictive(idata, random_seed=1, progressbar=False)
    assert list(idata.posterior["weight"]["edge"]) == ["a - b"]
    np.testing.assert_array_equal(idata.posterior["decay"][0, :, 0], idata.posterior["rate"][0])
    np.testing.assert_array_equal(np.isfinite(predicted.posterior_predictive["y"][0, 5]), pair.seen)


def test_the_ready_made_model_finds_the_shocks_that_a_fit_finds():
    """Loadings of 0 are a stationary point, from which an optimiser would not move."""
    process = pgnet.Process(np.zeros((2, 2)), 1, noise=0.2, shocks=[[1, 0.7], [0.7, 1]])
    network = pgnet.GPNetwork(
        process.simulate(np.arange(100) / 2, seed=0).readings, 1, True, [], drift=0
    )
    with network.to_pymc().copy():
        mode = pm.find_MAP(return_inferencedata=True, jitter=False, progressbar=False).posterior
    assert network.fit().shocks.iloc[0, 1] > 0.5
    np.testing.assert_allclose(mode["shocks"].squeeze(), network.fit().shocks, atol=0.01)
