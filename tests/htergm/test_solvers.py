"""The structured solvers against cvxpy, and both against the objective's definition."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
import reference_rewiring as reference
from hypothesis import given, settings
from hypothesis import strategies as st

import pgnet
from pgnet.htergm.panel import Panel
from pgnet.htergm.relax import convex, nodes
from pgnet.htergm.relax.solver import fused
from pgnet.htergm.relax.solver.problem import Penalty, objective

pytestmark = pytest.mark.filterwarnings("error::pgnet.FitWarning")


def spins_of(rng, size, counts, missing=0.0):
    """Nodes that copy a common cause, more or less. The first and last samples make all vary."""
    total = sum(counts)
    spins = np.sign(
        rng.normal(size=(total, size)) + rng.normal(size=(total, 1)) * rng.normal(size=size)
    )
    spins[rng.random(spins.shape) < missing] = np.nan
    spins[0], spins[-1] = rng.choice([-1, 1], size), 0
    spins[-1] = -spins[0]
    return np.split(spins, np.cumsum(counts)[:-1])


def model_of(spins, **options):
    return pgnet.HTERGM(reference.table_of(spins), range(len(spins) + 1), **options)


def values_of(result, spins, *penalty, strength=None):
    beta = result.coefficients.to_numpy()
    rows = [None] * len(result.nodes) if strength is None else np.moveaxis(strength, -2, 0)
    return np.array(
        [reference.objective(spins, i, beta[:, i], *penalty, row) for i, row in enumerate(rows)]
    )


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("formulation", ["regression", "edges", "edges by epoch"])
@pytest.mark.parametrize(("size", "counts"), [(14, [1] * 12), (5, [1, 40, 0, 3, 25])])
def test_both_solvers_reach_one_minimum(size, counts, formulation, norm):
    rng = np.random.default_rng(size)
    spins, half = (
        spins_of(rng, size, counts, 0.1),
        rng.uniform(-0.5, 0.5, (len(counts), size, size)),
    )
    strength = {"edges": half[0] + half[0].T, "edges by epoch": half + half.mT}.get(formulation)
    model, penalty = model_of(spins, strength=strength), (0.05, 0.3, norm)
    fast, slow = (
        model.relax(formulation.split()[0], *penalty, solver, workers=1)
        for solver in ("auto", "cvxpy")
    )
    found, wanted = (
        values_of(result, spins, *penalty, strength=strength) for result in (fast, slow)
    )
    np.testing.assert_allclose(found, wanted, rtol=2e-7)
    np.testing.assert_allclose(fast.objective, found, rtol=1e-12)
    assert ((found - wanted) / found).max() <= fast.gap + 1e-9 <= 1.1e-7
    assert 0.1 < (fast.coefficients == 0).mean() < 0.99
    assert (fast.coefficients.diff("epoch") == 0).mean() > 0.3


@settings(max_examples=60)
@given(
    st.integers(0, 10**6),
    st.integers(2, 40),
    st.lists(st.sampled_from([0, 1, 1, 2, 30]), max_size=9),
    st.sampled_from([0.0, 0.003, 0.03, 0.2, 5.0]),
    st.sampled_from([0.0, 0.01, 0.2, 2.0, 1e9]),
    st.sampled_from([1, 2]),
    st.sampled_from(["regression", "edges"]),
)
def test_any_problem_is_certified(seed, size, counts, sparsity, fusion, norm, formulation):
    rng = np.random.default_rng(seed)
    spins = spins_of(rng, size, [2, *counts], 0.2)
    result = model_of(spins, strength=0.7).relax(formulation, sparsity, fusion, norm, workers=1)
    strength = np.full((size, size), 0.7) if formulation == "edges" else None
    np.testing.assert_allclose(
        result.objective,
        values_of(result, spins, sparsity, fusion, norm, strength=strength),
        atol=1e-9,
    )
    assert abs(result.gap) <= 1e-6


def problem_of(size, counts):
    table = reference.table_of(spins_of(np.random.default_rng(0), size, counts))
    return nodes.Regressions.of(Panel.of(pgnet.read(table), None, None)).problem(1)


@pytest.mark.parametrize("norm", [1, 2])
def test_a_warm_start_ends_where_a_cold_one_does(norm):
    problem, warm = problem_of(60, [1] * 20), np.zeros((20, 60))
    for sparsity in (0.4, 0.25, 0.1):
        penalty, cold = Penalty(sparsity, 1.0, norm), np.zeros_like(warm)
        bounds = [nodes.minimise(problem, penalty, b) for b in (warm, cold)]
        values = [objective(problem, penalty, b) for b in (warm, cold)]
        assert max(bounds) <= min(values) <= max(values) <= min(bounds) * (1 + 3e-7)


def test_a_solver_that_stops_early_is_reported(rewiring, monkeypatch):
    solve = fused.solve
    monkeypatch.setattr(fused, "solve", lambda *given: solve(*given[:-1], 1e-2))
    with pytest.warns(pgnet.FitWarning, match="above its minimum"):
        assert not pgnet.HTERGM(rewiring.table).relax(sparsity=0.05, fusion=0.1).converged


def test_cvxpy_is_not_taken_at_its_word(rewiring, monkeypatch):
    monkeypatch.setattr(convex, "_SOLVERS", {"SCS": {"eps_abs": 1e-2, "eps_rel": 1e-2}})
    with pytest.warns(pgnet.FitWarning, match="above its minimum"):
        pgnet.HTERGM(rewiring.table).relax("regression", 0.05, 0.1, 2, "cvxpy", workers=1)


def test_constraints(rewiring):
    model, options = pgnet.HTERGM(rewiring.table), {"solver": "cvxpy", "workers": 1}
    free = model.relax(sparsity=0.05, fusion=0.1)
    held = model.relax(
        sparsity=0.05, fusion=0.1, constraints=lambda name, b: [b >= 0] * (name != "x0"), **options
    )
    assert free.coefficients[:, 1:].min() < -0.3
    assert held.coefficients[:, 1:].min() == 0
    np.testing.assert_allclose(held.coefficients[:, 0], free.coefficients[:, 0], atol=2e-3)
    with pytest.raises(pgnet.InputError, match="contradict"):
        model.relax(sparsity=0.1, fusion=0.1, constraints=lambda _, b: [b >= 1, b <= 0], **options)


def test_a_path_in_cvxpy_takes_the_memory_of_one_solve():
    problem, peaks = problem_of(40, [1] * 30), []
    tracemalloc.start()
    for sparsity in (0.4, 0.3, 0.25, 0.2):
        stated = convex.state(problem, Penalty(sparsity, 1.0, 1))
        stated.get_problem_data(cp.SCS)
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[-1] < min(3 * peaks[0], 3e7)
