"""Settle what the user left open, for a table that may be too wide for the filters."""

from dataclasses import replace

import numpy as np

from pgnet.data.container import Data
from pgnet.gp.choose.decide import decide
from pgnet.gp.model.statement import Settings

_ASKED = 12  # nodes, spread over the table
_CHOSEN = ("offsets", "shared_response", "drift", "long", "begin")


def prepare(settings: Settings) -> tuple[Settings, Data]:
    """The settings with every choice made, and the readings to sample on."""
    order, shocks, count = (
        min(settings.order, 2),
        settings.shocks is not False,
        len(settings.data.nodes),
    )
    settings = replace(settings, order=order, open_order=False, shocks=shocks, normalised=False)
    asked = np.isin(range(count), np.linspace(0, count - 1, _ASKED).round())
    chosen = decide(replace(settings.keep_nodes(asked), directed=False, shocks=False))
    settings = replace(settings, **{name: getattr(chosen, name) for name in _CHOSEN})
    data = settings.baseline.rest
    if settings.shared_response:  # what is left of the last series only mirrors the others
        kept = data.series < data.series[-1]
        data = replace(data.keep_rows(kept), series_names=data.series_names[:-1])
    return settings, data
