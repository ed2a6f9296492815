import dataclasses
import errno
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from experiments import TIMES, experiment
from pinned import FOLDER

import pgnet
from pgnet.gp.model.baseline import Baseline

pytestmark = pytest.mark.filterwarnings("ignore::pgnet.FitWarning")

FEW = {"draws": 20, "chains": 2, "workers": 1}
ZONES = [None, "Europe/Berlin"]  # whose clocks changed on 28 March 2021


def dates(days, zone):
    return pd.Timestamp("2021-03-25", tz=zone) + pd.to_timedelta(days, "D")


def reopened(result, folder):
    result.save(folder / "result.nc")
    assert [path.name for path in folder.iterdir()] == ["result.nc"]
    return pgnet.load(folder / "result.nc")


def assert_the_same(loaded, result):
    """All that a user can ask of the two results is equal, to the last digit and in its types."""
    assert (type(loaded), repr(loaded)) == (type(result), repr(result))
    assert (loaded.notes(), loaded.set_aside) == (result.notes(), result.set_aside)
    assert list(loaded.tables()) == list(result.tables())
    pairs = list(zip(loaded.tables().values(), result.tables().values(), strict=True))
    names = ["changes"]
    if isinstance(result, pgnet.Estimate):
        assert repr(loaded.model) == repr(result.model)
        names = ["trajectories", "forecast", "filled", "residuals", "residual_checks"]
        inputs = dict.fromkeys(result.data.input_names[:1], 1)
        pairs.append([r.predict(result.data.times[0] + TIMES, inputs) for r in (loaded, result)])
    pairs += [(getattr(loaded, name)(), getattr(result, name)()) for name in names]
    for name in ("shocks", "ranking", "scores", "epochs"):
        if getattr(result, name, None) is not None:
            pairs.append((getattr(loaded, name), getattr(result, name)))
    for one, other in pairs:
        pd.testing.assert_frame_equal(one, other, check_exact=True)
    for name in ("idata", "coefficients", "strength"):
        if name in dir(result) and getattr(result, name) is not None:
            xr.testing.assert_identical(getattr(loaded, name), getattr(result, name))


@pytest.fixture
def data(table):
    frame = table[:80].rename(columns={"a": "=SUM(A1)", "b": "π/<b>", "c": "NA"})
    frame.loc[5, "d"] = np.nan
    frame = frame.assign(time=dates(frame["time"], "Europe/Berlin"), flat=1, who=["02", "2"] * 40)
    return pgnet.read(frame, series="who")


@pytest.fixture(scope="module")
def small():
    return pgnet.load(FOLDER / "format1_fit.nc")


@pytest.mark.parametrize("how", ["fit", "search", "nuts", "exact", "laplace", "paths"])
def test_everything_works_again(data, how, tmp_path):
    edges = [("NA", "d")] if how == "nuts" else None
    model = pgnet.GPNetwork(data, 2, how in ("fit", "paths"), edges, offsets=True)
    if how == "search":
        result = model.search(prior=[("NA", "no such node")], workers=1)
    else:
        result = model.fit() if how == "fit" else model.sample(**FEW, method=how)
    loaded = reopened(result, tmp_path)
    assert_the_same(loaded, result)
    assert list(loaded.set_aside) == ["flat"]
    assert str(loaded.forecast()["time"].dt.tz) == "Europe/Berlin"
    assert how != "search" or loaded.unmatched == ("no such node",)
    if how == "exact":
        assert loaded._prior.model is loaded.model
        assert pgnet.compare({"a": loaded}, 0.1).equals(pgnet.compare({"a": result}, 0.1))


@pytest.mark.parametrize("how", ["fit", "search", "exact", "paths"])
def test_inputs_shocks_and_a_delay_work_again(how, tmp_path):
    table = experiment(np.random.default_rng(0), [(1, 0, 0), (1, 1, 0), (0.5, 0, 1)], TIMES)
    data = pgnet.read(table, series="run", inputs=["egf", "ko", "drug"], ignore=["d"])
    targets = {"ko": ("b", "knockout"), "drug": ("b", "inhibitor")}
    model = pgnet.GPNetwork(data, 1, True, targets=targets, shocks=True, begin="anywhere")
    if how == "search":
        result = model.search(restarts=0, workers=1)
    else:
        result = model.fit() if how == "fit" else model.sample(**FEW, method=how)
    loaded = reopened(result, tmp_path)
    assert_the_same(loaded, result)
    assert {"inputs.csv", "shocks.csv"} <= loaded.tables().keys()
    assert loaded._fitted.of("delay").mean() == result._fitted.of("delay").mean() > 0
    simulated = (r.process.simulate(TIMES, seed=0).readings for r in (loaded, result))
    pd.testing.assert_frame_equal(*simulated, check_exact=True)


def test_no_edges_and_fixed_parameters(table, tmp_path):
    result = pgnet.GPNetwork(table[:40], edges=[], rate=2, noise=[0.1, 0.2, 0.3, 0.4]).fit()
    assert_the_same(reopened(result, tmp_path), result)


def test_the_users_priors_are_marked_as_lost(small, tmp_path):
    import pymc as pm

    own = {"noise": pm.HalfNormal.dist(), "decay": pm.HalfNormal.dist(shape=3)}
    model = dataclasses.replace(small.model, forms=small.model.forms | own)
    result = dataclasses.replace(small, _fitted=dataclasses.replace(small._fitted, model=model))
    assert not reopened(small, tmp_path).model.lost_priors
    loaded = reopened(reopened(result, tmp_path), tmp_path).model
    assert loaded.lost_priors
    assert (loaded.forms["noise"], loaded.forms["decay"]) == ("shared", "each")
    assert result.model.forms["noise"] is own["noise"]


def test_the_baseline_is_not_fitted_again(tmp_path, monkeypatch):
    result = pgnet.load(FOLDER / "format1_baseline_fit.nc")
    result.save(tmp_path / "result.nc")
    monkeypatch.delattr(Baseline, "fit")
    assert_the_same(pgnet.load(tmp_path / "result.nc"), result)


def test_in_a_new_process(table, tmp_path):
    result = pgnet.GPNetwork(table[:60]).sample(50)
    result.save(tmp_path / "result.nc")
    code = "import pgnet; r = pgnet.load('result.nc'); "
    code += "print(r.trajectories().to_csv(), r.forecast().to_csv())"
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert shown == f"{result.trajectories().to_csv()} {result.forecast().to_csv()}\n"


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("how", ["regression", "edges", "sample"])
def test_a_rewiring_network_works_again(rewiring, how, zone, tmp_path):
    table = rewiring.table.rename(columns={"x0": "=SUM(A1)", "x1": "π/<b>", "x2": "NA"})
    spread = table["x3"] + np.linspace(0, 0.5, 480)
    model = pgnet.HTERGM(table.assign(time=dates(table["time"], zone), flat=1, x3=spread))
    result = model.sample(**FEW) if how == "sample" else model.relax(how, workers=1)
    loaded = reopened(result, tmp_path)
    assert_the_same(loaded, result)
    assert str(loaded.tables()["epochs.csv"]["end"].dt.tz) == str(zone)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "dateutil/Europe/Berlin", "UTC", "+05:30"])
def test_dates_keep_their_local_time(table, zone, tmp_path):
    given = dates(table["time"][:30], zone)
    loaded = reopened(pgnet.GPNetwork(table[:30].assign(time=given)).fit(), tmp_path)
    found = loaded.filled().index.get_level_values("time")
    assert [date.isoformat() for date in found] == [date.isoformat() for date in given]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("model", ["GPNetwork", "HTERGM"])
def test_draws_on_dates_can_be_written_for_other_tools(table, rewiring, model, zone, tmp_path):
    frame = table[:30] if model == "GPNetwork" else rewiring.table
    given = dates(frame["time"], zone)
    idata = getattr(pgnet, model)(frame.assign(time=given)).sample(**FEW).idata
    idata.to_netcdf(tmp_path / "draws.nc")
    with xr.open_datatree(tmp_path / "draws.nc") as written:
        xr.testing.assert_equal(written, idata)
        if model == "GPNetwork":
            in_utc = pd.to_datetime(written.constant_data["time"].to_numpy(), utc=True)
            assert list(in_utc) == list(pd.to_datetime(given, utc=True))


@pytest.mark.parametrize(
    "labels",
    [
        pd.date_range("2021-03-25", periods=40, tz="Europe/Berlin"),
        pd.MultiIndex.from_product([["a", "b"], range(20)]),
        pd.Index(np.arange(40) / 2, name=("odd", 1)),
    ],
)
def test_rows_may_have_any_labels(table, labels, tmp_path):
    loaded = reopened(pgnet.GPNetwork(table[:40].set_axis(labels)).fit(), tmp_path)
    assert list(map(str, loaded.data.rows)) == list(map(str, labels))


def test_large_tables_are_a_few_arrays(small, tmp_path):
    nodes = pd.Index([f"n{at}" for at in range(1000)], name="node")
    index = pd.MultiIndex.from_product([nodes, nodes], names=["source", "target"])
    pairs = pd.DataFrame({"weight": 0.5, "gain": np.float32(1)}, index)
    shocks = pd.DataFrame(np.eye(1000), nodes, nodes)
    loaded = reopened(dataclasses.replace(small, _pairs=pairs, shocks=shocks), tmp_path)
    pd.testing.assert_frame_equal(loaded._pairs, pairs)
    pd.testing.assert_frame_equal(loaded.shocks, shocks)
    with xr.open_dataset(tmp_path / "result.nc") as dataset:
        assert dataset["contents"].size < 50_000
        assert len(dataset) < 40


# A limit on the size of files makes a write fail halfway, as a full disk does.
FULL_DISK = """
import resource, sys, pgnet
result, usual = pgnet.load(sys.argv[1]), resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, usual[1]))
try:
    result.save("result.nc")
except OSError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, usual)
result.save("elsewhere.nc")
"""


def test_a_full_disk_leaves_the_result_and_the_old_file(tmp_path):
    pytest.importorskip("resource")
    (tmp_path / "result.nc").write_text("old")
    file = FOLDER / "format1_sample.nc"
    command = [sys.executable, "-c", FULL_DISK, file]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == (
        f"[Errno {errno.EFBIG}] Cannot write result.nc: File too large. "
        "The result is still in memory.\n"
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["elsewhere.nc", "result.nc"]
    assert (tmp_path / "result.nc").read_text() == "old"
    assert pgnet.load(tmp_path / "elsewhere.nc").edges().equals(pgnet.load(file).edges())


def test_a_missing_folder_is_named(small, tmp_path):
    path = tmp_path / "missing" / "result.nc"
    with pytest.raises(FileNotFoundError) as caught:
        small.save(path)
    assert f"Cannot write {path}: there is no such folder." in str(caught.value)
    assert "unfinished" not in str(caught.value)


def test_files_that_cannot_be_opened(tmp_path):
    whole = (FOLDER / "format1_fit.nc").read_bytes()
    (tmp_path / "cut.nc").write_bytes(whole[: len(whole) // 2])
    xr.Dataset().to_netcdf(tmp_path / "other.nc")
    xr.Dataset(attrs={"pgnet_format": 1000}).to_netcdf(tmp_path / "new.nc")
    for name, message in {
        "cut": "damaged",
        "other": "not a result",
        "new": "newer",
        "no": "no such",
    }.items():
        with pytest.raises(pgnet.InputError, match=message):
            pgnet.load(tmp_path / f"{name}.nc")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace('["baseline",', '["Process",'),
        lambda text: text.replace('"unmatched":', '"other":'),
        lambda _: json.dumps(
            {"record": ["request", "result", {"draws": 1, "chains": 1, "seed": 1}]}
        ),
        lambda _: "3",
    ],
    ids=["unknown kind", "missing field", "no result", "no record"],
)
def test_a_file_must_follow_the_schema(small, change, tmp_path):
    small.save(tmp_path / "result.nc")
    dataset = xr.load_dataset(tmp_path / "result.nc").drop_encoding()
    text = change(dataset["contents"].to_numpy().tobytes().decode())
    dataset["contents"] = ("byte", np.frombuffer(text.encode(), np.uint8))
    dataset.to_netcdf(tmp_path / "changed.nc")
    with pytest.raises(pgnet.InputError, match="damaged"):
        pgnet.load(tmp_path / "changed.nc")
