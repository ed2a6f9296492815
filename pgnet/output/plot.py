"""The picture of a network."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

TOGETHER, APART = "#2166ac", "#d6604d"
_LABEL_LENGTH, _MOST_NODES = 24, 150


def figure_size(nodes: int) -> tuple[float, float]:
    """A figure's width and height in inches, with room for each node's label."""
    side = float(np.clip(3.5 + nodes**0.5, 5.5, 14))
    return side, side + 0.4


def blank(size: tuple[float, float] | None) -> Figure:
    """An empty figure of `size` inches, to be written to a file. pyplot does not keep it."""
    return Figure(size, 130, layout="constrained")


def draw_network(
    nodes: Sequence[str],
    edges: pd.DataFrame,
    directed: bool,
    fdr: float,
    ax: Axes | None,
    seed: int,
) -> Axes:
    """Draw the selected rows of an edge table: width for strength, colour for sign."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=figure_size(len(nodes)), layout="constrained")[1]
    total = int(edges["selected"].sum())
    nodes, chosen, caption = busiest(nodes, edges[edges["selected"]])
    place = positions(nodes, chosen, seed)
    for edge in chosen.iloc[::-1].itertuples():
        arrow = FancyArrowPatch(
            place[edge.source],
            place[edge.target],
            arrowstyle="-|>" if directed else "-",
            connectionstyle="arc3,rad=0.1",  # lest it seem to end at a node in its way
            color=TOGETHER if edge.weight > 0 else APART,
            linewidth=0.4 + 7 * min(abs(edge.strength), 0.7),
            alpha=0.8 * edge.probability,
            mutation_scale=14,
            shrinkA=6,
            shrinkB=6,
        )
        ax.add_patch(arrow)
    add_nodes(ax, place, 90)
    add_labels(ax, place, 9)
    add_key(ax, directed, loc="upper center", bbox_to_anchor=(0.5, 0))
    count = f"{total or 'No'} edge{'' if total == 1 else 's'}"
    ax.set(title=f"{count} selected at a false discovery rate of {fdr:g}\n{caption}".strip())
    ax.margins(0.08)
    ax.set_axis_off()
    return ax


def busiest(
    nodes: Sequence[str], edges: pd.DataFrame, most: int = _MOST_NODES
) -> tuple[Sequence[str], pd.DataFrame, str]:
    """Up to `most` nodes of highest degree, their edges, and a caption if others are left out."""
    if len(nodes) <= most:
        return nodes, edges, ""
    degrees = pd.concat([edges["source"], edges["target"]]).value_counts()
    shown = list(degrees.index[:most]) or nodes[:most]
    among = edges[edges["source"].isin(shown) & edges["target"].isin(shown)]
    return shown, among, f"The {len(shown)} of {len(nodes):,} nodes with most edges."


def shorten(name: str) -> str:
    """A name cut to the length that fits in a picture."""
    return name if len(name) <= _LABEL_LENGTH else name[: _LABEL_LENGTH - 1] + "…"


def when(time: object) -> str:
    """A time as short text: a date to the second, or a number to three decimals or six digits."""
    if isinstance(time, pd.Timestamp):
        return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")
    if isinstance(time, float):
        return f"{time:.{max(6, len(f'{time:.0f}') + 3)}g}"
    return shorten(str(time))


def add_nodes(ax: Axes, place: dict[str, Any], area: float) -> None:
    """Draw a dot of `area` square points at each node's position."""
    across, up = zip(*place.values(), strict=True)
    ax.scatter(across, up, s=area, c="#333333", zorder=3)


def add_labels(ax: Axes, place: dict[str, Any], size: float) -> None:
    """Write each node's name above its position, in a font of `size` points."""
    for name, point in place.items():
        ax.annotate(
            shorten(name),
            point,
            (0, size - 1),
            textcoords="offset points",
            ha="center",
            fontsize=size,
            parse_math=False,  # a name such as $x$ is text
            bbox={"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.8},
        )


def add_key(on: Axes | Figure, directed: bool, **where: Any) -> None:
    """Add a legend for the colours of positive and negative edges."""
    words = ("pushes up", "pushes down") if directed else ("move together", "move apart")
    keys = [Line2D([], [], color=colour, linewidth=3) for colour in (TOGETHER, APART)]
    on.legend(keys, words, ncols=2, frameon=False, **where)


def positions(nodes: Sequence[str], edges: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Each node's position, by a Kamada-Kawai layout in which strong edges are short.

    Unconnected components lie a little further apart than any two connected nodes.
    """
    graph = nx.Graph()
    graph.add_nodes_from(nodes)
    if edges.empty:
        return nx.circular_layout(graph)
    lengths = 1 / (0.5 + edges["strength"].abs().clip(upper=0.7))
    graph.add_weighted_edges_from(zip(edges["source"], edges["target"], lengths, strict=True))
    start = nx.spring_layout(graph, weight=None, seed=seed)
    if len(nodes) > _MOST_NODES:  # Kamada-Kawai would take minutes
        return start
    reached = dict(nx.shortest_path_length(graph, weight="weight"))
    beyond = 1 + max(max(row.values()) for row in reached.values())
    distances = {one: {other: reached[one].get(other, beyond) for other in nodes} for one in nodes}
    return nx.kamada_kawai_layout(graph, distances, start)
