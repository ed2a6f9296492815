"""Write a result's files, all of them whole or none."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
from matplotlib.figure import Figure

from pgnet.errors import InputError
from pgnet.results.drafts import replacing
from pgnet.results.epoch_plots import draw_epochs, draw_lifetimes
from pgnet.results.estimate import Estimate
from pgnet.results.graph import as_graph
from pgnet.results.plot import draw_network, figure_size
from pgnet.results.report import render
from pgnet.results.rewiring import MOST_LIFETIMES, Rewiring

_TABLES = ("edges", "nodes", "inputs", "shocks", "epochs", "ranking", "unmatched")
_FILES = (*(f"{name}.csv" for name in _TABLES), "lifetimes.png")


def check_folder(folder: Path, table: Path) -> None:
    """Refuse, before any long work, a place where the files could not go, or would do harm."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write to {folder}: {existing} is not a folder that can be changed."
        )
    if table.exists() and any(path.samefile(table) for path in earlier_files(folder)):
        raise InputError(f"The results could replace {table}: choose another folder for them.")


def earlier_files(folder: Path) -> list[Path]:
    """The files there that have the names of some result's."""
    return [folder / name for name in _FILES if (folder / name).exists()]


def write(
    result: Estimate | Rewiring, folder: Path, fdr: float, seed: int, settings: Mapping[str, Any]
) -> list[Path]:
    """Write the result's files into `folder`, and return their paths."""
    tables, nodes = result.tables(fdr), result.nodes
    edges, network = tables["edges.csv"], Figure(figure_size(len(nodes)), 130, layout="constrained")
    figures = {"network.png": network}
    if isinstance(result, Rewiring):
        figures["lifetimes.png"] = Figure((8, 9), 130, layout="constrained")
        draw_epochs(nodes, edges, result.epochs, None, network, seed)
        draw_lifetimes(
            edges, len(result.epochs), MOST_LIFETIMES, figures["lifetimes.png"].subplots()
        )
    else:
        draw_network(nodes, edges, result.directed, fdr, network.subplots(), seed)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder) as drafts:
        for file, table in tables.items():
            _write_table(table, drafts / file)
        for file, figure in figures.items():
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
