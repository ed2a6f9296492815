"""Inputs on the exact likelihood: in fits, searches, samples, trajectories and PyMC."""

import numpy as np
import pandas as pd
import pytest
import reference
import reference_inputs
from experiments import TIMES, arrows, experiment
from scipy import linalg, stats

import pgnet
from pgnet.gp.choose.decide import decide
from pgnet.gp.engines.information import Information, Sampling
from pgnet.gp.model.objective import Objective

CONDITIONS = [(1, 0, 0), (0.5, 0, 0), (1, 1, 0), (0, 1, 0), (1, 0, 1), (1, 0, 0.5)]
TARGETS = {"ko": ("b", "knockout"), "drug": ("b", "inhibitor")}
FIXED = {"rate": 1.3, "decay": np.array([1, 0.7, 1.5, 1]), "mean": 0.2, "noise": 0.3}
FIXED |= {"scale": np.array([2, 1, 0.5, 1])}


def read(table):
    return pgnet.read(table, series="run", inputs=["egf", "ko", "drug"])


@pytest.fixture(scope="module")
def data():
    return read(experiment(np.random.default_rng(2), CONDITIONS * 2, TIMES))


def blocking(data):
    """The gains and levels of TARGETS, for the slow reference."""
    gain, held = np.ones(data.values.shape), np.full(data.values.shape, np.nan)
    gain[:, 1], out = 1 - data.inputs[:, 2], data.inputs[:, 1] == 1
    held[out, 1] = data.values[out & (data.times > 0), 1].mean()
    return data.inputs, gain, held


def test_the_likelihood_and_its_gradient(data):
    rng = np.random.default_rng(0)
    effects, (coupling, move) = (
        rng.normal(size=(4, 3)),
        rng.normal(0, 0.2, (2, 4, 4)) * (1 - np.eye(4)),
    )

    def slow(step):
        given = FIXED | {"coupling": coupling + step * move, "effects": effects, "order": 2}
        return reference_inputs.loglik(
            data.times, data.values, data.series, *blocking(data), **given
        )

    model = pgnet.GPNetwork(data, 2, True, **FIXED, effects=effects, targets=TARGETS)
    value, gradient = model.loglik_and_grad(coupling)
    assert value == model.loglik(coupling) == pytest.approx(slow(0), abs=1e-8)
    assert (gradient * move).sum() == pytest.approx(reference.slope(slow), rel=1e-7)
    with pytest.raises(pgnet.InputError, match="free: `effects`"):
        pgnet.GPNetwork(data, 2, True, **FIXED).loglik(coupling)


def test_replicates_and_doses_share_their_steps():
    table = experiment(np.random.default_rng(0), [(dose, 0, 0) for dose in (1, 2, 3)] * 3, TIMES)
    assert len(pgnet.GPNetwork(read(table))._model.likelihood.layout.steps) == len(TIMES)


@pytest.mark.parametrize("directed", [False, True])
def test_the_objective_and_its_information(data, directed):
    model = pgnet.GPNetwork(data, 1, directed, targets=TARGETS, shocks=False, delay=False)._model
    objective = Objective(decide(model))
    space, rng = objective.space, np.random.default_rng(1)
    z, move = 0.4 * rng.normal(size=(2, space.size))
    wanted = reference.slope(lambda step: objective(z + step * move)[0])
    assert objective(z)[1] @ move == pytest.approx(wanted, rel=1e-6)

    def laws(theta):
        given, parts = objective.values(theta), blocking(data)
        return [
            reference_inputs.joint(TIMES, *(p[data.series == s] for p in parts), order=1, **given)
            for s in range(6)
        ]

    centre, links = laws(z), np.arange(space.links)
    exact = np.zeros(space.links)
    for link in links:
        moved = laws(z + 1e-6 / space.width * (np.arange(len(z)) == link))
        for (mean, covariance), (other, changed) in zip(centre, moved, strict=True):
            shift, change = (
                (other - mean) / 1e-6,
                linalg.solve(covariance, changed - covariance) / 1e-6,
            )
            exact[link] += 2 * (
                shift @ linalg.solve(covariance, shift) + np.trace(change @ change) / 2
            )
    information = Information(Sampling(objective), objective.theta(z))
    np.testing.assert_allclose(
        information.of_each_edge(), information.matrix(links).diagonal()[links]
    )
    informed = exact > 1  # a node that is held has no use for its parents
    assert np.median(abs(np.log(information.of_each_edge()[informed] / exact[informed]))) < 0.5


@pytest.mark.parametrize("how", ["fit", "search", "exact"])
def test_each_method_finds_the_cascade(data, how, tmp_path):
    model = pgnet.GPNetwork(data, 1, True, targets=TARGETS, shocks=False)
    found = model.sample(100, method=how) if how == "exact" else getattr(model, how)()
    found.save(tmp_path / "result.nc")
    result = pgnet.load(tmp_path / "result.nc")
    assert arrows(result.edges(0.05)) == {("a", "b"), ("b", "c")}
    assert arrows(result.tables(0.05)["inputs.csv"], "input") == {("egf", "a")}
    assert result.inputs()["weight"][0] == pytest.approx(2, rel=0.15)
    assert how != "search" or result.ranking["inputs"][0] == [("egf", "a")]
    rest = result.predict([0, 20], {"egf": 1})["median"][4:]
    np.testing.assert_allclose(rest, [2, 1.8, -1.44, 0], atol=0.25)
    assert result.residuals().groupby("series").tail(-1).std().to_numpy() == pytest.approx(
        1, abs=0.15
    )


@pytest.mark.parametrize("begin", ["rest", "anywhere"])
def test_trajectories_against_the_joint_gaussian(data, begin):
    edges = [("a", "b"), ("b", "c")]
    result = pgnet.GPNetwork(data, 2, True, edges, targets=TARGETS, begin=begin).fit()
    values, new = result._fitted.typical, np.array([0.25, 4.2, 9])
    found = result.trajectories(new)
    order = np.argsort(np.append(TIMES, new))
    source = np.searchsorted(TIMES, np.append(TIMES, new)[order], "right") - 1
    seen = np.repeat(order < len(TIMES), 4)
    for number in (2, 5):
        rows = data.series == number
        parts = (part[rows][source] for part in blocking(data))
        mean, joint = reference_inputs.joint(
            np.append(TIMES, new)[order], *parts, order=2, **values
        )
        gain = linalg.solve(joint[np.ix_(seen, seen)], joint[np.ix_(seen, ~seen)]).T
        own = found[found["series"] == data.series_names[number]]
        wanted = mean[~seen] + gain @ (data.values[rows].ravel() - mean[seen])
        np.testing.assert_allclose(own["mean"], wanted, atol=1e-7)
        left = (joint[np.ix_(~seen, ~seen)] - gain @ joint[np.ix_(seen, ~seen)]).diagonal()
        spread = np.sqrt(abs(left - np.tile(values["noise"] ** 2, 3)))
        np.testing.assert_allclose(own["sd"], spread, rtol=0.2, atol=1e-4)
    if begin == "anywhere":
        with pytest.raises(pgnet.InputError, match="no path before"):
            result.trajectories([-1])


@pytest.mark.parametrize("how", ["search", "sample"])
def test_an_input_that_is_always_on_shows_against_the_start(how):
    table = experiment(np.random.default_rng(3), [(1, 0, 0)] * 8, TIMES * 2).query("time < 8")
    model = pgnet.GPNetwork(
        pgnet.read(table, series="run", inputs="egf", ignore=["ko", "drug"]), 1, True
    )
    result = model.sample(50) if how == "sample" else model.search()
    assert "at rest until" in repr(result)
    assert arrows(result.inputs(), "input") == {("egf", "a")}
    assert result.inputs()["weight"][0] == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize("directed", [False, True])
def test_the_ready_made_model_has_the_same_density(data, directed):
    model = pgnet.GPNetwork(data, 1 + directed, directed, [("a", "b")], targets=TARGETS)
    objective, built = Objective(decide(model._screened())), model.to_pymc()
    z = 0.3 * np.random.default_rng(0).normal(size=objective.space.size)
    parts = {f"{name}_z": part for name, part in objective.space.split(z).items() if len(part)}
    from pymc.model.transform.conditioning import remove_value_transforms

    found = remove_value_transforms(built).compile_logp(mode="FAST_COMPILE")(parts)
    priors, loadings = stats.norm.logpdf(z), objective.space.slices["loadings"]
    priors[loadings] = stats.t.logpdf(z[loadings], 3)
    wanted = objective.loglik(z) + priors.sum()
    assert ("delay" in built.named_vars, "shocks" in built.named_vars) == (directed, directed)
    assert found == pytest.approx(wanted, rel=1e-9)
    assert pd.Index(built.coords["input"]).tolist() == ["egf", "ko", "drug"]
