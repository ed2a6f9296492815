"""Names and times must survive the files that other programs open."""

import csv

import networkx as nx
import pandas as pd
import pytest

import pgnet
from pgnet.data import pairs
from pgnet.output import files
from pgnet.output.plot import when

NAMES = ["a\x0bb", "a;=1+1", "a\t@b\ufffe", 'a;"+b', "a\n-b", "-a; =b"]


@pytest.fixture(scope="module")
def folder(rewiring, tmp_path_factory):
    table = rewiring.table.set_axis(["time", *NAMES], axis="columns")
    result = pgnet.HTERGM(table).relax(sparsity=0.05, fusion=0.1)
    with pytest.warns(UserWarning, match="Glyph"):
        return files.write(result, tmp_path_factory.mktemp("out"), 0.1, 0, {})[0].parent


def test_graphml_spells_out_what_xml_forbids(folder):
    names = [r"a\x0bb", NAMES[1], "a\t@b\\ufffe", *NAMES[3:]]
    graph = nx.read_graphml(folder / "network.graphml")
    assert dict(graph.nodes(data="label")) == dict(zip(names, names, strict=True))
    assert graph.number_of_edges() > 3


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_wherever_a_spreadsheet_splits(folder, separator):
    with (folder / "nodes.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))]


def test_the_written_names_match_their_nodes_again(folder):
    written = pd.read_csv(folder / "nodes.csv")["node"]
    assert list(pairs._places(written, tuple(NAMES))) == list(range(6))


@pytest.mark.parametrize(
    ("time", "text"),
    [
        (7 / 3, "2.33333"),
        (1_700_000_000_123.0, "1700000000123"),
        (2024 + 1 / 365, "2024.003"),
        (pd.Timestamp("2024-03-01"), "2024-03-01"),
        (pd.Timestamp("2024-03-01 10:00"), "2024-03-01 10:00"),
        (pd.Timestamp("2024-03-01 10:00:20"), "2024-03-01 10:00:20"),
    ],
)
def test_times_as_text(time, text):
    assert when(time) == text
