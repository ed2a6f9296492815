"""A result as one HTML page, which needs no other file and no network."""

import json
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from pgnet.arrays import Floats
from pgnet.data.container import Data
from pgnet.output.plot import busiest, positions, when
from pgnet.output.result import Result, Tables

_MOST_NODES, _MOST_EDGES = 1000, 30_000  # in the page's network
_MOST_ROWS = 30  # of each table other than that of edges
_CHARTS, _SERIES, _POINTS = 12, 12, 500  # the most nodes, series and rows that are charted
_MEASURES = ("weight", "strength", "gain", "probability", "either")
_COLUMNS = ("source", "target", "epoch", *_MEASURES, "selected")
_PACKAGES = ("pgnet", "numpy", "scipy", "pandas", "numba", "pymc")


class Details(NamedTuple):
    """The parts of the report that depend on the model."""

    about_charts: str  # a caption
    charts: list[dict[str, Any]]  # from `path_charts` or `epoch_charts`
    tables: Tables  # by heading; empty ones are left out
    notes: Sequence[str] = ()  # beyond those of `Result.notes`
    epoch_starts: Sequence[Any] = ()  # for a network that rewires
    verdicts: Sequence[str] = ()  # on the fit to the table; shown at the top, beside the summary


def render(
    result: Result, tables: Tables, fdr: float, seed: int, settings: Mapping[str, Any]
) -> str:
    """The page, from `result.tables(fdr)`. `settings` are listed before the versions."""
    edges = tables["edges.csv"].query("selected or not probability < 0.01").head(_MOST_EDGES)
    edges = edges.filter(_COLUMNS).drop(columns=[] if result._has_probabilities else "probability")
    nodes, drawn, caption = busiest(result.nodes, edges[edges["selected"]], _MOST_NODES)
    if len(edges) == _MOST_EDGES:
        caption += f" The page holds the first {_MOST_EDGES:,} rows of the edge table."
    details = result._details(tables, nodes, drawn)
    page = {
        "measure": "probability" if result._has_probabilities else "size of weight",
        "columns": list(edges),
        "edges": _json_values(edges),
        "nodes": _json_values(_layout(nodes, drawn, seed)),
        "directed": result.directed,
        "charts": details.charts,
        "epochs": [f"{at}, from {when(t)}" for at, t in enumerate(details.epoch_starts)] or None,
    }

    notes = [f"{'Every' if result.converged else 'Not every'} check of convergence passed."]
    notes += [*details.verdicts, *result.notes()]
    if result._has_probabilities:
        notes.append(f"If the model holds, up to {100 * fdr:g}% of selected edges are false.")

    shown = {title: _table_as_text(table) for title, table in details.tables.items() if len(table)}
    loader = jinja2.PackageLoader("pgnet.output", "page")
    versions = [f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in _PACKAGES)]
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html")
    return template.render(
        title=f"A network of {len(result.nodes):,} nodes",
        summary=" ".join([result.summary(), *details.verdicts]),
        problem=result.problem,
        caption=caption,
        page=page,
        tables=shown,
        about_charts=details.about_charts,
        notes=[*notes, *details.notes],
        settings={**settings, "fdr": fdr, "versions": ", ".join(versions)},
    )


def _layout(nodes: Sequence[str], edges: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each node's name and its two coordinates, scaled to lie between -1 and 1."""
    pairs = edges[["source", "target"]].drop_duplicates().assign(strength=0.3)
    place = pd.DataFrame(positions(nodes, pairs, seed)).T
    return (2 * (place - place.min()) / (place.max() - place.min()).clip(1e-9) - 1).reset_index()


def _json_values(table: pd.DataFrame | pd.Series) -> Any:
    """The values as nested lists for JSON, with six digits of each number and None for NaN."""
    short = table.map(lambda cell: float(f"{cell:.6g}") if isinstance(cell, float) else cell)
    return json.loads(short.to_json(orient="values", double_precision=15))


def _table_as_text(table: pd.DataFrame) -> dict[str, Any]:
    """A table's first rows as text, under "columns" and "data". Estimates get three digits."""
    shown = table.head(_MOST_ROWS).filter(regex="^(?!weight_|probability_|log_odds)")
    estimates = shown.drop(columns=["start", "end"], errors="ignore").select_dtypes(float)
    return shown.map(when).assign(**estimates.map("{:.3g}".format)).to_dict("split")


def _chart(name: str, times: Any, labels: Any, lines: Tables) -> dict[str, Any]:
    """One chart for the page's script. `lines` holds a table (time, node) for each curve."""
    nodes = [
        {"name": node} | {part: _json_values(line[node]) for part, line in lines.items()}
        for node in lines["readings"]
    ]
    return {
        "name": name,
        "times": list(map(float, times)),
        "ends": [when(labels[0]), when(labels[-1])],
        "nodes": nodes,
    }


def path_charts(
    data: Data, paths: Mapping[str, Floats], edges: pd.DataFrame
) -> tuple[str, list[dict[str, Any]]]:
    """A caption, and for each series a chart of the readings, with the nodes of `edges` first.

    `paths` holds the hidden paths' `lower`, `mean` and `upper` (N, P) at the rows, or nothing.
    """
    ends = edges[["source", "target"]].to_numpy().ravel()
    nodes = list(dict.fromkeys([*ends, *data.nodes]))[:_CHARTS]
    lines, columns = {"readings": data.values}, pd.Index(data.nodes).get_indexer(nodes)
    lines |= {name: paths[name] for name in ("lower", "mean", "upper") if paths}
    charts = []
    for at, name in enumerate(data.series_names[:_SERIES]):
        rows = np.flatnonzero(data.series == at)[:_POINTS]
        shown = lines if not paths or not np.isnan(paths["mean"][rows]).any() else ["readings"]
        cells = np.ix_(rows, columns)
        parts = {part: pd.DataFrame(lines[part][cells], columns=nodes) for part in shown}
        charts.append(_chart(name, data.times[rows], data.to_labels(data.times[rows]), parts))
    fitted = "" if not paths else ", with the fitted path and its 90% band"
    about = f"Readings{fitted}: up to {_CHARTS} nodes, {_SERIES} series and {_POINTS} rows of each."
    return about, charts


def epoch_charts(shares: pd.DataFrame) -> tuple[str, list[dict[str, Any]]]:
    """A caption, and one chart of the share of high readings (epoch, node)."""
    shares = shares.iloc[:_POINTS, :_CHARTS]
    about = f"The share of high readings in each epoch, for up to {_CHARTS} nodes."
    return about, [_chart("", shares.index, shares.index, {"readings": shares})]
