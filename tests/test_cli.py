import os
import signal
import subprocess
import sys

import matplotlib.figure
import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from experiments import TIMES, arrows, experiment
from typer.testing import CliRunner

import pgnet
from pgnet.cli import app


@pytest.fixture
def run(tmp_path):
    def run(frame, *options, command="fit", charset="utf-8"):
        frame.to_csv(tmp_path / "table.csv", index=False)
        arguments = [command, str(tmp_path / "table.csv"), "--out", str(tmp_path / "out"), *options]
        return CliRunner(charset).invoke(app, arguments, catch_exceptions=False)

    return run


def test_fit_writes_edges_and_a_picture(run, table, tmp_path):
    done = run(table.assign(note="x", flat=0), "--time", "time", "--ignore", "note", "--seed", "3")
    assert done.exit_code == 0
    assert "Node 'flat' is constant" in done.stdout
    files = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert files.keys() == {
        "edges.csv",
        "nodes.csv",
        "network.png",
        "network.graphml",
        "report.html",
    }

    edges = pd.read_csv(tmp_path / "out/edges.csv")
    assert list(edges.columns[:5]) == ["source", "target", "weight", "probability", "selected"]
    assert list(edges["selected"]) == [True] * 2 + [False] * 8
    assert edges["probability"].is_monotonic_decreasing
    signs = {(edge.source, edge.target): edge.weight > 0 for edge in edges[:2].itertuples()}
    assert signs == {("a", "b"): True, ("b", "c"): False}

    red, _, blue, _ = matplotlib.image.imread(tmp_path / "out/network.png")[:-100].T
    assert (blue - red > 0.3).sum() > 200
    assert (red - blue > 0.3).sum() > 200

    run(table.assign(flat=0), "--seed", "3")
    assert b"pgnet fit table.csv --time time --ignore note --seed 3" in files.pop("report.html")
    assert {name: (tmp_path / "out" / name).read_bytes() for name in files} == files


def test_options_reach_the_model(run, table, tmp_path):
    table["a"] += 10
    table["b"] += 10
    options = ["--nodes", "b, a", "--transform", "log", "--order", "1", "--directed", "--fdr", "0"]
    assert run(table.assign(who=table.index // 150), "--series", "who", *options).exit_code == 0
    data = pgnet.read(table.assign(who=table.index // 150), series="who", nodes=["b", "a"])
    expected = pgnet.GPNetwork(data.transform("log"), 1, True).sample(250).edges(fdr=0)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out/edges.csv"), expected, check_dtype=False
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, ["--time", "day"], "There is no column 'day'"),
        (
            lambda t: t.assign(b=t["b"].astype(str).mask(t.index == 5, "high")),
            [],
            "'high' in row 7",
        ),
        (
            lambda t: t.assign(c=t["c"].mask(t.index == 0, float("inf"))),
            [],
            "'c' has 'inf' in row 2",
        ),
        (lambda t: t[:3], [], "Too few rows"),
        (lambda t: t.assign(time=t.index.map("stage {}".format)), [], "set --in-order"),
        (lambda t: t.rename(columns={"a": "Gene", "time": "t0"}), [], "set --layout to rows"),
        (lambda t: t.assign(e=t["a"]), [], "'e' is a copy of column 'a'"),
        (lambda t: t, ["--fdr", "10"], "below 1"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_output(run, table, tmp_path, change, options, message):
    done = run(change(table), *options)
    assert done.exit_code == 1
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_failed_write_leaves_earlier_output_whole(run, table, tmp_path, monkeypatch):
    run(table)
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(matplotlib.figure.Figure, "savefig", full)
    done = run(table[:100])
    assert (done.exit_code, "No space left" in done.stderr) == (1, True)
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_ctrl_c_stops_at_once_and_leaves_earlier_output_whole(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "edges.csv").write_text("earlier")
    # A test run in the background ignores the signal, and its children would too.
    code = "import signal as s, pgnet.cli as c; s.signal(s.SIGINT, s.default_int_handler); c.app()"
    command = [sys.executable, "-c", code, "fit", "table.csv", "--out", ".", "--draws", "1000000"]
    shown = os.environ | {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, env=shown) as process:
        try:
            while b"Sampling" not in process.stderr.read1() and process.poll() is None:
                pass
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert {path.name for path in tmp_path.iterdir()} == {"table.csv", "edges.csv"}
    assert (tmp_path / "edges.csv").read_text() == "earlier"


def test_a_lost_worker_leaves_earlier_output_whole(run, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/edges.csv").write_text("earlier")
    monkeypatch.setattr("pgnet.htergm.relax.nodes.solve", lambda *_: os._exit(9))
    options = ["--norm", "2", "--sparsity", "0.1", "--fusion", "1", "--workers", "2"]
    done = run(pgnet.simulate_rewiring(14, 3).table, *options, command="rewire")
    assert (done.exit_code, "A worker was lost" in done.stderr) == (1, True)
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["earlier"]


def test_other_files_are_never_lost(run, table, tmp_path):
    (tmp_path / "out").mkdir()
    table.to_csv(own := tmp_path / "out/inputs.csv", index=False)
    done = CliRunner().invoke(app, ["search", str(own), "--out", str(tmp_path / "out/../out")])
    assert (done.exit_code, "could replace" in done.stderr) == (1, True)
    assert "left as they were: inputs.csv" in run(table, command="search").stdout
    pd.testing.assert_frame_equal(pd.read_csv(own), table)


def test_inputs_reach_the_search(run, tmp_path):
    table = experiment(np.random.default_rng(2), [(1, 0, 0), (1, 1, 0), (0.3, 0, 0)] * 3, TIMES)
    options = "--series run --ignore drug --inputs egf,ko --targets ko=b:knockout --begin rest"
    done = run(table, *options.split(), "--directed", "--order", "1", command="search")
    assert "at rest until" in done.stdout
    assert arrows(pd.read_csv(tmp_path / "out/inputs.csv"), "input") == {("egf", "a")}
    assert pd.read_csv(tmp_path / "out/ranking.csv")["edges"][0] == "a -> b; b -> c"


def test_a_file_in_the_way_is_refused(run, table, tmp_path):
    (tmp_path / "out").write_text("mine")
    assert "is not a folder" in run(table).stderr
    assert (tmp_path / "out").read_text() == "mine"


def test_names_stay_text(run, table, tmp_path):
    names = {"a": "=SUM(A1)", "b": r"$\bad{$", "c": "NA", "d": "é π [red]"}
    assert run(table.rename(columns=names), charset="cp1252").exit_code == 0
    nodes = pd.read_csv(tmp_path / "out/nodes.csv", keep_default_na=False)["node"]
    assert list(nodes) == ["'=SUM(A1)", r"$\bad{$", "NA", "é π [red]"]


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import pgnet.cli as c; c.app(['fit', '--help'], standalone_mode=False)", {"numpy"}),
        ("import pgnet.cli", {"numpy", "pandas", "numba", "matplotlib", "pymc", "cvxpy"}),
        ("import pgnet.gp.network", {"matplotlib", "pymc", "pytensor", "cvxpy"}),
        ("import pgnet.gp.kalman.likelihood", {"pandas", "pymc", "pytensor"}),
    ],
)
def test_imports_stay_light(code, heavy):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not heavy & set(subprocess.check_output(command, text=True).split())


def test_search_with_prior_knowledge(run, table, tmp_path):
    (tmp_path / "prior.tsv").write_text(
        "Source\tTarget\tprobability\nA\tD\trequired\nb\t=EGFR\t0.9\n"
    )
    (tmp_path / "never.csv").write_text("c,b\n")
    known = ["--prior", str(tmp_path / "prior.tsv"), "--forbidden", str(tmp_path / "never.csv")]
    done = run(table, *known, "--strategy", "exhaustive", "--score", "bic", command="search")
    assert done.exit_code == 0
    assert "match no node, so their pairs were left out: '=EGFR'" in done.stdout
    assert (tmp_path / "out/unmatched.csv").read_text().split() == ["name", "'=EGFR"]
    ranking = pd.read_csv(tmp_path / "out/ranking.csv")
    assert len(ranking) == 16
    assert ranking["edges"].str.contains("a -- d").all()
    assert not ranking["edges"].str.contains("b -- c").any()

    assert run(table, "--start", str(tmp_path / "out/edges.csv"), command="search").exit_code == 0
    assert pd.read_csv(tmp_path / "out/ranking.csv")["edges"][0] == "a -- b; b -- c"
    assert len(pd.read_csv(tmp_path / "out/unmatched.csv")) == 0

    missing = run(table, "--required", str(tmp_path / "none.csv"), command="search")
    assert missing.exit_code == 1
    assert "Cannot read" in missing.stderr


@pytest.mark.parametrize("method", ["auto", "relax"])
def test_rewire(run, rewiring, tmp_path, method):
    table = rewiring.table.rename(columns={"x0": "=1+1", "x1": "$x^$"})
    table.iloc[:, 1:] = 6 - 5 * table.iloc[:, 1:]
    options = ["--codes", "1=yes,6=no", "--epochs", "8", "--method", method, "--draws", "100"]
    done = run(table, *options, command="rewire")
    assert done.exit_code == 0
    assert ("Gibbs" in done.stdout) == (method == "auto")
    files = {path.name for path in (tmp_path / "out").iterdir()}
    tables, pictures = {"edges.csv", "epochs.csv", "nodes.csv"}, {"network.png", "lifetimes.png"}
    assert files == tables | pictures | {"network.graphml", "report.html"}
    edges = pd.read_csv(tmp_path / "out/edges.csv")
    assert list(edges)[:6] == ["source", "target", "weight", "probability", "selected", "epoch"]
    assert edges["probability"].isna().all() == (method == "relax")
    assert edges["selected"].sum() == pytest.approx(len(rewiring.edges()), rel=0.2)
    assert "'=1+1" in set(edges["source"])
    for name in ("network.png", "lifetimes.png"):
        red, _, blue, _ = matplotlib.image.imread(tmp_path / "out" / name)[:-100, :800].T
        assert min((blue - red > 0.2).sum(), (red - blue > 0.2).sum()) > 200


@pytest.mark.parametrize("first", [1_700_000_001, 1_700_000_001.25])
def test_unix_times_stay_whole(run, rewiring, tmp_path, first):
    table = rewiring.table.assign(time=first + rewiring.table["time"])
    done = run(table, "--sparsity", "0.08", "--fusion", "0.1", command="rewire")
    epochs = pd.read_csv(tmp_path / "out/epochs.csv")
    assert list(epochs["start"]) == list(epochs["end"]) == [first + at for at in range(8)]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert f"<td>{first + 3}</td>" in page
    assert f"3, from {first + 3}" in page
    head, changes = done.stdout.split("most changes")
    assert f"Times: {first} to {first + 7}" in head
    assert sum(str(first + at) in changes for at in range(8)) == 5


def test_a_cluster_without_workers(run, rewiring, monkeypatch):
    monkeypatch.setattr("pgnet.parallel._PATIENCE", 1)
    with LocalCluster(n_workers=0, dashboard_address=None, host="127.0.0.1") as cluster:
        done = run(rewiring.table, "--cluster", cluster.scheduler_address, command="rewire")
    assert (done.exit_code, "has no workers" in done.stderr) == (1, True)


def test_rewire_without_edges(run, tmp_path):
    done = run(pgnet.simulate_rewiring(strength=0).table, "--sparsity", "1", command="rewire")
    assert (done.exit_code, len(pd.read_csv(tmp_path / "out/edges.csv"))) == (0, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--codes", "1:yes"], "written like"),
        (["--threshold", "middle"], "'median' or 'mean'"),
        (["--method", "gibbs", "--fusion", "1"], "need --method relax"),
    ],
)
def test_rewire_with_bad_options(run, rewiring, tmp_path, options, message):
    done = run(rewiring.table, *options, command="rewire")
    assert (done.exit_code, (tmp_path / "out").exists()) == (1, False)
    assert message in done.stderr


@pytest.mark.parametrize(("command", "hidden"), [("fit", {"hidden": 0}), ("search", {})])
def test_covariates_readings_depth_and_hidden_reach_the_model(
    command, hidden, tmp_path, monkeypatch
):
    given = {}

    def network(data, **settings):
        given.update(settings, data=data)
        raise pgnet.InputError("Parsed.")

    monkeypatch.setattr(pgnet, "GPNetwork", network)
    (path := tmp_path / "t.csv").write_text("time,a,b,site,age,n\n0,1,0,x,3,10\n1,2,1,y,4,20\n")
    words = [command, str(path), "--out", str(tmp_path / "out"), "--covariates", "site,age"]
    words += ["--readings", "a=count, b=Binary", "--depth", "n"]
    words += ["--cycles", "24,168", "--without", "warp"]
    CliRunner().invoke(app, words + ["--hidden", "0"] * len(hidden))
    data = given["data"]
    assert data.covariate_names == ("site=x", "site=y", "age")
    assert (data.kinds, list(data.depth)) == (("counts", "binary"), [10, 20])
    assert given["hidden"] == hidden.get("hidden")
    assert (given["cycles"], given["without"]) == (["24", "168"], ["warp"])


def test_check_shows_what_was_read(table, tmp_path):
    table = table.assign(day=table.index // 6 + 1, beep=table.index % 6 + 1, flat=1)
    table.loc[[3, 9], "a"] = -99
    table.drop(columns="time").to_csv(file := tmp_path / "diary.csv", index=False)
    options = ["--time", "day,beep", "--missing", "-99,999"]
    done = CliRunner().invoke(app, ["check", str(file), *options], catch_exceptions=False)
    data = pgnet.read(file, ["day", "beep"], missing=-99)
    assert (done.exit_code, done.stdout) == (0, f"{data!r}\n")
    for part in ("5 nodes, 300 rows", "from 2 to 14", "2 cells", "that is constant: 'flat'"):
        assert part in done.stdout
    refused = CliRunner().invoke(app, ["check", str(file), "--time", "beep"])
    assert (refused.exit_code, "give both as --time, as in day,beep" in refused.stderr) == (1, True)


def test_check_loads_no_compiler(table, tmp_path):
    table.to_csv(file := tmp_path / "table.csv", index=False)
    code = f"from pgnet.cli import app; app(['check', {str(file)!r}], standalone_mode=False)"
    code += "; import sys; assert not {'numba', 'pymc', 'matplotlib'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_several_files_are_announced_and_what_was_left_out_is_reported(table, tmp_path):
    scans = table.drop(columns="time")
    scans.iloc[[20, 21]] = 0.0
    files = [tmp_path / "sub-1.tsv", tmp_path / "sub-2.tsv"]
    for file, part in zip(files, (scans[:150], scans[150:]), strict=True):
        part.to_csv(file, sep="\t", index=False)
    arguments = ["search", *map(str, files), "--step", "2s", "--out", str(tmp_path / "out")]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.stdout.startswith("Read 4 nodes, 300 rows, 2 series")
    page = (tmp_path / "out/report.html").read_text()
    assert "row 22 of sub-1, 23 of sub-1" in done.stdout
    assert ("row 22 of sub-1" in page, "sub-1.tsv sub-2.tsv" in page) == (True, True)


def test_a_limit_of_time_ends_the_chains_and_the_files_are_written(run, table, rewiring, tmp_path):
    for frame, command in [(table, "fit"), (rewiring.table, "rewire")]:
        done = run(frame, "--max-minutes", "0.0001", command=command)
        assert (done.exit_code, "the time ran out" in done.stdout) == (3, True)
        assert pd.read_csv(tmp_path / "out/edges.csv")["selected"].any()
