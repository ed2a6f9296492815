"""Find the network behind a set of time series, and how sure it is."""

import importlib
from typing import TYPE_CHECKING, Any

from pgnet.errors import FitWarning, InputError

if TYPE_CHECKING:
    from pgnet.data.container import Data
    from pgnet.data.reader import read
    from pgnet.gp.distribution import CoupledMatern
    from pgnet.gp.model import GPNetwork
    from pgnet.gp.process import Process
    from pgnet.gp.sampling.future import compare
    from pgnet.results.estimate import Estimate
    from pgnet.results.posterior import Posterior
    from pgnet.results.saving import load
    from pgnet.results.search import Search

__all__ = [
    "CoupledMatern",
    "Data",
    "Estimate",
    "FitWarning",
    "GPNetwork",
    "InputError",
    "Posterior",
    "Process",
    "Search",
    "compare",
    "load",
    "read",
]

# Each name is imported on first use, because PyMC alone takes seconds to load.
_HOMES = {
    "CoupledMatern": "pgnet.gp.distribution",
    "Data": "pgnet.data.container",
    "Estimate": "pgnet.results.estimate",
    "GPNetwork": "pgnet.gp.model",
    "Process": "pgnet.gp.process",
    "Search": "pgnet.results.search",
    "Posterior": "pgnet.results.posterior",
    "compare": "pgnet.gp.sampling.future",
    "load": "pgnet.results.saving",
    "read": "pgnet.data.reader",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pgnet' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
