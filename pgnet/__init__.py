"""Find the network behind a set of time series, and how sure it is."""

import importlib
from typing import TYPE_CHECKING, Any

from pgnet.errors import FitWarning, InputError

if TYPE_CHECKING:
    from pgnet.data.container import Data
    from pgnet.data.reader import read
    from pgnet.gp.model.process import Process
    from pgnet.gp.network import GPNetwork
    from pgnet.gp.predict.comparison import compare
    from pgnet.gp.pymc.distribution import CoupledMatern
    from pgnet.gp.results.estimate import Estimate
    from pgnet.gp.results.posterior import Posterior
    from pgnet.gp.results.regulation import Regulation
    from pgnet.gp.results.search import Search
    from pgnet.htergm.gibbs.step import GraphStep
    from pgnet.htergm.model import HTERGM
    from pgnet.htergm.results.posterior import RewiringPosterior
    from pgnet.htergm.results.relaxation import Relaxation
    from pgnet.htergm.simulation import simulate_rewiring
    from pgnet.saving.netcdf import load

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
    "CoupledMatern": "pgnet.gp.pymc.distribution",
    "Data": "pgnet.data.container",
    "Estimate": "pgnet.gp.results.estimate",
    "GPNetwork": "pgnet.gp.network",
    "Process": "pgnet.gp.model.process",
    "Search": "pgnet.gp.results.search",
    "Posterior": "pgnet.gp.results.posterior",
    "HTERGM": "pgnet.htergm.model",
    "Relaxation": "pgnet.htergm.results.relaxation",
    "RewiringPosterior": "pgnet.htergm.results.posterior",
    "simulate_rewiring": "pgnet.htergm.simulation",
    "GraphStep": "pgnet.htergm.gibbs.step",
    "Regulation": "pgnet.gp.results.regulation",
    "compare": "pgnet.gp.predict.comparison",
    "load": "pgnet.saving.netcdf",
    "read": "pgnet.data.reader",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pgnet' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
