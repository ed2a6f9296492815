import cloudpickle
import numpy as np
import pymc as pm
import pytensor
import pytest
import reference_rewiring as reference
from scipy import special

import pgnet


@pytest.fixture(autouse=True)
def without_compiling():
    """These graphs are small. The model in models/ runs on the default back end."""
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


SPINS = np.array(
    [[[1, 1, np.nan], [-1, -1, np.nan]], [[1, np.nan, -1], [-1, -1, 1]], [[1, 1, 1], [1, -1, -1]]]
)
FIXED = {"strength": 0.7 * (1 - np.eye(3)), "bias": np.array([0.1, -0.2, 0.3]), "density": 0.2}
FIXED |= {"stability": 0.8, "transitivity": 1.2}


def test_the_density_sums_to_the_evidence():
    logp = pgnet.HTERGM(reference.table_of(SPINS), **FIXED).to_pymc().compile_logp()
    terms = [
        logp(
            {
                "graphs": np.insert(bits[1:], 1, [0, 0]).reshape(3, 3),
                "missing": bits[:1].astype(int),
            }
        )
        for bits in (reference.states_of(8) > 0).astype("int8")
    ]
    assert special.logsumexp(terms) == pytest.approx(reference.posterior(SPINS, **FIXED)[2])


def test_the_step_against_enumeration():
    with pgnet.HTERGM(reference.table_of(SPINS), **FIXED).to_pymc() as model:
        step, point, total = (
            cloudpickle.loads(cloudpickle.dumps(pgnet.GraphStep(rng=1))),
            model.initial_point(),
            0.0,
        )
    for _ in range(8000):
        point = step.step(point)[0]
        total += point["graphs"] / 8000
    np.testing.assert_allclose(total, reference.posterior(SPINS, **FIXED)[0], atol=0.03)


@pytest.mark.parametrize("method", ["exact", "pseudo"])
def test_the_default_model(method, rewiring):
    table = rewiring.table.iloc[:180:6, :5]
    model = pgnet.HTERGM(table, bias="varying").to_pymc(method)
    rng, point = np.random.default_rng(0), model.initial_point()
    point = {
        n: rng.normal(v, 0.3)
        if v.dtype.kind == "f"
        else rng.integers(2, size=v.shape, dtype=v.dtype)
        for n, v in point.items()
    }
    parts = model.replace_rvs_by_values([model[name] for name in ("strength", "bias", "spins")])
    strength, bias, found = model.compile_fn(
        parts, inputs=model.value_vars, on_unused_input="ignore"
    )(point)
    wanted = 0.0
    for t, spins in enumerate(np.split(2 * table.iloc[:, 1:].to_numpy() - 1, 3)):
        half = np.zeros((4, 4))
        half[np.triu_indices(4, 1)] = point["graphs"][t] * strength
        exact = reference.emission(half + half.T, bias[t])[(spins > 0) @ [8, 4, 2, 1]].sum()
        wanted += exact if method == "exact" else reference.pseudo(half + half.T, bias[t], spins)
    assert found == pytest.approx(wanted)

    logp = model.compile_logp()
    for name in ("strength_score", "bias_score"):
        way = rng.normal(0, 1e-6, point[name].shape)
        slope = model.compile_dlogp([model[name]])(point) @ way.ravel()
        rise = logp(point | {name: point[name] + way}) - logp(point | {name: point[name] - way})
        assert slope == pytest.approx(rise / 2, rel=1e-5)
    with model:
        assert {var.name for var in pgnet.GraphStep().vars} == {"graphs", "positive"}
        assert set(np.unique(pm.draw(model["graphs"], 20, random_seed=0))) == {0, 1}


def test_own_priors_need_pymc(rewiring):
    with pytest.raises(pgnet.InputError, match="to_pymc"):
        pgnet.HTERGM(rewiring.table, density=pm.Normal.dist()).sample()
    with pytest.raises(pgnet.InputError, match=r"shape \(6,\)"):
        pgnet.HTERGM(rewiring.table, bias=pm.Normal.dist(shape=3)).to_pymc()


def mean_of_steps(model, name, steps):
    step, point, total = pgnet.GraphStep(model=model, rng=1), model.initial_point(), 0.0
    assert {variable.name for variable in step.vars} == set(point)
    for _ in range(steps):
        point = step.step(point)[0]
        total += point[name] / steps
    return total


@pytest.mark.parametrize("case", ["density", "copy", "strength", "signs", "missing"])
def test_the_step_in_a_changed_model_uses_that_models_parameters(case):
    spins, fixed = SPINS, FIXED | {"density": -1.5}
    free = {"density": None} if case in ("density", "copy") else {"strength": "shared"}
    model = pgnet.HTERGM(reference.table_of(SPINS), **fixed | free).to_pymc()
    signs = {"typical_strength": 0.7, "share_positive": 0.5, "positive": np.ones(3, int)}
    changes = {
        "strength": {"typical_strength": 3.0, "share_positive": 0.1, "strength": np.full(3, 0.7)},
        "signs": signs,
        "missing": signs | {"missing": np.zeros(1, int)},
    }
    model = pm.do(model, changes.get(case, {"density": -1.5}))
    if case == "missing":
        spins = SPINS.copy()
        spins[1, 0, 1] = -1
    found = mean_of_steps(model.copy() if case == "copy" else model, "graphs", 4000)
    np.testing.assert_allclose(found, reference.posterior(spins, **fixed)[0], atol=0.04)


def test_the_step_with_the_graphs_held_fixed():
    model = pgnet.HTERGM(reference.table_of(SPINS), **FIXED).to_pymc()
    model = pm.do(model, {"graphs": np.array([[1, 0, 0]] * 3, "int8")})
    # The missing spin has one neighbour, whose spin is 1.
    wanted = special.expit(2 * (0.7 + FIXED["bias"][1]))
    assert mean_of_steps(model, "missing", 2000) == pytest.approx([wanted], abs=0.04)
