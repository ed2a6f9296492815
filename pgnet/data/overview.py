"""What was read, in words: for `pgnet check`, for a notebook, and before a fit."""

import html
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgnet.data.kinds import apparent_kinds
from pgnet.data.names import quoted, some
from pgnet.data.usable import unusable_nodes

if TYPE_CHECKING:
    from pgnet.data.container import Data

_AS_SHOWN = {"float_format": "{:.4g}".format, "na_rep": "", "max_rows": 40}  # the table of nodes
_LONG_GAP = 50  # median gaps. One that is also longer than all the rest may be a mistyped time.
_FEW_ROWS, _FEW_TIMES = 30, 3


def heading(data: "Data") -> str:
    """The table's size, in one line."""
    return (
        f"{len(data.nodes):,} nodes, {len(data.times):,} rows, {len(data.series_names):,} series, "
        f"{1 - data.seen.mean():.0%} of cells missing"
    )


def short_form(data: "Data") -> str:
    """The size, the times, and what was decided in reading."""
    return "\n".join([f"Read {heading(data)}.", f"Times: {_times(data)}.", *data.notes])


def as_text(data: "Data") -> str:
    """The whole overview, for a terminal."""
    nodes = _nodes(data)
    facts = [f"  {name + ':':<12}{text}" for name, text in _facts(data, nodes["kind"]).items()]
    return "\n".join([heading(data), *facts, "", nodes.to_string(**_AS_SHOWN), "", *_remarks(data)])


def as_html(data: "Data") -> str:
    """The whole overview, for a notebook. Users' text is escaped."""
    nodes = _nodes(data)
    facts = pd.Series(_facts(data, nodes["kind"])).to_frame()
    with pd.option_context("display.max_colwidth", None):
        tables = facts.to_html(header=False) + nodes.to_html(**_AS_SHOWN)
    remarks = "".join(f"<p>{html.escape(remark)}</p>" for remark in _remarks(data))
    return f"<p><b>{heading(data)}</b></p>{tables}{remarks}"


def _facts(data: "Data", kinds: pd.Series) -> dict[str, str]:
    lengths = np.bincount(data.series)
    rows = "-".join(dict.fromkeys(f"{count:,}" for count in (lengths.min(), lengths.max())))
    facts = {
        "series": f"{some(data.series_names, 6)}; {rows} rows each" * (len(lengths) > 1),
        "times": _times(data),
        "gaps": _gaps(data),
        "missing": f"{(~data.seen).sum():,} cells, {(~data.seen.any(axis=1)).sum():,} whole rows",
        "readings": ", ".join(f"{kind} in {n:,}" for kind, n in kinds.value_counts().items()),
        "inputs": some(data.input_names),
        "covariates": some(data.covariate_names),
        "depth": "" if data.depth is None else f"median {np.nanmedian(data.depth):,.6g}",
    }
    return {name: text for name, text in facts.items() if text}


def _times(data: "Data") -> str:
    ends = np.array([data.times.min(), data.times.max()])
    if data.time_labels:
        return f"{some(data.time_labels, 5)}, as steps in that order"
    if data.origin is None:
        return f"{ends[0]:.14g} to {ends[1]:.14g} ({data.time_unit})"
    first, last = (f"{end:%d %B %Y %H:%M}".lstrip("0") for end in data.to_labels(ends))
    return f"{first} to {last}, counted in {data.time_unit}s"


def _gaps(data: "Data") -> str:
    if not len(gaps := data.gaps):
        return "none, as no series has two times"
    repeats = np.sum((np.diff(data.times) == 0) & ~data.opens[1:])
    spread = f"median {np.median(gaps):.4g}, from {gaps.min():.4g} to {gaps.max():.4g}"
    even = np.ptp(gaps) < 1e-6 * gaps.min()
    again = f"; {repeats:,} rows repeat the time of another" * bool(repeats)
    return (f"all {gaps[0]:.4g}" if even else spread) + again


def _nodes(data: "Data") -> pd.DataFrame:
    values = pd.DataFrame(data.values, columns=list(data.nodes))
    columns = {"kind": apparent_kinds(data.values, data.kinds), "missing": values.isna().sum()}
    return pd.DataFrame(
        columns | {"least": values.min(), "median": values.median(), "most": values.max()}
    )


def _remarks(data: "Data") -> list[str]:
    """What was decided in reading, and then what looks wrong."""
    doubts, by_reason = [], dict[str, list[str]]()
    for name, reason in unusable_nodes(data).items():
        by_reason.setdefault(reason, []).append(name)
    doubts += [
        f"No edges for a node that {why}: {quoted(names)}." for why, names in by_reason.items()
    ]
    sparse = np.array(data.nodes)[(data.seen.mean(axis=0) < 0.5) & data.seen.any(axis=0)]
    if len(sparse):
        doubts.append(f"Over half of the readings are missing in {quoted(sparse.tolist())}.")
    if (rows := data.seen.any(axis=1).sum()) < _FEW_ROWS:
        doubts.append(f"With {rows} rows of readings, hardly any edge can be found.")
    times = np.bincount(data.series, (np.diff(data.times, prepend=np.nan) != 0) | data.opens)
    if len(short := np.array(data.series_names)[times < _FEW_TIMES]):
        doubts.append(f"Series with under {_FEW_TIMES} times say little: {some(short.tolist())}.")
    steps = np.diff(data.times) * ~data.opens[1:]
    rest = steps[data.series[1:] == data.series[steps.argmax()]].sum() - steps.max()
    if len(data.gaps) and steps.max() > max(_LONG_GAP * np.median(data.gaps), rest):
        doubts.append(
            f"The gap before row {data.rows[steps.argmax() + 1]} is "
            f"{steps.max() / np.median(data.gaps):,.0f} times the usual one: check that time."
        )
    return [*data.notes, *(doubts or ["Nothing looks wrong."])]
