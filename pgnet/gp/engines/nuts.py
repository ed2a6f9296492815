"""NUTS, by nutpie, on the PyMC model of a given graph."""

from typing import Any

import numpy as np
import nutpie

from pgnet.gp.engines.draws import Draws, Request, run_chains
from pgnet.gp.engines.mode import rough_mode
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.statement import Model
from pgnet.gp.pymc.ready_made import build, variable_names
from pgnet.mcmc.loop import Block, Named, Schedule
from pgnet.parallel import Workers

_TUNE, _FEWEST_DRAWS = 500, 500  # of one run of nutpie
_MOST_RUNS = 4


def sample(model: Model, request: Request, workers: Workers) -> Draws:
    """Draws from chains that start around the mode."""
    objective = Objective(model)
    space, names = objective.space, variable_names(objective.space)
    mode = space.split(rough_mode(objective, workers.progress))
    start = {names[name]: mode[name] for name in names.keys() - objective.own_priors.keys()}
    workers.progress.stage("Compiling the PyMC model", None)
    kept = list(names.values())
    compiled = nutpie.compile_pymc_model(build(space), var_names=kept, initial_points=start)
    length = max(request.draws, _FEWEST_DRAWS)
    chains = [_Chain(space, compiled, length, rng) for rng in request.generators()]
    return run_chains(space, chains, Schedule(request.draws), workers)[0]


class _Chain:
    """Runs of nutpie, one after another. It cannot resume, so each is tuned anew."""

    def __init__(
        self, space: ParameterSpace, compiled: Any, length: int, rng: np.random.Generator
    ) -> None:
        self._space, self._compiled, self._length, self._rng = space, compiled, length, rng
        self.most_steps, self.evidence = _MOST_RUNS * length, np.zeros(space.links)

    def warm_up(self) -> None:
        self._unused = self._run()

    def advance(self, draws: int, thinning: int) -> Block:
        steps, unused = draws * thinning, self._unused
        while len(unused["theta"]) < steps:
            new = self._run()
            unused = {name: np.concatenate([unused[name], new[name]]) for name in new}
        self._unused = {name: values[steps:] for name, values in unused.items()}
        kept = {name: values[:steps:thinning] for name, values in unused.items()}
        return Block(np.ones(self._space.links), kept)

    def _run(self) -> Named:
        """The statistics and `theta` of one run."""
        space, length = self._space, self._length
        running = nutpie.sample(
            self._compiled,
            draws=length,
            tune=_TUNE,
            chains=1,
            seed=int(self._rng.integers(2**32)),
            target_accept=0.9,
            adaptation="low_rank",  # rates, decays and scales are closely correlated
            progress_bar=False,
            save_warmup=False,
            blocking=False,  # otherwise nutpie would swallow Ctrl-C, and return a partial trace
        )
        try:
            found = running.wait()
        except KeyboardInterrupt:
            running.cancel()
            raise
        nothing, names = space.split(np.zeros(space.size)), variable_names(space)
        parts = {n: found.posterior[v].to_numpy().reshape(length, -1) for n, v in names.items()}
        points = (nothing | {n: part[at] for n, part in parts.items()} for at in range(length))
        scalars = {n: v.to_numpy()[0] for n, v in found.sample_stats.items() if v.ndim == 2}
        return scalars | {"theta": np.array([space.theta(point) for point in points])}
