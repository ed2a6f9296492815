"""Write a result's files, all of them whole or none."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from pgnet.output.folder import replacing
from pgnet.output.graph import as_graph
from pgnet.output.report import render
from pgnet.output.result import Result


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
        graph = as_graph(result, edges, None)
        nx.write_graphml(graph, drafts / "network.graphml", named_key_ids=True)
        (drafts / "report.html").write_text(render(result, tables, fdr, seed, settings), "utf-8")
        return [folder / draft.name for draft in sorted(drafts.iterdir())]


def _write_table(table: pd.DataFrame, path: Path) -> None:
    # A spreadsheet would run a name such as =SUM(A1); an apostrophe in front keeps it text.
    names = [name for name in table.columns if pd.api.types.is_string_dtype(table[name])]
    safe = {name: table[name].str.replace(r"^([=+\-@])", r"'\1", regex=True) for name in names}
    table.assign(**safe).to_csv(path, index=False, float_format="%.8g")
