"""Open saved results. Only this module knows both the file's kinds and the models' classes."""

import os

from pgnet.data.container import Data
from pgnet.gp.engines.draws import Request
from pgnet.gp.model.baseline import Baseline
from pgnet.gp.model.fitted import Fitted
from pgnet.gp.model.inputs import Target
from pgnet.gp.model.readings import Readings
from pgnet.gp.model.spread import Spread
from pgnet.gp.model.statement import Model
from pgnet.gp.model.terms import Terms
from pgnet.gp.model.warps import Warp
from pgnet.gp.results.estimate import Estimate
from pgnet.gp.results.posterior import Posterior
from pgnet.gp.results.search import Search
from pgnet.htergm.entries import Entries
from pgnet.htergm.panel import Panel
from pgnet.htergm.results.posterior import RewiringPosterior
from pgnet.htergm.results.relaxation import Relaxation
from pgnet.htergm.results.rewiring import Rewiring
from pgnet.output.result import Result
from pgnet.saving.netcdf import read
from pgnet.saving.schema import SCHEMA

_FIXED_NETWORK = (Estimate, Search, Posterior, Request, Fitted, Model, Data)
_MODEL_PARTS = (Baseline, Readings, Warp, Spread, Terms, Target)
_REWIRING = (Relaxation, RewiringPosterior, Panel, Entries)
_BY_NAME = {cls.__name__: cls for cls in (*_FIXED_NETWORK, *_MODEL_PARTS, *_REWIRING)}
CLASSES = {name: _BY_NAME[kind.class_name] for name, kind in SCHEMA.items()}


def load(path: str | os.PathLike[str]) -> Estimate | Rewiring:
    """Open a result that `result.save` wrote, in this version of pgnet or an earlier one."""
    return read(path, CLASSES, Result)
