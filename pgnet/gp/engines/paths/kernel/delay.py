"""The delay with which sources act, and the loops that close within one step.

A source enters a step at its middle less the delay, on the line through the step's two ends. So it
may act on itself, through a loop, within the step. That gives the rule a Jacobian, without which
loops would explain themselves. Its logarithm is summed over loops of up to four arrows.
"""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.engines.paths.kernel.state import CENTRE, DECAY, OWN, Grid, State
from pgnet.jit import hot, kernel

_LONGEST_LOOP = 4
_PROPOSALS = 12


@hot
def source_shares(grid: Grid, delay: float, node: int, g: int) -> tuple[float, float]:
    """The factors on x[g] and on x[g-1] in what a node passes on over the step that ends at g."""
    if not grid.step[g]:
        return 0.0, 0.0
    late = 0.5 - delay / grid.step[g] if np.isnan(grid.clamp[node, g]) else 1.0
    return grid.gain[node, g] * late, grid.gain[node, g] * (1 - late)


@hot
def response(grid: Grid, own: Floats) -> float:
    """How much less a node moves within a usual step, for its decay."""
    return float(1 / (1 + grid.usual_step * np.exp(own[DECAY]) / 2))


@kernel
def loop_factors(grid: Grid, state: State, delay: float) -> Floats:
    """For loops of 2, 3, ... arrows, the sum over steps of (h / 2 - delay) to that power.

    A step that is not the usual one is corrected for the nodes' `response` there.
    """
    factors, half = np.zeros(_LONGEST_LOOP - 1), np.exp(state.centres[DECAY]) / 2
    for h in grid.step:
        power = each = (h / 2 - delay) * (1 + grid.usual_step * half) / (1 + h * half)
        for length in range(len(factors) if h else 0):
            power *= each
            factors[length] += power
    return factors


@kernel
def returns(grid: Grid, state: State, column: int) -> Floats:
    """(lengths, columns) the product of weights and responses from a source to each column.

    The rows are for routes of 1, 2, ... arrows. A node that is no source has the column -1.
    """
    waves = np.zeros((_LONGEST_LOOP, state.design.shape[1]))
    if column >= 0:
        waves[0, column] = grid.reach[grid.sources[column]]
    for length in range(1, _LONGEST_LOOP):
        for source in np.flatnonzero(waves[length - 1]):
            for j, node in enumerate(grid.sources):
                if state.active[node, source] and j != column:
                    share = grid.reach[node] * response(grid, state.own[node])
                    waves[length, j] += (
                        share * state.weights[node, source] * waves[length - 1, source]
                    )
    return waves[1:]


@kernel
def loops(grid: Grid, state: State, column: int, factors: Floats) -> Floats:
    """(columns,) the fall in the log Jacobian for each weight of the source in `column`.

    It is per unit of that weight and of the source's own `response`.
    """
    waves = returns(grid, state, column)
    fall = np.zeros(waves.shape[1])
    for length in range(len(waves)):
        for j in range(len(fall)):
            fall[j] += factors[length] * waves[length, j]
    return fall


@kernel
def update_delay(grid: Grid, state: State, rng: np.random.Generator) -> None:
    """Metropolis steps in `state.delay`, given all paths. The design is left as it was."""
    slope = curvature = 0.0  # of the log density, in the change of the delay
    for i in range(len(state.paths)):
        change = np.zeros(len(grid.step))
        for j, source in enumerate(grid.sources):
            for g in range(1, len(change) if state.active[i, j] else 0):
                if grid.step[g] and np.isnan(grid.clamp[source, g]):
                    speed = (state.paths[source, g] - state.paths[source, g - 1]) / grid.step[g]
                    change[g] += state.weights[i, j] * grid.gain[source, g] * speed
        for g in range(1, len(change)):
            white = state.whitening[i, 0, g] * change[g] - state.whitening[i, 1, g] * change[g - 1]
            slope -= white * state.residuals[i, g]
            curvature += white**2
    traces = np.zeros(_LONGEST_LOOP - 1)  # of the matrix's powers, each over its exponent
    for column, i in enumerate(grid.sources):
        waves, share = returns(grid, state, column), response(grid, state.own[i])
        for length in range(len(traces)):
            closed = 0.0
            for j in range(len(grid.sources)):
                closed += share * state.weights[i, j] * waves[length, j]
            traces[length] += closed / (length + 2)
            traces[2] += (length == 0) * closed**2 / 4  # twice round a loop of two

    (first, logit), best, prior = state.delay, -np.inf, grid.priors.delay
    for turn in range(1 + _PROPOSALS):
        trial = logit + (turn > 0) * rng.standard_normal() * 4 * np.exp(-4 * rng.random())
        delay = grid.priors.longest_delay / (1 + np.exp(-trial))
        score = (delay - first) * (slope - (delay - first) * curvature / 2)
        for length, factor in enumerate(loop_factors(grid, state, delay)):
            score -= factor * traces[length]
        score = grid.power * score - ((trial - prior[CENTRE]) / prior[OWN]) ** 2 / 2
        if -rng.standard_exponential() < score - best:
            best, logit = score, trial
            state.delay[0], state.delay[1] = delay, trial
