"""The update of one pair: its strength with its path summed out, and then its whole path.

The path is drawn by forward filtering and backward sampling. That is exact but for transitivity,
through which the pair also changes the others' next transitions: so it is then accepted or not.
"""

import numpy as np
from numpy.random import Generator

from pgnet.arrays import Floats
from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.kernel.emission import Room, log_ratio, tilt, weigh_pair
from pgnet.htergm.gibbs.kernel.state import Given, State
from pgnet.htergm.gibbs.kernel.transition import degree, flip, log_prior, window
from pgnet.jit import hot

_OFF, _ON, _FROM_OFF, _FROM_ON, _DRAWN = range(5)


@hot
def prior_strength(given: Given, scalars: Floats, rng: Generator) -> float:
    """A draw from the strengths' prior."""
    gumbel = -np.log(rng.standard_exponential())
    size = np.exp(scalars[k.SIZE] + k.SPREAD * gumbel * (given.strength == k.EACH))
    return size if rng.random() < scalars[k.SHARE] else -size


@hot
def update_pair(given: Given, state: State, room: Room, i: int, j: int, rng: Generator) -> None:
    """Update the strength of the pair (i, j), and then its edge in all epochs."""
    first, end = window(given, i, j)
    if first >= end:
        return
    weigh_pair(given, state, room, i, j, first, end)
    _transitions(state, room, i, j, first, end)
    old = new = state.strength[i, j]
    path, evidence = room.path[0], _filter(given, room, old, first, end, room.path[0])
    if given.strength != k.FIXED:
        offer, log_odds = _offer(given, state.scalars, old, rng)
        if abs(offer) < k.LARGEST_STRENGTH and offer != old:
            log_odds += _filter(given, room, offer, first, end, room.path[1]) - evidence
            if -rng.standard_exponential() < log_odds:
                path, new = room.path[1], offer

    drawn, edge, moved = room.path[0, :, _DRAWN], state.graphs.edge[:, i, j], False
    for t in range(end - 1, first - 1, -1):
        off, on = path[t, _OFF], path[t, _ON]
        if t + 1 < end:
            off *= _moving(room, t + 1, 0, drawn[t + 1])
            on *= _moving(room, t + 1, 1, drawn[t + 1])
        drawn[t] = rng.random() * (off + on) < on
        moved = moved or drawn[t] != edge[t]
    had = room.path[1, :, _DRAWN]
    for t in range(first, end):
        had[t] = edge[t]
    if moved and not _try_path(given, state, room, i, j, rng):
        return

    agree = room.agree[i, j] if new == old else np.exp(2 * new)
    start = given.starts[first]
    for t in range(first, end):
        changed = had[t] != drawn[t] or (drawn[t] and new != old)
        room.stale[t] = room.stale[t] or changed
        if not given.exact and (t + 1 == end or had[t + 1] != had[t] or drawn[t + 1] != drawn[t]):
            stop = given.starts[t + 1]
            if changed:
                factor = (agree if drawn[t] else 1.0) / (room.agree[i, j] if had[t] else 1.0)
                tilt(room.odds[i, start:stop], state.spins[j, start:], factor)
                tilt(room.odds[j, start:stop], state.spins[i, start:], factor)
            start = stop
    state.strength[i, j] = state.strength[j, i] = new
    room.agree[i, j] = room.agree[j, i] = agree


@hot
def _offer(given: Given, scalars: Floats, old: float, rng: Generator) -> tuple[float, float]:
    """A strength to try, and the log ratio of the prior and the proposal."""
    if given.strength == k.SIGNS:
        return abs(old) if rng.random() < scalars[k.SHARE] else -abs(old), 0.0
    if given.strength != k.EACH or rng.random() < 0.5:
        return prior_strength(given, scalars, rng), 0.0
    step, away = rng.random() * 0.5 * rng.standard_normal(), np.log(abs(old)) - scalars[k.SIZE]
    log_odds = -step / k.SPREAD - np.exp(-away / k.SPREAD) * np.expm1(-step / k.SPREAD)
    return old * np.exp(step), log_odds


@hot
def _transitions(state: State, room: Room, i: int, j: int, first: int, end: int) -> None:
    """The odds of an edge in each epoch, from either state. The pair's own path plays no part."""
    graphs, path, size = state.graphs, room.path[0], len(state.strength)
    from_off, from_on = room.rates[2, 0], room.rates[2, 1]
    path[first, _FROM_OFF] = path[first, _FROM_ON] = room.rates[2, 2]
    for t in range(first + 1, end):
        path[t, _FROM_OFF], path[t, _FROM_ON] = from_off, from_on
        if graphs.shared[t - 1, i, j] and state.scalars[k.TRANSITIVITY]:
            own = degree(graphs, t - 1, i) + degree(graphs, t - 1, j) - 2  # wedges with this edge
            others = graphs.wedges[t] - own * graphs.edge[t - 1, i, j]
            lift = state.scalars[k.TRANSITIVITY] * size * graphs.shared[t - 1, i, j] / others
            lift = np.exp(min(max(lift, -200.0), 200.0))
            path[t, _FROM_OFF], path[t, _FROM_ON] = from_off * lift, from_on * lift


@hot
def _moving(room: Room, t: int, before: float, after: float) -> float:
    odds = room.path[0, t, _FROM_ON if before else _FROM_OFF]
    return (odds if after else 1.0) / (1 + odds)


@hot
def _filter(given: Given, room: Room, strength: float, first: int, end: int, path: Floats) -> float:
    """Fill in each epoch's filtered probabilities, and return the log evidence against no edge."""
    rise, total, scale, off, on = np.expm1(2 * strength), 0.0, 1.0, 1.0, 0.0
    for t in range(first, end):
        from_off, from_on = room.path[0, t, _FROM_OFF], room.path[0, t, _FROM_ON]
        off, on = off / (1 + from_off), on / (1 + from_on)
        off, on = off + on, off * from_off + on * from_on
        gain = log_ratio(given, room, t, 2 * strength, rise)
        less = np.exp(-abs(gain))
        off, on, total = (off * less, on, total + gain) if gain > 0 else (off, on * less, total)
        scale *= off + on
        off, on = off / (off + on), on / (off + on)
        path[t, _OFF], path[t, _ON] = off, on
        if scale < 1e-100:
            total, scale = total + np.log(scale), 1.0
    return total + np.log(scale)


@hot
def _try_path(given: Given, state: State, room: Room, i: int, j: int, rng: Generator) -> bool:
    """Put the drawn path into the graphs, and take it out again if transitivity rejects it."""
    first, end = window(given, i, j)
    graphs, drawn, had = state.graphs, room.path[0, :, _DRAWN], room.path[1, :, _DRAWN]
    log_odds, fresh = 0.0, room.path[1, :, _FROM_OFF]
    for t in range(first, end):
        if drawn[t] != had[t]:
            flip(given, graphs, t, i, j)
    if not state.scalars[k.TRANSITIVITY]:
        return True
    for t in range(first, min(end + 1, len(drawn))):
        before, fresh[t] = max(t - 1, first), graphs.logp[t]
        if (t < end and drawn[t] != had[t]) or drawn[before] != had[before]:
            fresh[t] = log_prior(graphs, state.scalars, room.rates, t)
            log_odds += fresh[t] - graphs.logp[t]
            if t < end:
                back = _moving(room, t, had[before], had[t])
                log_odds += np.log(back / _moving(room, t, drawn[before], drawn[t]))
    accepted = -rng.standard_exponential() < log_odds
    for t in range(first, min(end + 1, len(drawn))):
        if accepted:
            graphs.logp[t] = fresh[t]
        elif t < end and drawn[t] != had[t]:
            flip(given, graphs, t, i, j)
    return accepted
