import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pgnet


@pytest.fixture
def data(table):
    frame = table[:80].rename(columns={"a": "=SUM(A1)", "b": "π/<b>", "c": "NA"})
    dates = pd.Timestamp("2021-03-01", tz="UTC") + pd.to_timedelta(frame["time"], "D")
    frame.loc[5, "d"] = np.nan
    return pgnet.read(frame.assign(time=dates, flat=1, who=["02", "2"] * 40), series="who")


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
@pytest.mark.parametrize("how", ["fit", "search", "sample"])
def test_everything_works_again(data, how, tmp_path):
    model = pgnet.GPNetwork(data, directed=how == "fit", offsets=True)
    result = model.sample(50) if how == "sample" else getattr(model, how)()
    result.save(tmp_path / "result.nc")
    loaded = pgnet.load(tmp_path / "result.nc")
    assert (type(loaded), repr(loaded)) == (type(result), repr(result))
    for name in ("edges", "trajectories", "forecast", "filled", "residual_checks"):
        pd.testing.assert_frame_equal(
            getattr(loaded, name)(), getattr(result, name)(), check_exact=True
        )
    for name, table in result.tables().items():
        pd.testing.assert_frame_equal(loaded.tables()[name], table, check_exact=True)
    if how == "sample":
        xr.testing.assert_identical(loaded.idata, result.idata)
        assert pgnet.compare({"a": loaded}, 0.1).equals(pgnet.compare({"a": result}, 0.1))
    assert [path.name for path in tmp_path.iterdir()] == ["result.nc"]


def test_in_a_new_process(table, tmp_path):
    result = pgnet.GPNetwork(table[:60]).sample(50)
    result.save(tmp_path / "result.nc")
    code = "import pgnet; r = pgnet.load('result.nc'); "
    code += "print(r.trajectories().to_csv(), r.forecast().to_csv())"
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert shown == f"{result.trajectories().to_csv()} {result.forecast().to_csv()}\n"


@pytest.mark.parametrize("how", ["fit", "search", "sample"])
def test_files_of_format_1_open(how):
    """Each is the result on 40 simulated rows in which x1 and x2 move together, and x3 is alone."""
    result = pgnet.load(Path(__file__).with_name("files") / f"format1_{how}.nc")
    assert result.edges().query("selected")[["source", "target"]].to_numpy().tolist() == [
        ["x1", "x2"]
    ]
    assert np.isfinite(result.forecast(2)["mean"]).all()
    assert how != "sample" or result.idata.posterior.sizes["draw"] == 10
    assert how != "search" or result.best == [("x1", "x2")]


def test_a_failed_write_leaves_the_old_file(table, tmp_path, monkeypatch):
    def fail(_, path, **__):
        path.write_text("half")
        raise OSError("disk full")

    (tmp_path / "result.nc").write_text("old")
    monkeypatch.setattr(xr.Dataset, "to_netcdf", fail)
    with pytest.raises(OSError, match="disk full"):
        pgnet.GPNetwork(table).fit().save(tmp_path / "result.nc")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_files_that_cannot_be_opened(tmp_path):
    whole = (Path(__file__).with_name("files") / "format1_fit.nc").read_bytes()
    (tmp_path / "cut.nc").write_bytes(whole[: len(whole) // 2])
    xr.Dataset().to_netcdf(tmp_path / "other.nc")
    xr.Dataset(attrs={"pgnet_format": 2}).to_netcdf(tmp_path / "new.nc")
    for name, message in {
        "cut": "damaged",
        "other": "not a result",
        "new": "newer",
        "no": "no such",
    }.items():
        with pytest.raises(pgnet.InputError, match=message):
            pgnet.load(tmp_path / f"{name}.nc")


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
@pytest.mark.parametrize("how", ["regression", "edges", "sample"])
def test_a_rewiring_network_works_again(rewiring, how, tmp_path):
    table = rewiring.table.rename(columns={"x0": "=SUM(A1)", "x1": "π/<b>", "x2": "NA"})
    dates = pd.Timestamp("2021-03-01") + pd.to_timedelta(table["time"], "D")
    model = pgnet.HTERGM(
        table.assign(time=dates, flat=1, x3=table["x3"] + np.linspace(0, 0.5, 480))
    )
    result = model.sample(50) if how == "sample" else model.relax(how)
    result.save(tmp_path / "result.nc")
    loaded = pgnet.load(tmp_path / "result.nc")
    assert (type(loaded), repr(loaded)) == (type(result), repr(result))
    for name, table in result.tables().items():
        pd.testing.assert_frame_equal(loaded.tables()[name], table, check_exact=True)
    array = "idata" if how == "sample" else "coefficients"
    xr.testing.assert_identical(getattr(loaded, array), getattr(result, array))


@pytest.mark.parametrize("how", ["relax", "gibbs", "paths"])
def test_other_kinds_of_format_1_open(how):
    """Each is the result on simulated rows in which the first two of three nodes are joined."""
    result = pgnet.load(Path(__file__).with_name("files") / f"format1_{how}.nc")
    assert set(result.to_networkx().edges) == {result.nodes[:2]}
    assert all(len(table) for table in result.tables().values())
