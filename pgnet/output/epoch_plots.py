"""Pictures of a network that rewires."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pgnet.errors import InputError
from pgnet.output import plot

_MOST_EPOCHS, _MOST_LABELS = 12, 30


def draw_epochs(
    nodes: Sequence[str],
    edges: pd.DataFrame,
    epochs: pd.DataFrame,
    wanted: Iterable[int] | None,
    figure: Figure | None,
    seed: int,
) -> Figure:
    """One panel an epoch, with each node in the same place in all."""
    spread = np.unique(np.linspace(0, len(epochs) - 1, _MOST_EPOCHS).round().astype(int))
    shown = list(spread if wanted is None else wanted)
    if not shown or not set(shown) <= set(epochs.index):
        raise InputError(f"`epochs` must list numbers from 0 to {len(epochs) - 1}.")
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(layout="constrained")
    chosen = edges[edges["selected"]]
    counts = chosen["epoch"].value_counts()
    nodes, chosen, caption = plot.busiest(nodes, chosen)
    figure.suptitle(caption)
    sizes = chosen["weight"].abs() / len(epochs)
    overall = sizes.groupby([chosen["source"], chosen["target"]]).sum()
    place = plot.positions(nodes, overall.rename("strength").reset_index(), seed)

    across = int(np.ceil(len(shown) ** 0.5))
    down, side = -(-len(shown) // across), max(3.0, 7 / across)
    figure.set_size_inches(side * across, side * down + 0.5)
    axes = figure.subplots(down, across, squeeze=False).ravel()
    for ax in axes:
        ax.set_axis_off()
    for ax, epoch in zip(axes, shown, strict=False):
        now = chosen[chosen["epoch"] == epoch].iloc[::-1]
        lines = [(place[edge.source], place[edge.target]) for edge in now.itertuples()]
        colours = np.where(now["weight"] > 0, plot.TOGETHER, plot.APART).tolist()
        widths = (0.3 + 3 * now["weight"].abs().clip(upper=1)) * min(1, 5 / len(nodes) ** 0.5)
        ax.add_collection(LineCollection(lines, colors=colours, linewidths=widths, alpha=0.8))
        plot.add_nodes(ax, place, min(30, 600 / len(nodes)))
        if len(nodes) <= _MOST_LABELS or len(shown) == 1:
            plot.add_labels(ax, place, 7)
        start = plot.when(epochs["start"][epoch])
        title = f"Epoch {epoch}, from {start}\nedges: {counts.get(epoch, 0):,}"
        ax.set_title(title, fontsize=9, parse_math=False)
        ax.margins(0.1)
    plot.add_key(figure, False, loc="outside lower center")
    return figure


def draw_lifetimes(edges: pd.DataFrame, epochs: int, most: int, ax: Axes | None) -> Axes:
    """A row for each edge, coloured by its weight in the epochs in which it is selected."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(8, 9), layout="constrained")[1]
    chosen = edges[edges["selected"]].set_index(["source", "target"])
    totals = chosen["weight"].abs().groupby(["source", "target"]).sum()
    shown = chosen[chosen.index.isin(totals.nlargest(most).index)]
    table = shown.pivot(columns="epoch", values="weight").reindex(columns=range(epochs))
    title = f"The lifetimes of {len(table)} of {len(totals):,} edges"
    ax.set(xlabel="epoch", title=title, yticks=[])
    if len(table):
        alive = table.notna().to_numpy()
        table = table.iloc[np.lexsort((alive.sum(axis=1), alive.argmax(axis=1)))]
        colours = LinearSegmentedColormap.from_list("", [plot.APART, "#eeeeee", plot.TOGETHER])
        image = ax.imshow(table, colours, CenteredNorm(), aspect="auto", interpolation="none")
        names = [" \N{EN DASH} ".join(map(plot.shorten, pair)) for pair in table.index]
        ax.set_yticks(range(len(table)), names, fontsize=8, parse_math=False)
        ax.figure.colorbar(image, ax=ax, label="weight", shrink=0.5)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
