"""What a search is asked to do, checked before any long work."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgnet.arguments import check_counts, is_fixed
from pgnet.data.pairs import PairSource
from pgnet.errors import InputError
from pgnet.gp.engines.search.scores import SCORES, Graph
from pgnet.gp.model.knowledge import Knowledge
from pgnet.gp.model.statement import Settings
from pgnet.jit import Floats

MAX_OPEN_PAIRS = 15  # for an exhaustive search: all undirected graphs on six nodes
# Each step of a fit solves a dense system in all that it estimates.
MAX_NODES, MAX_NODES_WITH_SHOCKS, MAX_UNPENALISED_PAIRS = 300, 50, 1225


class Options(NamedTuple):
    """The arguments of `GPNetwork.search` that steer it."""

    strategy: str
    score: str
    seed: int | None
    restarts: int
    workers: int
    definite: bool


class Request(NamedTuple):
    """A model without its forbidden pairs, and what is known of those that are left."""

    settings: Settings
    options: Options
    belief: Floats  # (links,)
    starts: list[Graph]


def prepare(
    settings: Settings, options: Options, known: Knowledge, starts: Iterable[PairSource]
) -> Request:
    """Check a search of a model whose nodes all vary."""
    _check_options(settings, options)
    if isinstance(starts, str | os.PathLike | pd.DataFrame):
        starts = [starts]
    settings, belief = known.apply(settings)
    graphs = [known.on_pairs(known.graph(start), settings) for start in starts]
    if ((belief >= 0.5) & (belief < 1)).any():
        graphs.append(belief >= 0.5)
    pushes = np.arange(len(belief) + len(settings.pushes)) >= len(belief)
    belief = settings.with_pushes(belief)
    graphs = [np.pad(graph, (0, len(settings.pushes))) for graph in graphs]
    if np.isnan(belief[pushes]).any():  # without them, the levels may settle on the response
        graphs.append(pushes)
    # Maximum likelihood has no use for a prior, beyond whether the nodes share the parameter.
    settings = settings.without_priors()
    _check_size(settings, options, int((belief != 1).sum()))
    return Request(settings, options, belief, graphs)


def _check_options(settings: Settings, options: Options) -> None:
    if options.strategy not in ("greedy", "exhaustive"):
        raise InputError(
            f"The strategy must be 'greedy' or 'exhaustive', not {options.strategy!r}."
        )
    if options.score not in SCORES:
        raise InputError(f"The score must be 'ebic', 'bic' or 'loglik', not {options.score!r}.")
    check_counts(options.workers, restarts=(options.restarts, 0), seed=(options.seed or 0, 0))
    plain = all(map(is_fixed, settings.forms.values())) and not settings.shocks
    if options.definite and (settings.directed or not plain):
        raise InputError("`definite` needs an undirected model with all other parameters fixed.")


def _check_size(settings: Settings, options: Options, open_pairs: int) -> None:
    nodes = len(settings.data.nodes)
    if options.strategy == "exhaustive" and open_pairs > MAX_OPEN_PAIRS:
        raise InputError(
            f"An exhaustive search takes at most {2**MAX_OPEN_PAIRS:,} graphs, and {open_pairs:,} "
            f"open pairs give 2^{open_pairs}: use the greedy strategy, or forbid some pairs."
        )
    shocks = settings.directed if settings.shocks is None else settings.shocks
    limit = MAX_NODES_WITH_SHOCKS if shocks else MAX_NODES
    if nodes > limit:
        raise InputError(
            f"A search {'with correlated shocks, as when directed, ' * shocks}takes at most "
            f"{limit} nodes, and this has {nodes:,}: choose fewer `nodes`."
        )
    if options.score == "loglik" and open_pairs > MAX_UNPENALISED_PAIRS:
        raise InputError(
            f"The score 'loglik' keeps nearly every edge, so it takes at most "
            f"{MAX_UNPENALISED_PAIRS:,} pairs, and this has {open_pairs:,}: use 'ebic'."
        )
