import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from scipy import optimize, special

import pgnet
from pgnet.htergm.panel import Panel
from pgnet.htergm.relax import graph, nodes
from pgnet.htergm.relax.solver.refit import refit

GIVEN = {"sparsity": 0.08, "fusion": 0.1}


def edge_set(table):
    table = table[table["selected"]] if "selected" in table else table
    return set(zip(table["source"], table["target"], table["epoch"], strict=True))


def wrong(result, truth):
    return len(edge_set(result.edges()) ^ edge_set(truth.edges()))


@pytest.mark.parametrize(
    ("strength", "options"),
    [
        (None, {}),
        (None, {"criterion": "cv"}),
        (None, {"norm": 2}),
        (None, {"fusion": 0.06}),
        *((form, {"formulation": "edges"}) for form in ("each", "shared", "varying", "true")),
    ],
)
def test_chosen_penalties_find_the_graphs(rewiring, strength, options):
    model = pgnet.HTERGM(
        rewiring.table, strength=rewiring.strength if strength == "true" else strength
    )
    result = model.relax(**options)
    static = wrong(model.relax(fusion=1e6), rewiring)
    assert wrong(result, rewiring) < min(static, 0.2 * len(rewiring.edges()))
    both = (
        result.edges().query("selected").merge(rewiring.edges(), on=["source", "target", "epoch"])
    )
    assert (both["weight_x"] * both["weight_y"] > 0).all()
    if strength in ("each", "varying"):
        found = result.strength.to_numpy()
        assert abs(found - rewiring.strength)[rewiring.graphs & (found != 0)].mean() < 0.15


@pytest.mark.parametrize("criterion", ["bic", "cv"])
@pytest.mark.parametrize(("epochs", "samples", "drift"), [(40, 1, 0), (10, 30, 0), (10, 30, 1)])
def test_data_without_edges(epochs, samples, drift, criterion):
    bias = np.linspace(-drift, drift, epochs)[:, None] + np.linspace(-0.5, 0.5, 10)
    table = pgnet.simulate_rewiring(10, epochs, samples, 0.0, bias).table
    assert not pgnet.HTERGM(table).relax(criterion=criterion).edges()["selected"].any()


def test_refit_against_scipy(rewiring):
    problem = nodes.Regressions.of(Panel.of(pgnet.read(rewiring.table), None, None)).problem(2)
    edges = np.random.default_rng(0).random((8, 6)) < 0.5
    for varying in (False, True):
        labels = graph.labels(2, edges, np.arange(8) // 3, varying)
        found, loglik = refit(problem, labels)

        def fit(x, labels=labels):
            return special.log_expit(
                (problem.design * np.append(0, x)[labels].repeat(60, axis=0)).sum(axis=1)
            ).sum()

        best = optimize.minimize(lambda x, fit=fit: x @ x / 8 - fit(x), np.zeros(labels.max())).x
        np.testing.assert_allclose(found, np.append(0, best)[labels], atol=1e-3)
        assert loglik == pytest.approx(fit(best), abs=1e-2)


def test_an_edge_needs_both_regressions(rewiring):
    result = pgnet.HTERGM(rewiring.table).relax(sparsity=0.02, fusion=0.02, cutoff=0.3)
    beta, table = result.coefficients.to_numpy(), result.edges()
    epoch, one, other = np.nonzero(np.triu((beta * beta.mT > 0) & (abs(beta + beta.mT) > 0.6), 1))
    assert edge_set(table) == {
        (f"x{i}", f"x{j}", t) for t, i, j in zip(epoch, one, other, strict=True)
    }
    assert list(table)[:6] == ["source", "target", "weight", "probability", "selected", "epoch"]
    assert table["probability"].isna().all()
    graphs = np.zeros(beta.shape, int)
    graphs[epoch, one, other] = 1
    changes = result.changes().sort_index()
    assert changes["appear"][1:].tolist() == (np.diff(graphs, axis=0) > 0).sum(axis=(1, 2)).tolist()
    assert changes["vanish"][1:].tolist() == (np.diff(graphs, axis=0) < 0).sum(axis=(1, 2)).tolist()
    assert result.changes().eval("appear + vanish").is_monotonic_decreasing


@pytest.mark.parametrize("norm", [1, 2])
def test_constant_empty_and_copied_nodes(rewiring, norm):
    table = rewiring.table.assign(twin=rewiring.table["x0"])
    padded = table.assign(always=1, never=np.nan)[["always", *table, "never"]]
    with pytest.warns(pgnet.FitWarning, match="'always' is constant|'never' has no readings"):
        result = pgnet.HTERGM(padded).relax(norm=norm)
    assert np.isfinite(result.coefficients).all()
    assert {("x0", "twin", t) for t in range(8)} <= edge_set(result.edges())
    pd.testing.assert_frame_equal(result.edges(), pgnet.HTERGM(table).relax(norm=norm).edges())


def test_a_rare_node_under_cross_validation(rewiring):
    table = rewiring.table.assign(rare=np.arange(480) == 7)
    result = pgnet.HTERGM(table).relax(criterion="cv")
    assert result.converged
    assert wrong(result, rewiring) < 0.2 * len(rewiring.edges())


def test_unequal_epochs_and_an_absent_node():
    table = pgnet.simulate_rewiring(3, 5, [1, 40, 0, 3, 30], 1.0, density=-5).table
    table.loc[table["time"] > 3, "x2"] = np.nan
    result = pgnet.HTERGM(table, 5, strength=0.5).relax("edges", 0.002, 1.0)
    assert result.epochs["samples"].tolist() == [1, 40, 0, 3, 30]
    assert result.changes().sort_index()["edges"].tolist() == [3, 3, 3, 3, 1]
    assert not result.changes()[["appear", "vanish"]].any(axis=None)


def test_the_order_of_rows_and_the_labels_do_not_matter(rewiring):
    shuffled = rewiring.table.sample(frac=1, random_state=0)
    shuffled.iloc[:, 1:] = 2 * shuffled.iloc[:, 1:] - 1
    found, wanted = (pgnet.HTERGM(t).relax(criterion="cv") for t in (shuffled, rewiring.table))
    pd.testing.assert_frame_equal(found.edges(), wanted.edges())


def test_an_interrupted_run_resumes(rewiring, tmp_path, monkeypatch):
    model, minimise, solved = pgnet.HTERGM(rewiring.table), nodes.minimise, []
    wanted = model.relax(**GIVEN).coefficients

    def counted(problem, *given):
        solved.append(problem.bias)
        if len(solved) == 4:
            raise KeyboardInterrupt
        return minimise(problem, *given)

    monkeypatch.setattr(nodes, "minimise", counted)
    with pytest.raises(KeyboardInterrupt):
        model.relax(**GIVEN, workers=1, checkpoint=tmp_path)
    assert model.relax(**GIVEN, workers=1, checkpoint=tmp_path).coefficients.equals(wanted)
    assert solved == [0, 1, 2, 3, 3, 4, 5]
    model.relax(sparsity=0.2, fusion=0.1, checkpoint=tmp_path)
    assert len(solved) == 13


def test_a_checkpoint_never_answers_for_other_constraints(rewiring, tmp_path):
    model = pgnet.HTERGM(rewiring.table.iloc[:120, :4])
    options = GIVEN | {"solver": "cvxpy", "workers": 1, "checkpoint": tmp_path}
    for limit in (0.2, 0.1):
        found = model.relax(**options, constraints=lambda _, b: [b <= limit])  # noqa: B023
        assert found.coefficients.max() == pytest.approx(limit, abs=1e-5)


def test_on_a_dask_cluster(rewiring):
    model = pgnet.HTERGM(rewiring.table)
    with LocalCluster(
        n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1"
    ) as cluster:
        found = model.relax(fusion=0.1, cluster=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    pd.testing.assert_frame_equal(found.edges(), model.relax(fusion=0.1).edges())


def test_solutions_too_dense_to_keep(rewiring, monkeypatch):
    monkeypatch.setattr(nodes, "MOST_ENTRIES", 10)
    for options in (GIVEN, {}):
        with pytest.raises(pgnet.InputError, match="raise `sparsity`"):
            pgnet.HTERGM(rewiring.table).relax(**options)


@pytest.mark.parametrize(
    ("model", "call", "message"),
    [
        ({}, {"norm": 3}, "`norm` must be 1 or 2"),
        ({}, {"formulation": "eq4"}, "'regression' or 'edges'"),
        ({}, {"sparsity": -1}, "`sparsity` must be a number from 0"),
        ({}, {"fusion": np.nan}, "`fusion` must be a number from 0"),
        ({}, {"constraints": print}, "needs solver='cvxpy'"),
        ({"epochs": 0}, {}, "whole number"),
        ({"epochs": [1, 7]}, {}, "Row 0 lies outside"),
        ({"strength": np.tri(6)}, {}, "symmetric"),
        ({"bias": [1, 2]}, {}, r"shape \(6,\) or \(8, 6\)"),
        ({"density": np.inf}, {}, "finite"),
    ],
)
def test_bad_settings(rewiring, model, call, message):
    with pytest.raises(pgnet.InputError, match=message):
        pgnet.HTERGM(rewiring.table, **model).relax(**call)
