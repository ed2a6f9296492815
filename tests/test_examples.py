"""Everything that a user copies must run."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]


def test_model_with_own_priors():
    weight = runpy.run_path(ROOT / "models/own_priors.py", run_name="__main__")["idata"].posterior
    low, high = weight["weight"].quantile([0.01, 0.99], ("chain", "draw")).to_numpy()
    assert low[0] > 0
    assert low[1] < 0 < high[1]


def test_notebook():
    notebook = nbformat.read(ROOT / "notebooks/first_network.ipynb", as_version=4)
    check = """
for found in (result, gappy):
    assert set(twins) <= set(found.edges().query("selected").set_index(["source", "target"]).index)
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
    "page", ["README.md", "docs/pymc.md", "docs/search.md", "docs/simulation.md"]
)
def test_code_in_the_manual(page, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("table.csv", index=False)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(block, names)
    assert names["data"].nodes == tuple("abcd")
