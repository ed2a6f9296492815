"""Files that released versions wrote still give the numbers that they gave then."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pinned import FOLDER, numbers

import pgnet
from pgnet.saving.migrations import MIGRATIONS
from pgnet.saving.schema import FORMAT, Record

# Format 1's release took residuals at the plain mean of the draws, which can fit far worse than
# they do. They now come from one system that fits as well as the draws.
CORRECTED = {
    ("format1_baseline_paths", "residuals"),
    ("format1_inputs_paths", "residuals"),
    ("format1_inputs_undirected", "residuals"),
    ("format1_paths", "residuals"),
}


def released(name):
    return pgnet.load(FOLDER / f"format1_{name}.nc")


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", sorted(file.stem for file in FOLDER.glob("*.nc")))
def test_a_released_file_gives_its_pinned_numbers(name, saved_again, tmp_path):
    result = pgnet.load(FOLDER / f"{name}.nc")
    if saved_again:
        result.save(tmp_path / "again.nc")
        assert xr.load_dataset(tmp_path / "again.nc").attrs["pgnet_format"] == FORMAT
        result, first = pgnet.load(tmp_path / "again.nc"), result
        assert repr(result) == repr(first)
    found, pins = numbers(result), json.loads((FOLDER / f"{name}.json").read_text())
    for title, columns in pins.items():
        table, pinned = pd.DataFrame(found[title])[list(columns)], pd.DataFrame(columns)
        if (name, title) in CORRECTED:
            assert table.isna().equals(pinned.isna())
            loglik = result.model.likelihood.value_at(result._fitted.typical)
            assert result.model.baseline.weight * loglik >= pins["loglik"]["loglik"][0]
        else:
            pd.testing.assert_frame_equal(table, pinned, rtol=1e-6, atol=1e-8, obj=title)


@pytest.mark.parametrize("how", ["fit", "search", "sample"])
def test_files_of_format_1_open(how):
    """Each is the result on 40 simulated rows in which x1 and x2 move together, and x3 is alone."""
    result = released(how)
    assert result.edges().query("selected")[["source", "target"]].to_numpy().tolist() == [
        ["x1", "x2"]
    ]
    assert np.isfinite(result.forecast(2)["mean"]).all()
    assert how != "sample" or result.idata.posterior.sizes["draw"] == 10
    assert how != "search" or result.best == [("x1", "x2")]


@pytest.mark.parametrize("how", ["relax", "gibbs", "paths"])
def test_other_kinds_of_format_1_open(how):
    """Each is the result on simulated rows in which the first two of three nodes are joined."""
    result = released(how)
    assert set(result.to_networkx().edges) == {result.nodes[:2]}
    assert all(len(table) for table in result.tables().values())


def test_format_1_states_the_model_that_was_computed():
    plain, given = released("fit").model, released("nuts").model
    assert (plain.offsets, plain.shared_response, plain.begin) == (False, False, "rest")
    assert np.isnan(plain.belief).all()
    assert given.graph_is_given
    assert given.lost_priors
    fit, paths = released("inputs_fit").model, released("inputs_paths").model
    assert (fit.full_forms["rate"], paths.full_forms["rate"]) == ("shared", "each")
    assert (paths.delay, paths.begin) == (False, "anywhere")
    assert paths.targets[0]._asdict() == {"input": "ko", "node": "b", "kind": "knockout"}
    assert released("sample")._request == (10, 4, 1)


def test_format_1_keeps_beliefs_in_pairs_and_a_fixed_rate_at_order_1():
    flags = dict.fromkeys(("offsets", "shared_response", "shocks", "normalised", "drift"))
    stated = {"data": Record("Data", {}), "pairs": np.eye(2), "directed": True, "order": 1}
    model = Record("Settings", flags | stated | {"forms": {"rate": None}})
    fields = {
        "method": "exact",
        "_fitted": Record("Fitted", {"settings": model, "draws": {}, "fixed": {}}),
        "_plan": Record("Plan", {"belief": np.array([0.3, 1.0, 0.7])}),  # the last is an input's
    }
    found = MIGRATIONS[1](Record("Posterior", fields)).fields["fitted"].fields["model"].fields
    assert found["belief"].tolist() == [0.3, 1.0]
    assert found["forms"] == {"rate": None}


def test_undirected_edges_from_a_directed_model_say_so():
    merged, arrows = released("inputs_undirected"), released("inputs_paths")
    assert (merged.directed, merged.model.directed, len(merged.edges())) == (False, True, 6)
    assert "an arrow in either direction" in repr(merged)
    assert "either direction" not in repr(arrows)
