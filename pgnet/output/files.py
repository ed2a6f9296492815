"""Write a result's files, all of them whole or none."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from pgnet.folder import replacing
from pgnet.output.graph import as_graph
from pgnet.output.report import render
from pgnet.output.result import Result

# Where a spreadsheet would see a formula begin, as in =SUM(A1). Some split lines at semicolons or
# tabs, and then the quotes around a cell do not protect it.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(
    result: Result, folder: Path, fdr: float, seed: int, settings: Mapping[str, Any]
) -> list[Path]:
    """Write the result's files into `folder`, and return their paths."""
    tables = result.tables(fdr)
    edges = tables["edges.csv"]
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder) as drafts:
        for file, table in tables.items():
            _write_table(table, drafts / file)
        for file, figure in result._figures(edges, fdr, seed).items():
            figure.savefig(drafts / file)
        graph = nx.relabel_nodes(as_graph(result, edges, None), _xml_text)
        nx.set_node_attributes(graph, {name: name for name in graph}, "label")
        nx.write_graphml(graph, drafts / "network.graphml", named_key_ids=True)
        (drafts / "report.html").write_text(render(result, tables, fdr, seed, settings), "utf-8")
        return [folder / draft.name for draft in sorted(drafts.iterdir())]


def _write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file with every digit of each number, and an apostrophe before each formula."""
    names = [name for name in table.columns if pd.api.types.is_string_dtype(table[name])]
    safe = {name: table[name].str.replace(_FORMULA, r"\1'", regex=True) for name in names}
    table.assign(**safe).to_csv(path, index=False)


def _xml_text(name: str) -> str:
    """A name with Python's escapes for the characters that XML cannot hold."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], name)
