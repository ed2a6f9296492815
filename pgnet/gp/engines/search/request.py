"""What a search is asked to do, checked before any long work."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgnet.arguments import check_counts, is_fixed
from pgnet.data.pairs import PairSource
from pgnet.errors import InputError, check_choice
from pgnet.gp.engines.search.scores import SCORES, Graph
from pgnet.gp.model.knowledge import Knowledge
from pgnet.gp.model.statement import Model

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


def prepare(
    model: Model, options: Options, known: Knowledge, starts: Iterable[PairSource]
) -> tuple[Model, list[Graph]]:
    """The model as a search takes it, and the graphs to start from. Its nodes must all vary."""
    _check_options(model, options)
    if isinstance(starts, str | os.PathLike | pd.DataFrame):
        starts = [starts]
    model = known.apply(model)
    belief = model.belief
    graphs = [known.on_pairs(known.graph(start), model) for start in starts]
    if ((belief >= 0.5) & (belief < 1)).any():
        graphs.append(belief >= 0.5)
    belief = model.link_beliefs
    effects = np.arange(len(belief)) >= len(model.pairs)
    graphs = [np.pad(graph, (0, len(model.input_links))) for graph in graphs]
    if np.isnan(belief[effects]).any():  # without them, the levels may settle on the response
        graphs.append(effects)
    # Maximum likelihood has no use for a prior, beyond whether the nodes share the parameter.
    model = model.without_priors()
    _check_size(model, options, int((belief != 1).sum()))
    return model, graphs


def _check_options(model: Model, options: Options) -> None:
    check_choice("The strategy", options.strategy, "greedy", "exhaustive")
    check_choice("The score", options.score, *SCORES)
    check_counts(options.workers, restarts=(options.restarts, 0), seed=(options.seed or 0, 0))
    plain = all(map(is_fixed, model.forms.values())) and not model.shocks
    if options.definite and (model.directed or not plain):
        raise InputError("`definite` needs an undirected model with all other parameters fixed.")


def _check_size(model: Model, options: Options, open_pairs: int) -> None:
    nodes = len(model.data.nodes)
    if options.strategy == "exhaustive" and open_pairs > MAX_OPEN_PAIRS:
        raise InputError(
            f"An exhaustive search takes at most {2**MAX_OPEN_PAIRS:,} graphs, and {open_pairs:,} "
            f"open pairs give 2^{open_pairs}: use the greedy strategy, or forbid some pairs."
        )
    limit = MAX_NODES_WITH_SHOCKS if model.shocks else MAX_NODES
    if nodes > limit:
        raise InputError(
            f"A search {'with correlated shocks, as when directed, ' * model.shocks}takes at most "
            f"{limit} nodes, and this has {nodes:,}: choose fewer `nodes`."
        )
    if options.score == "loglik" and open_pairs > MAX_UNPENALISED_PAIRS:
        raise InputError(
            f"The score 'loglik' keeps nearly every edge, so it takes at most "
            f"{MAX_UNPENALISED_PAIRS:,} pairs, and this has {open_pairs:,}: use 'ebic'."
        )
