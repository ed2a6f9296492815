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
    from pgnet.htergm.gibbs.step import GraphStep
    from pgnet.htergm.model import HTERGM
    from pgnet.htergm.simulation import simulate_rewiring
    from pgnet.results.estimate import Estimate
    from pgnet.results.posterior import Posterior
    from pgnet.results.regulation import Regulation
    from pgnet.results.relaxation import Relaxation
    from pgnet.results.rewiring_posterior import RewiringPosterior
    from pgnet.results.saving import load
    from pgnet.results.search import Search

__all__ = [
    "HTERGM",
    "CoupledMatern",
    "Data",
    "Estimate",
    "FitWarning",
    "GPNetwork",
    "GraphStep",
    "InputError",
    "Posterior",
    "Process",
    "Regulation",
    "Relaxation",
    "RewiringPosterior",
    "Search",
    "compare",
    "load",
    "read",
    "simulate_rewiring",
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
    "HTERGM": "pgnet.htergm.model",
    "Relaxation": "pgnet.results.relaxation",
    "RewiringPosterior": "pgnet.results.rewiring_posterior",
    "simulate_rewiring": "pgnet.htergm.simulation",
    "GraphStep": "pgnet.htergm.gibbs.step",
    "Regulation": "pgnet.results.regulation",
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
