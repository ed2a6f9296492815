"""The path sampler from start to finish: its grid, its work, and its chains."""

import numpy as np

from pgnet.gp.engines.draws import Draws, Request, run_chains
from pgnet.gp.engines.paths.chain import Chain
from pgnet.gp.engines.paths.grid import lay_out, sweep_work
from pgnet.gp.engines.paths.kernel.state import DECAY
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.statement import Model
from pgnet.parallel import Workers

_RUN_WORK = 240e6  # microseconds of one core for all chains, after which they are not run on
_FEWEST_SWEEPS, _MOST_SWEEPS, _WARM_UP = 500, 20_000, (100, 400)  # of each chain
_DECAY_IN_A_STEP, _COARSEST, _FINEST = 0.55, 2, 6  # the last two count steps in a median gap
# The grid's error falls with the square of its step, so small networks get up to twice the steps.
_CHEAP_WORK = 15_000  # the nodes times the microseconds of a sweep
_AIM = 0.025  # for the Monte Carlo error; a finer one would cost large networks minutes
_MEMORIES_TO_REST, _LONGEST_LEAD = 4, 40
_PILOT, _THINNING = 25, 6  # sweeps of the short chain, and for a draw where they are cheap


def sample(model: Model, request: Request, workers: Workers) -> Draws:
    """Draws from chains on a grid whose steps suit the nodes' decay, as a short chain finds it."""
    workers.progress.stage("Choosing the grid (the first run compiles)", None)
    space, rng = ParameterSpace(model), np.random.default_rng(request.seed)
    pilot = Chain(space, lay_out(space, _COARSEST, 0), rng, _PILOT, 0)
    pilot.warm_up()
    decay = np.exp(pilot.state.centres[DECAY])
    fineness = int(np.clip(np.ceil(decay / _DECAY_IN_A_STEP), _COARSEST, _FINEST))
    finer = range(fineness, min(2 * fineness, _FINEST) + 1)
    cheap = [steps for steps in finer if space.nodes * sweep_work(model, steps) <= _CHEAP_WORK]
    fineness = max(cheap, default=fineness)
    lead = min(int(_MEMORIES_TO_REST * fineness / decay), _LONGEST_LEAD)
    layout = lay_out(space, fineness, lead * (model.begin == "rest"))

    work = sweep_work(model, fineness)
    most = min(int(_RUN_WORK / (work * request.chains)), _MOST_SWEEPS)
    warm_up = int(np.clip(most // 5, *_WARM_UP))
    chains = [Chain(space, layout, rng, warm_up, most - warm_up) for rng in request.generators()]
    schedule = request.within_memory(space.size).schedule(work, _THINNING, _FEWEST_SWEEPS)
    found, chains = run_chains(space, chains, schedule._replace(aim=_AIM), workers)

    count, first, second = np.sum([chain.path_sums for chain in chains], axis=0)
    data, spread = model.data, space.spread
    mean = spread * first / count / np.sqrt(layout.grid.weight)
    mean += np.nanmean(model.adjusted.values, axis=0)
    deviation = spread * np.sqrt((second / count - (first / count) ** 2).clip(0))
    return found._replace(paths=np.array(model.restore(data.series, data.times, mean, deviation)))
