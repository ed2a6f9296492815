"""Several files, arrays, AnnData, SPSS and Stata give the result of the plain table."""

import gzip
import sys

import anndata
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import io, sparse

import pgnet
from pgnet import InputError


def test_each_file_is_a_series(scans, saved):
    files = [saved(scans[:25], "sub-2.tsv"), saved(scans[25:].iloc[:, ::-1], "sub-10.csv")]
    data = pgnet.read(files[::-1], step=2)
    assert (data.series_names, data.rows[25]) == (("sub-2", "sub-10"), "2 of sub-10")
    np.testing.assert_array_equal(data.values[:, ::-1], scans)
    assert data.times[24:27].tolist() == [48, 0, 2]


def test_files_of_one_name_are_told_apart_by_their_folders(scans, saved):
    files = [saved(scans.assign(time=range(60)), f"{who}/rest.tsv") for who in ("ann", "bo")]
    assert pgnet.read(files).series_names == ("ann/rest", "bo/rest")
    assert pgnet.read(dict(zip("xy", files, strict=True))).series_names == ("x", "y")
    with pytest.raises(InputError, match="given twice"):
        pgnet.read(files[:1] * 2)


def test_files_that_differ_are_named(scans, saved):
    files = [saved(scans, "a.tsv"), saved(scans.drop(columns="r2"), "b.tsv")]
    with pytest.raises(InputError, match="a and b differ in their columns, in 'r2'"):
        pgnet.read(files, step=1)
    for options in ({"ignore": "r2"}, {"nodes": ["r1", "r3", "r4"]}):
        assert pgnet.read(files, step=1, **options).nodes == ("r1", "r3", "r4")
    with pytest.raises(InputError, match="In c: The file is empty"):
        pgnet.read([*files, saved("", "c.tsv")], step=1)


def test_arrays(scans, tmp_path):
    values = scans.to_numpy()
    np.save(tmp_path / "scans.npy", values)
    with pytest.raises(InputError, match="give `step`"):
        pgnet.read(values)
    for source, layout in [(values, "wide"), (tmp_path / "scans.npy", "wide"), (values.T, "rows")]:
        data = pgnet.read(source, step=2, layout=layout)
        assert (data.nodes, data.values.tolist()) == (("x0", "x1", "x2", "x3"), values.tolist())
    data = pgnet.read(values.reshape(3, 20, 4), step=1, nodes=list("abcd"))
    assert (data.nodes, data.series_names) == (tuple("abcd"), ("1", "2", "3"))
    np.testing.assert_array_equal(data.values, values)
    assert not pgnet.read(np.ma.masked_greater(values, 805), step=1).seen.all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_anndata(tmp_path, form):
    counts = np.random.default_rng(0).poisson(0.8, (12, 4)).astype(np.float32)
    about = {"time": np.arange(12) // 2, "mouse": ["a", "b"] * 6, "n_genes": np.arange(12) ** 2}
    cells = anndata.AnnData(form(counts), pd.DataFrame(about).rename(index=str))
    cells.var_names = list("wxyz")
    cells.write_h5ad(tmp_path / "cells.h5ad")
    for source in (cells, tmp_path / "cells.h5ad"):
        with pytest.raises(InputError, match="'mouse' looks like an identifier"):
            pgnet.read(source)
        data = pgnet.read(source, series="mouse")
        assert (data.nodes, data.values[:6].tolist()) == (tuple("wxyz"), counts[::2].tolist())
        assert pgnet.read(source, series="mouse", nodes=["Z", "x"]).nodes == ("z", "x")


def test_a_huge_sparse_matrix_is_refused_before_it_is_made_dense():
    with pytest.raises(InputError, match="choose `nodes`"):
        pgnet.read(anndata.AnnData(sparse.csr_matrix((30_000, 20_000))))


@pytest.mark.parametrize("name", ["diary.sav", "diary.dta"])
def test_the_missing_values_that_a_file_declares(diary, tmp_path, name):
    moments = pd.Timestamp("2024-03-11") + pd.to_timedelta(diary["hours"], "h")
    table, file = (
        diary.iloc[:, 4:].astype(float).assign(id=1.0 * diary["id"], time=moments),
        tmp_path / name,
    )
    labels = {"variable_value_labels": {"sad": {0: "not at all", 100: "very"}}}
    if name.endswith("sav"):
        table.loc[3, "calm"] = 77.5
        pyreadstat.write_sav(table, file, missing_ranges={"calm": [77.5]}, **labels)
    else:
        table["calm"] = table["calm"].astype(object).mask(table.index == 3, "a")
        pyreadstat.write_dta(table, file, missing_user_values={"calm": ["a"]}, **labels)
    data, wanted = pgnet.read(file, series="id"), diary.iloc[:, 4:].astype(float)
    wanted.loc[3, "calm"] = np.nan
    np.testing.assert_array_equal(data.values, wanted)
    assert (data.series_names, data.times[:2].tolist()) == (("1", "2", "3"), [0, 2])


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.sav", "pyreadstat", "spss"), ("a.h5ad", "anndata", "anndata")]
)
def test_an_absent_extra_is_named(saved, monkeypatch, name, module, extra):
    file = saved("no such table", name)
    with pytest.raises(InputError, match=f"Cannot read .*{name} as"):
        pgnet.read(file)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"\[{extra}\]"):
        pgnet.read(file)


def test_compressed_text_and_other_formats(scans, saved, tmp_path):
    (tmp_path / "scans.tsv.gz").write_bytes(gzip.compress(saved(scans, "a.tsv").read_bytes()))
    np.testing.assert_array_equal(pgnet.read(tmp_path / "scans.tsv.gz", step=1).values, scans)
    io.savemat(tmp_path / "scans.mat", {"scans": scans.to_numpy()})
    (tmp_path / "scans.rds").write_bytes(gzip.compress(b"X\n"))
    saved(scans, "book.xlsx").rename(tmp_path / "book.csv")
    saved(scans.to_json(), "scans.json")
    for name in ("scans.mat", "scans.rds", "book.csv", "scans.json"):
        with pytest.raises(InputError, match=f"{name} is in another format"):
            pgnet.read(tmp_path / name)
