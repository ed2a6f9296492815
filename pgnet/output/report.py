"""A result as one HTML page, which needs no other file and no network."""

import json
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from pgnet.gp.results.estimate import Estimate
from pgnet.htergm.results.relaxation import Relaxation
from pgnet.htergm.results.rewiring import Rewiring
from pgnet.output.plot import busiest, positions, when

_MOST_NODES, _MOST_EDGES, _MOST_ROWS = 1000, 30_000, 30  # the last, of each further table
_CHARTS, _SERIES, _POINTS = 12, 12, 500
_NINETY = 1.645  # standard deviations to either side
_MEASURES = ("weight", "strength", "gain", "probability", "either")
_COLUMNS = ("source", "target", "epoch", *_MEASURES, "selected")
_FURTHER = {"inputs.csv": "Inputs", "shocks.csv": "Shocks that hit nodes at once"}
_PACKAGES = ("pgnet", "numpy", "scipy", "pandas", "numba", "pymc")


def render(
    result: Estimate | Rewiring,
    tables: Mapping[str, pd.DataFrame],
    fdr: float,
    seed: int,
    settings: Mapping[str, Any],
) -> str:
    """The page, from `result.tables(fdr)`. `settings` are listed before the versions."""
    edges = tables["edges.csv"].query("selected or not probability < 0.01").head(_MOST_EDGES)
    weighed = not isinstance(result, Relaxation)
    edges = edges.filter(_COLUMNS).drop(columns=[] if weighed else "probability")
    nodes, drawn, caption = busiest(result.nodes, edges[edges["selected"]], _MOST_NODES)
    if len(edges) == _MOST_EDGES:
        caption += f" The page holds the first {_MOST_EDGES:,} rows of the edge table."
    page: dict[str, Any] = {
        "measure": "probability" if weighed else "size of weight",
        "columns": list(edges),
        "edges": _plain(edges),
        "nodes": _plain(_layout(nodes, drawn, seed)),
        "directed": isinstance(result, Estimate) and result.directed,
    }

    notes = [f"{'Every' if result.converged else 'Not every'} check of convergence passed."]
    notes += result.notes()
    notes += weighed * [f"If the model holds, up to {100 * fdr:g}% of selected edges are false."]
    further = {
        title: tables[name].query("probability >= 0.5")
        for name, title in _FURTHER.items()
        if name in tables
    }
    if isinstance(result, Rewiring):
        about, page["charts"] = _epoch_charts(result, nodes)
        page["epochs"] = [f"{k}, from {when(t)}" for k, t in result.epochs["start"].items()]
        further["Epochs in which most changes"] = result.changes().reset_index()
    else:
        about, page["charts"] = _path_charts(result, drawn)
        notes.append(f"Weights are per {result.time_unit}. Strengths have no unit.")

    loader = jinja2.PackageLoader("pgnet.output", "page")
    versions = [f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in _PACKAGES)]
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html")
    return template.render(
        title=f"A network of {len(result.nodes):,} nodes",
        summary=result.summary(),
        problem=result.problem,
        caption=caption,
        page=page,
        tables={title: _brief(table) for title, table in further.items() if len(table)},
        about_charts=about,
        notes=notes,
        settings={**settings, "fdr": fdr, "versions": ", ".join(versions)},
    )


def _layout(nodes: Sequence[str], edges: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each node's name and its place, within -1 and 1."""
    pairs = edges[["source", "target"]].drop_duplicates().assign(strength=0.3)
    place = pd.DataFrame(positions(nodes, pairs, seed)).T
    return (2 * (place - place.min()) / (place.max() - place.min()).clip(1e-9) - 1).reset_index()


def _plain(table: pd.DataFrame | pd.Series) -> Any:
    """Lists of what JSON holds, with six digits of each number and None for a missing one."""
    short = table.map(lambda cell: float(f"{cell:.6g}") if isinstance(cell, float) else cell)
    return json.loads(short.to_json(orient="values", double_precision=15))


def _brief(table: pd.DataFrame) -> dict[str, Any]:
    shown = table.head(_MOST_ROWS).filter(regex="^(?!weight_|probability_|log_odds)")
    texts = shown.map(lambda cell: f"{cell:.3g}" if isinstance(cell, float) else when(cell))
    return texts.to_dict("split")


def _chart(name: str, times: Any, labels: Any, lines: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    nodes = [
        {"name": node} | {part: _plain(line[node]) for part, line in lines.items()}
        for node in lines["readings"]
    ]
    return {
        "name": name,
        "times": list(map(float, times)),
        "ends": [when(labels[0]), when(labels[-1])],
        "nodes": nodes,
    }


def _path_charts(result: Estimate, edges: pd.DataFrame) -> tuple[str, list[dict[str, Any]]]:
    data, paths = result.data, result._rough_paths()
    ends = edges[["source", "target"]].to_numpy().ravel()
    nodes = list(dict.fromkeys([*ends, *data.nodes]))[:_CHARTS]
    lines, columns = {"readings": data.values}, pd.Index(data.nodes).get_indexer(nodes)
    if paths is not None:
        mean, reach = paths[0], _NINETY * paths[1]
        lines |= {"lower": mean - reach, "mean": mean, "upper": mean + reach}
    charts = []
    for at, name in enumerate(data.series_names[:_SERIES]):
        rows = np.flatnonzero(data.series == at)[:_POINTS]
        shown = lines if paths is None or not np.isnan(paths[0, rows]).any() else ["readings"]
        parts = {
            part: pd.DataFrame(lines[part][np.ix_(rows, columns)], None, nodes) for part in shown
        }
        charts.append(_chart(name, data.times[rows], data.to_labels(data.times[rows]), parts))
    fitted = "" if paths is None else ", with the fitted path and its 90% band"
    about = f"Readings{fitted}: up to {_CHARTS} nodes, {_SERIES} series and {_POINTS} rows of each."
    return about, charts


def _epoch_charts(result: Rewiring, nodes: Any) -> tuple[str, list[dict[str, Any]]]:
    panel = result._panel
    spins = pd.DataFrame(panel.readings, columns=panel.nodes)[list(nodes[:_CHARTS])]
    shares = ((spins.where(spins != 0) + 1) / 2).groupby(panel.member).mean().head(_POINTS)
    about = f"The share of high readings in each epoch, for up to {_CHARTS} nodes."
    return about, [_chart("", shares.index, shares.index, {"readings": shares})]
