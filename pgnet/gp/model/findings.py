"""What a model allows for besides the network, in a sentence for each trait of the table."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pgnet.data.names import some
from pgnet.gp.model.baseline import NO_COURSE

if TYPE_CHECKING:
    from pgnet.gp.model.statement import Model

_NAMES_SHOWN = 6


def findings(model: "Model") -> dict[str, str]:
    """A sentence for each cause other than edges that the model allows for, by the cause's name."""
    return dict([*_in_the_readings(model), *_in_the_baseline(model), *_unread(model)])


def listed(items: Iterable[Any]) -> str:
    """The first few `items` between commas, and how many more there are."""
    return some(list(items), _NAMES_SHOWN)


def _counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _in_the_readings(model: "Model") -> Iterator[tuple[str, str]]:
    data, readings = model.data, model.readings
    if data.depth is not None:
        yield "depth", "Counts are taken relative to their row's depth."
    if readings.warped:
        names, parts = np.array([warp.name for warp in readings.warps]), []
        for name in sorted(set(names) - {"none"}):
            nodes = np.array(data.nodes)[names == name]
            parts.append(f"{name} of {'every node' if len(nodes) == len(names) else listed(nodes)}")
        yield "warp", f"The network is that of the {'; and of the '.join(parts)}."
    if len(readings.outliers):
        cells, rows = readings.set_aside(data), readings.whole_rows(data)
        parts = [f"{_counted(rows.sum(), 'row')} ({listed(data.rows[rows])})"] * bool(rows.any())
        parts += [_counted(cells[~rows].sum(), "single cell")] * bool(cells[~rows].any())
        yield "outliers", f"Set aside as outliers: {' and '.join(parts)}."
    if readings.stride > 1:
        yield (
            "stride",
            f"The series look low-pass filtered, so one row in {readings.stride} is used.",
        )
    if (spread := model.spread) is not None:
        low, high = np.quantile(model.spread_at(data.series, data.times), [0.05, 0.95])
        where = "between series and nodes" if np.ptp(spread.series) else "from spell to spell"
        yield "spread", f"The spread differs {high / low:.2g}-fold {where}, and was evened out."


def _in_the_baseline(model: "Model") -> Iterator[tuple[str, str]]:
    data, terms = model.data, model.terms
    if model.offsets:
        yield "offsets", "Each series has its own level, so differences in level give no edges."
    if (courses := model.trends.courses) is not None:
        sentence = "The series share a course in time, which was taken out."
        if courses.any():
            names = np.array(data.series_names)
            groups = [listed(names[courses == one]) for one in np.setdiff1d(courses, NO_COURSE)]
            sentence = (
                f"A course in time was taken out of each group of series: {'; '.join(groups)}."
            )
        yield "shared_response", sentence
    if model.drift:
        yield "drift", "The readings drift slowly, and that drift was taken out."
    if data.covariate_names:
        yield "covariates", f"The effects of {listed(data.covariate_names)} were taken out."
    if len(terms.periods):
        periods = listed(f"{period:.3g}" for period in terms.periods)
        yield "cycles", f"Cycles were taken out, of period {periods} ({data.time_unit})."
    if len(terms.steps):
        yield "steps", f"Steps in level were taken out, at {listed(terms.step_labels(data))}."


def _unread(model: "Model") -> Iterator[tuple[str, str]]:
    if model.shocks:
        yield "shocks", "Shocks may hit several nodes at once without giving arrows."
    if model.normalised:
        yield "normalised", "The rows look normalised, so only differences within a row count."
    if model.hidden:
        drivers = _counted(model.hidden, "hidden driver")
        yield "hidden", f"What several nodes have in common is put down to {drivers}, not to edges."
    if model.leaks is not None:
        yield (
            "leaks",
            "Nodes with a common neighbour look slightly coupled, as where noise has a memory. "
            f"Strengths of up to {abs(model.leaks).max():.2f} are put down to that, not to edges.",
        )
    if model.widening > 1:
        times = f"{model.widening:.2g}" if model.widening < 10 else f"{model.widening:,.0f}"
        yield (
            "widening",
            f"Some misfit is left, so the evidence on edges counts {times} times less.",
        )
