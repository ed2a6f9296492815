"""A result as one HTML page, which needs no other file and no network."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from pgnet.results.estimate import Estimate
from pgnet.results.plot import busiest, positions, when
from pgnet.results.rewiring import Rewiring

_MOST_NODES, _MOST_EDGES, _MOST_ROWS = 1000, 30_000, 30  # the last, of each further table
_CHARTS, _SERIES, _POINTS = 12, 12, 500
_COLUMNS = ("source", "target", "epoch", "weight", "strength", "gain", "probability", "either")
_FURTHER = {"inputs.csv": "Inputs", "shocks.csv": "Shocks that hit nodes at once"}
_PACKAGES = ("pgnet", "numpy", "scipy", "pandas", "numba", "pymc")


def render(result: Estimate | Rewiring, fdr: float, seed: int, settings: Mapping[str, Any]) -> str:
    """The page. `settings` are listed as they are, before the versions."""
    tables = result.tables(fdr)
    every = tables["edges.csv"]
    weighed = every["probability"].notna().any()
    edges = every[every["selected"] | ~(every["probability"] < 0.01)].head(_MOST_EDGES)
    edges = (
        edges[[*(n for n in _COLUMNS if n in edges and edges[n].notna().any()), "selected"]]
        if len(edges)
        else edges
    )
    nodes, drawn, caption = busiest(result.nodes, edges[edges["selected"]], _MOST_NODES)
    overall = (
        drawn["weight"].abs().groupby([drawn["source"], drawn["target"]]).size().clip(upper=1) * 0.3
    )
    place = pd.DataFrame(positions(nodes, overall.rename("strength").reset_index(), seed)).T
    place = 2 * (place - place.min()) / (place.max() - place.min()).clip(lower=1e-9) - 1
    if len(edges) == _MOST_EDGES:
        caption += f" The page holds the first {_MOST_EDGES:,} rows of the edge table."

    notes = [
        f"{'Every' if result.converged else 'Not every'} check of convergence passed.",
        *result.notes(),
    ]
    if isinstance(result, Rewiring):
        about, charts = _epoch_charts(result, nodes)
        further = {"Epochs in which most changes": result.changes().reset_index()}
        more = {
            "directed": False,
            "epochs": [f"{k}, from {when(t)}" for k, t in result.epochs["start"].items()],
        }
    else:
        about, charts = _path_charts(result, drawn)
        further = {
            title: tables[name].query("probability >= 0.5")
            for name, title in _FURTHER.items()
            if name in tables
        }
        more = {"directed": result.directed, "epochs": None}
        notes.append(f"Weights are per {result.time_unit}. Strengths have no unit.")
    if weighed:
        notes.append(
            f"Of the selected edges, at most {100 * fdr:g}% should be false, if the model holds."
        )
    page = {
        "measure": "probability" if weighed else "size of weight",
        "columns": list(edges),
        **more,
    }
    page |= {
        "edges": _plain(edges),
        "nodes": _plain(place.round(4).reset_index()),
        "charts": charts,
    }

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pgnet.results", "page"), autoescape=True
    )
    versions = [f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in _PACKAGES)]
    return environment.get_template("report.html").render(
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


def _plain(table: pd.DataFrame | pd.Series) -> Any:
    """Lists of what JSON holds, with six digits of each number and None for a missing one."""
    short = table.map(lambda cell: float(f"{cell:.6g}") if isinstance(cell, float) else cell)
    return json.loads(short.to_json(orient="values", double_precision=15))


def _brief(table: pd.DataFrame) -> dict[str, Any]:
    shown = table.head(_MOST_ROWS).filter(regex="^(?!weight_|probability_|log_odds)")
    return shown.map(lambda cell: f"{cell:.3g}" if isinstance(cell, float) else when(cell)).to_dict(
        "split"
    )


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
    data, paths = result._fitted.settings.data, result._rough_paths()
    nodes = list(dict.fromkeys([*edges[["source", "target"]].to_numpy().ravel(), *data.nodes]))[
        :_CHARTS
    ]
    lines = {"readings": data.values}
    if paths is not None:
        lines |= {
            "lower": paths[0] - 1.645 * paths[1],
            "mean": paths[0],
            "upper": paths[0] + 1.645 * paths[1],
        }
    charts = []
    for at, name in enumerate(data.series_names[:_SERIES]):
        rows = np.flatnonzero(data.series == at)[:_POINTS]
        parts = {
            part: pd.DataFrame(line[rows], columns=data.nodes)[nodes]
            for part, line in lines.items()
        }
        known = {
            part: line
            for part, line in parts.items()
            if part == "readings" or line.notna().all(axis=None)
        }
        charts.append(_chart(name, data.times[rows], data.to_labels(data.times[rows]), known))
    fitted = "" if paths is None else ", with the fitted path and its 90% band"
    return (
        f"Readings{fitted}: up to {_CHARTS} nodes, {_SERIES} series and {_POINTS} rows of each.",
        charts,
    )


def _epoch_charts(result: Rewiring, nodes: Any) -> tuple[str, list[dict[str, Any]]]:
    panel = result._panel
    spins = pd.DataFrame(panel.readings, columns=panel.nodes)[list(nodes[:_CHARTS])]
    shares = ((spins.where(spins != 0) + 1) / 2).groupby(panel.member).mean().head(_POINTS)
    about = f"The share of high readings in each epoch, for up to {_CHARTS} nodes."
    return about, [_chart("", shares.index, shares.index, {"readings": shares})]
