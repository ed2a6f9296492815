"""The delay with which sources act, and the loops that close within one step.

A source enters a step at (1/2 - delay) x[g] + (1/2 + delay) x[g-1]. So without a delay it may act
on itself, through a loop, within the step. That gives the rule's Jacobian, without which loops
would explain themselves.
"""

import numpy as np

from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.engines.paths.kernel.state import Grid, State
from pgnet.jit import Floats, hot, kernel

_LONGEST_LOOP = 4
_DELAYS = 200  # besides none, evenly up to a whole step


@kernel
def returns(grid: Grid, state: State, column: int) -> Floats:
    """(lengths, columns) how much of a source's value is in each column after 1, 2, ... arrows.

    It is for a usual step, without a delay. A node that is no source has the column -1.
    """
    waves = np.zeros((_LONGEST_LOOP, state.design.shape[1]))
    if column >= 0:
        waves[0, column] = grid.reach[grid.sources[column]]
    for length in range(1, _LONGEST_LOOP):
        for source in np.flatnonzero(waves[length - 1]):
            for j, node in enumerate(grid.sources):
                if state.active[node, source] and j != column:
                    share = grid.reach[node] * passed(grid, state.own[node])
                    waves[length, j] += (
                        share * state.weights[node, source] * waves[length - 1, source]
                    )
    return waves[1:]


@hot
def passed(grid: Grid, own: Floats) -> float:
    """How much of a source's new value an arrow of weight 1 passes on within a usual step."""
    return float(grid.usual_step / (2 + grid.usual_step * np.exp(own[k.DECAY])))


@kernel
def loops(grid: Grid, state: State, column: int) -> Floats:
    """(columns,) `returns` over all lengths, at the current delay, for one arrow more."""
    waves, prompt = returns(grid, state, column), 1 - 2 * state.delay[0]
    back = np.zeros(waves.shape[1])
    for length in range(len(waves)):
        for j in range(len(back)):
            back[j] += prompt ** (length + 2) * waves[length, j]
    return back


@kernel
def draw_delay(grid: Grid, state: State, rng: np.random.Generator) -> float:
    """From its law given all paths. Half of the prior lies under a twentieth of a step."""
    slope = curvature = 0.0  # of the log density, in the change of the delay
    traces = np.zeros(_LONGEST_LOOP - 1)
    for i in range(len(state.paths)):
        change = np.zeros(len(grid.step))
        for j, source in enumerate(grid.sources):
            for g in range(1, len(change) if state.active[i, j] else 0):
                rise = state.paths[source, g] - state.paths[source, g - 1]
                change[g] += state.weights[i, j] * grid.gain[source, g] * rise
        for g in range(1, len(change)):
            now, last = state.whitening[i, 0, g], state.whitening[i, 1, g]
            white = now * change[g] - last * change[g - 1]
            slope -= white * (now * state.errors[i, g] - last * state.errors[i, g - 1])
            curvature += white**2
    for column, i in enumerate(grid.sources):
        waves, share = returns(grid, state, column), passed(grid, state.own[i])
        for length in range(len(traces)):
            for j in range(len(grid.sources)):
                traces[length] += share * state.weights[i, j] * waves[length, j] / (length + 2)

    best, top = 0.0, -np.inf
    for count in range(_DELAYS + 1):
        delay = count / _DELAYS
        move = delay - state.delay[0]
        score = move * (slope - move * curvature / 2) - np.log(rng.standard_exponential())
        for length in range(len(traces)):
            score -= grid.steps * (1 - 2 * delay) ** (length + 2) * traces[length]
        score -= np.log(1 + count)
        if score > top:
            best, top = delay, score
    return best
