"""Everything that a user copies must run."""

import re
import runpy
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]


def test_model_with_own_priors():
    weight = posterior_of("own_priors")
    low, high = weight["weight"].quantile([0.01, 0.99], ("chain", "draw")).to_numpy()
    assert low[0] > 0
    assert low[1] < 0 < high[1]


def posterior_of(name):
    return runpy.run_path(ROOT / f"models/{name}.py", run_name="__main__")["idata"].posterior


def test_the_papers_model():
    np.testing.assert_allclose(
        posterior_of("paper")["w"].mean(("chain", "draw")), [0.9, -0.6], atol=0.3
    )


def test_horseshoe_model():
    weight = posterior_of("horseshoe")["weight"].median(("chain", "draw")).to_numpy()
    assert weight[0] > 0.35
    assert abs(weight[1:]).max() < 0.12


def test_hierarchical_model():
    weight = posterior_of("hierarchical")["weight"].mean(("chain", "draw")).to_numpy().ravel()
    assert np.corrcoef(weight, [0.1, 0.4, 0.6, 0.9, 1.2])[0, 1] > 0.7
    assert weight.mean() == pytest.approx(0.64, abs=0.3)


def test_perturbation_model():
    means = posterior_of("perturbation").mean(("chain", "draw"))
    np.testing.assert_allclose(means["weight"], 0.8, atol=0.08)
    np.testing.assert_allclose(means["effect"][:, 0], [3, 0], atol=0.2)


def test_rewiring_model():
    names = runpy.run_path(ROOT / "models/rewiring.py", run_name="__main__")
    found = names["idata"].posterior["graphs"].mean(("chain", "draw")).to_numpy()
    assert ((found > 0.5) == names["truth"].graphs[:, *np.triu_indices(6, 1)]).mean() > 0.85


def test_workflow_notebook():
    notebook = nbformat.read(ROOT / "notebooks/bayesian_workflow.ipynb", as_version=4)
    check = """
assert result.converged and result.method == "exact"
ranked = result.edges().set_index(["source", "target"])
assert ranked["selected"][twins].sum() >= 2 and ranked["weight"][twins].min() > 0
assert ranking.index[0] == "network"
"""
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook).execute()


def test_rewiring_notebook():
    notebook = nbformat.read(ROOT / "notebooks/rewiring.ipynb", as_version=4)
    check = "assert result.converged and wrong.sum().max() < 0.3 * len(truth.edges())"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook).execute()


@pytest.mark.parametrize("page", ["rewiring", "relaxations", "directed"])
def test_code_on_simulated_data(page):
    names = {}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL
    ):
        exec(block, names)
    assert names["result"].edges()["selected"].any()


def test_perturbation_notebook():
    notebook = nbformat.read(ROOT / "notebooks/perturbation.ipynb", as_version=4)
    check = """
likeliest = result.edges()[:3]
assert set(likeliest["source"] + likeliest["target"]) == {"RAFMEK", "MEKERK", "ERKFOXO"}
"""
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook).execute()


def test_code_that_adds_a_penalty():
    names = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)[1],
        names,
    )
    shrunk = abs(names["beta"].value).sum()
    names["stated"].solve()
    assert 0 < shrunk < abs(names["beta"].value).sum()


def test_notebook():
    notebook = nbformat.read(ROOT / "notebooks/first_network.ipynb", as_version=4)
    check = """
for found in (result, gappy):
    ranked = found.edges().set_index(["source", "target"])
    assert set(ranked.index[:3]) <= set(twins) and (ranked["probability"][twins] > 0.5).sum() >= 4
assert result.edges().set_index(["source", "target"])["selected"][twins].sum() >= 4
assert all(found.converged for found in (result, gappy, small, full))
"""
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_paper_notebook_at_a_reduced_size():
    notebook = nbformat.read(ROOT / "notebooks/paper_experiment.ipynb", as_version=4)
    (sizes,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    sizes.source = "RUNS, READINGS = 4, [10, 2000]"
    check = """
assert joined.min() > apart.max() > 0
assert len(fits) == 1024 and fits["converged"].all()
assert ranks.xs(2000, level="readings")[["loglik", "bic"]].to_numpy().tolist() == [[4, 1], [16, 1]]
"""
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook).execute()


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/pymc.md", "docs/sampling.md", "docs/search.md", "docs/simulation.md"],
)
def test_code_in_the_manual(page, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("table.csv", index=False)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(block, names)
    assert names["data"].nodes == tuple("abcd")
