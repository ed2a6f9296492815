"""Gather all that speaks against a table's columns into one message, so that one fix is enough."""

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.data import cells, strays
from pgnet.data.clock import Times
from pgnet.data.composites import composites
from pgnet.data.identifiers import find_identifier
from pgnet.data.restarts import find_finer_clock, find_restart
from pgnet.data.roles import Roles
from pgnet.data.table import Table
from pgnet.data.two_clocks import unit_of
from pgnet.errors import InputError

_ROWS_TO_TELL = 50


def refuse_suspects(
    table: Table, roles: Roles, times: Times, series: Ints, columns: pd.DataFrame, values: Floats
) -> None:
    """Raise if series were not named, if the clock restarts, or if some nodes are no readings.

    `columns` are those of the nodes, and `values` (N, P) the numbers in them, in the table's order.
    """
    others, found = _could_be_labels(table, roles), list[tuple[str, str | None]]()
    if not roles.series and table.series is None:
        days = [name for name, column in others.items() if roles.time and unit_of(column)]
        unused = others.drop(columns=[*roles.named, *days], errors="ignore")
        if identifier := find_identifier(unused, times.values, table.decimal):
            found, series = [identifier], pd.factorize(others[identifier[1]])[0]
            others = others.drop(columns=identifier[1])
    restart = roles.time and find_restart(times, roles, series, others)
    found += [restart] if restart else []
    if len(roles.time) == 1 and not restart:
        unused = others.drop(columns=roles.named, errors="ignore")
        finer = find_finer_clock(times, table.columns(roles.time).iloc[:, 0], series, unused)
        found += [finer] if finer else []

    odd = {}
    if roles.nodes is None:
        names = columns.columns.tolist()
        order = np.argsort(series, kind="stable") if restart else np.lexsort((times.values, series))
        odd = strays.without_numbers(columns, values)
        odd |= strays.counters(names, values, times.values, series, order)
        odd |= {name: "" for _, name in found if name}
        kept = ~columns.columns.isin(odd)
        odd |= composites(columns.columns[kept].tolist(), values if kept.all() else values[:, kept])
    sentences = [sentence for sentence, _ in found]
    if any(odd.values()):
        in_order = {name: odd[name] for name in columns.columns if odd.get(name)}
        sentences.append(_not_readings(in_order, roles))
    if sentences:
        raise InputError(" ".join(sentences))


def _could_be_labels(table: Table, roles: Roles) -> pd.DataFrame:
    """The columns near the table's ends that hold no fractions, and are neither keys nor nodes."""
    frame = table.frame.iloc[:, strays.outer(table.frame.shape[1])]
    taken = [*roles.keys, *roles.depth, *(roles.nodes or ())]
    frame = frame.loc[:, ~frame.columns.isin(taken) & ~frame.columns.duplicated()]
    top = cells.try_matrix(frame.iloc[:_ROWS_TO_TELL], table.decimal)
    return frame.loc[:, ~(top > np.floor(top)).any(axis=0)]


def _not_readings(odd: dict[str, str], roles: Roles) -> str:
    """A sentence that names each column with what it holds, and all that `ignore` should list."""
    described = "; ".join(f"{name!r} {what}" for name, what in odd.items())
    advice = "If they are readings after all, name all nodes under `nodes`"
    if any(" in row " in what for what in odd.values()):
        advice += ", and say what words mean with `codes`"
    return (
        f"{'Column' if len(odd) == 1 else 'Some columns are no readings:'} {described}. "
        f"Set `ignore` to {','.join([*roles.ignore, *odd])}. {advice}."
    )
