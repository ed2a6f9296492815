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
from pgnet.results.estimate import Estimate
from pgnet.results.plot import figure_size
from pgnet.results.report import render
from pgnet.results.rewiring import Rewiring


def check_folder(folder: Path) -> None:
    """Refuse, before any long work, a place where the files could not go."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write to {folder}: {existing} is not a folder that can be changed."
        )


def write(
    result: Estimate | Rewiring, folder: Path, fdr: float, seed: int, settings: Mapping[str, Any]
) -> list[Path]:
    """Write the result's files into `folder`, and return their paths."""
    figures = {"network.png": Figure(figure_size(len(result.nodes)), 130, layout="constrained")}
    if isinstance(result, Rewiring):
        figures["lifetimes.png"] = Figure((8, 9), 130, layout="constrained")
        result.plot(fdr, None, figures["network.png"], seed)
        result.plot_lifetimes(fdr, ax=figures["lifetimes.png"].subplots())
    else:
        result.plot(fdr, figures["network.png"].subplots(), seed)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder) as drafts:
        for file, table in result.tables(fdr).items():
            _write_table(table, drafts / file)
        for file, figure in figures.items():
            figure.savefig(drafts / file)
        nx.write_graphml(result.to_networkx(fdr), drafts / "network.graphml", named_key_ids=True)
        (drafts / "report.html").write_text(render(result, fdr, seed, settings), "utf-8")
        return [folder / draft.name for draft in sorted(drafts.iterdir())]


def _write_table(table: pd.DataFrame, path: Path) -> None:
    # A spreadsheet would run a name such as =SUM(A1); an apostrophe in front keeps it text.
    names = [name for name in table.columns if pd.api.types.is_string_dtype(table[name])]
    safe = {name: table[name].str.replace(r"^([=+\-@])", r"'\1", regex=True) for name in names}
    table.assign(**safe).to_csv(path, index=False, float_format="%.8g")
