"""From free coordinates theta to the model's parameters, and back for a gradient.

theta begins with the links: an edge's strength, an arrow's gain, an input's effect. The loadings
of the shocks follow, and then each other estimated parameter, as its distance from its prior's
centre, in logarithms where it is positive. A hidden driver's loading counts standard deviations of
its node's readings. A last entry, always 0, stands for whatever is fixed.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from pgnet.arrays import Floats, Ints
from pgnet.gp.kalman.likelihood import Parameters
from pgnet.jit import kernel

NAMES = ("rate", "decay", "scale", "noise", "mean", "start_level", "start_spread")
RATE, DECAY, SCALE, NOISE, MEAN, START_LEVEL, START_SPREAD, MEAN_UNIT, SPREAD = range(9)
# What the scale's coordinate holds still: the scale itself, each node's spread, or their average.
PLAIN, OWN_SPREAD, AVERAGE_SPREAD = range(3)


class Coordinates(NamedTuple):
    """Where each parameter finds its entry of theta, and the units that it is measured in."""

    centre: Floats  # (9, P) each of NAMES at theta = 0; the mean's unit; the readings' deviation
    slots: Ints  # (7, P) the entries of NAMES
    edges: Ints  # (P * P,) by target and source
    effects: Ints  # (P * inputs,)
    loadings: Ints  # (P * factors,)
    factors: Ints  # (factors,) the entries of their sizes
    delay: Ints  # (1,), or empty
    drivers: Ints  # (P * K,) by node and hidden driver
    driver_decay: Ints  # (K,)
    driver_rate: Ints  # (K,)
    leaks: Floats  # (P, P) fixed, and added to the edges' coordinates
    effect_units: Floats  # (P, inputs) the lasting change in the readings, at a coordinate of 1
    offset: Floats  # (1, P), or (0, P); fixed
    row_noise: Floats  # likewise
    factor_size: float  # at theta = 0
    delay_odds: float  # of its share of the longest delay, at theta = 0
    longest_delay: float
    driver_speeds: tuple[float, float]  # a driver's decay and rate at theta = 0
    order: int
    rates: int  # 1 or P
    spread: int  # PLAIN, OWN_SPREAD or AVERAGE_SPREAD
    directed: bool
    proportional: bool  # whether noise follows scale
    anywhere: bool  # whether the start is learned


class Assembled(NamedTuple):
    """The parameters, with x and its driving noise as the filters have them."""

    rate: Any
    decay: Any
    scale: Any
    noise: Any
    mean: Any
    coupling: Any  # (P, P)
    effects: Any  # (P, inputs)
    loadings: Any  # (P, factors) L, where the shocks are L L^T off a diagonal of ones
    delay: Any  # (1,), or empty
    start_mean: Any  # (P,) of x
    start_sd: Any
    drivers: Any  # (P, K)
    driver_decay: Any  # (K,)
    driver_rate: Any


@kernel
def assemble(theta: Any, where: Coordinates, xp: Any) -> Assembled:
    """The parameters at theta, in the array library `xp`.

    This one function is compiled by numba, and traced by PyTensor through `assemble.py_func`, so
    that the two cannot drift apart.
    """
    centre, index, nodes = where.centre, where.slots, where.slots.shape[1]
    rate = centre[RATE] * xp.exp(theta[index[RATE]])
    decay = centre[DECAY] * xp.exp(theta[index[DECAY]])
    log_scale = theta[index[SCALE]]
    loadings = theta[where.loadings].reshape((nodes, len(where.factors)))
    if len(where.factors):
        loadings = loadings * (where.factor_size * xp.exp(theta[where.factors]))
        variance = 1 + (loadings * loadings).sum(axis=1)
        loadings = loadings / xp.sqrt(variance).reshape((nodes, 1))
        if where.spread == OWN_SPREAD:
            log_scale = log_scale + 0.5 * xp.log(variance)
    if where.spread != PLAIN:
        # The variance of a lone x: exact up to order 2, then roughly.
        variance = rate / decay if where.order == 1 else 2 * rate**2 / (decay * (decay + rate))
        gain = 0.5 * xp.log(variance)
        log_scale = log_scale - (gain if where.spread == OWN_SPREAD else 0 * gain + gain.mean())
    scale = centre[SCALE] * xp.exp(log_scale)
    noise = centre[NOISE] * xp.exp(theta[index[NOISE]])
    if where.proportional:
        noise = noise / xp.exp(xp.log(scale).mean()) * scale
    mean = centre[MEAN] + centre[MEAN_UNIT] * theta[index[MEAN]]
    on_target, on_source = edge_units(decay, scale, where, xp)
    coupling = (theta[where.edges].reshape((nodes, nodes)) + where.leaks) * on_source
    effects = theta[where.effects].reshape(where.effect_units.shape) * where.effect_units
    drivers = theta[where.drivers].reshape((nodes, len(where.driver_decay)))
    return Assembled(
        rate,
        decay,
        scale,
        noise,
        mean,
        coupling * on_target.reshape((nodes, 1)),
        effects * (decay / scale).reshape((nodes, 1)),
        loadings,
        where.longest_delay / (1 + xp.exp(-theta[where.delay]) / where.delay_odds),
        (centre[START_LEVEL] + centre[SPREAD] * theta[index[START_LEVEL]] - mean) / scale,
        centre[START_SPREAD] * xp.exp(theta[index[START_SPREAD]]) / scale,
        drivers * centre[SPREAD].reshape((nodes, 1)),
        where.driver_speeds[0] * xp.exp(theta[where.driver_decay]),
        where.driver_speeds[1] * xp.exp(theta[where.driver_rate]),
    )


@register_jitable
def edge_units(decay: Any, scale: Any, where: Coordinates, xp: Any) -> tuple[Any, Any]:
    """(P,) each. An edge's weight is its coordinate times these, at its target and its source.

    An arrow's gain is the target's lasting change for a lasting change in the source, both in
    standard deviations of the readings. An undirected edge needs a symmetric measure.
    """
    if where.directed:
        return decay * where.centre[SPREAD] / scale, scale / where.centre[SPREAD]
    return xp.sqrt(decay), xp.sqrt(decay)


@kernel
def for_filters(found: Assembled, where: Coordinates) -> Parameters:
    """The assembled parameters, in the form that the filters take."""
    (nodes, factors), inputs = found.loadings.shape, found.effects.shape[1]
    hidden = len(where.driver_decay)
    shocks = np.zeros((min(factors, 1), nodes, nodes))
    start_cov = np.zeros((int(where.anywhere), nodes, nodes))
    for node in range(nodes):
        for factor in range(factors):
            for other in range(nodes):
                shocks[0, node, other] += (
                    found.loadings[node, factor] * found.loadings[other, factor]
                )
            shocks[0, node, node] = 1.0
        if where.anywhere:
            start_cov[0, node, node] = found.start_sd[node] ** 2
    return Parameters(
        found.coupling.reshape((1, nodes, nodes)),
        found.decay.reshape((1, nodes)),
        found.rate[: where.rates].reshape((1, where.rates)),
        found.mean.reshape((1, nodes)),
        found.scale.reshape((1, nodes)),
        found.noise.reshape((1, nodes)),
        where.offset,
        shocks,
        found.start_mean.reshape((1, nodes))[: len(start_cov)],
        start_cov,
        where.row_noise,
        found.effects.reshape((1, nodes, inputs))[: min(inputs, 1)],
        found.delay.reshape((len(where.delay), 1)),
        found.drivers.reshape((1, nodes, hidden))[: min(hidden, 1)],
        found.driver_decay.reshape((1, hidden))[: min(hidden, 1)],
        found.driver_rate.reshape((1, hidden))[: min(hidden, 1)],
    )


@kernel
def pull_back(theta: Floats, where: Coordinates, found: Assembled, bars: Parameters) -> Floats:
    """The gradient in theta, from `bars`, the gradient in `for_filters(found)`."""
    index, (nodes, inputs), out = where.slots, found.effects.shape, np.zeros(len(theta))
    on_target, on_source = edge_units(found.decay, found.scale, where, np)
    log_scale, log_noise = bars.scale[0] * found.scale, bars.noise[0] * found.noise
    for node in range(nodes):
        decay, scale, mean_bar = found.decay[node], found.scale[node], bars.mean[0, node]
        for other in range(nodes):
            bar = bars.coupling[0, node, other]
            out[where.edges[node * nodes + other]] += bar * on_target[node] * on_source[other]
            share = bar * found.coupling[node, other]
            out[index[DECAY, node]] += 0.5 * share
            out[index[DECAY, node if where.directed else other]] += 0.5 * share
            log_scale[node] -= share * where.directed
            log_scale[other] += share * where.directed
        for column in range(inputs):
            bar, unit = bars.effects[0, node, column], where.effect_units[node, column]
            out[where.effects[node * inputs + column]] += bar * unit * decay / scale
            out[index[DECAY, node]] += bar * found.effects[node, column]
            log_scale[node] -= bar * found.effects[node, column]
        if where.anywhere:
            level_bar = bars.start_mean[0, node] / scale
            spread_bar = 2.0 * bars.start_cov[0, node, node] * found.start_sd[node] ** 2
            out[index[START_LEVEL, node]] += level_bar * where.centre[SPREAD, node]
            out[index[START_SPREAD, node]] += spread_bar
            log_scale[node] -= spread_bar + level_bar * scale * found.start_mean[node]
            mean_bar -= level_bar
        out[index[DECAY, node]] += bars.decay[0, node] * decay
        out[index[MEAN, node]] += mean_bar * where.centre[MEAN_UNIT, node]
        out[index[NOISE, node]] += log_noise[node]
        if node < where.rates:
            out[index[RATE, node]] += bars.rate[0, node] * found.rate[node]

    average_scale, average_noise = log_scale.mean(), log_noise.mean()
    for node in range(nodes):
        scale_bar = log_scale[node] + where.proportional * (log_noise[node] - average_noise)
        out[index[SCALE, node]] += scale_bar
        if where.spread != PLAIN:
            decay, rate = found.decay[node], found.rate[node]
            slow = 0.0 if where.order == 1 else decay / (decay + rate)
            gain_bar = (
                0.5 * (1 + slow) * (scale_bar if where.spread == OWN_SPREAD else average_scale)
            )
            out[index[DECAY, node]] += gain_bar
            out[index[RATE, node]] -= gain_bar
        if len(where.factors):
            own = scale_bar * (where.spread == OWN_SPREAD)
            _pull_back_loadings(out, theta, where, found.loadings, (bars.shocks[0], own), node)
    for at in where.delay:
        out[at] += bars.delay[0, 0] * found.delay[0] * (1 - found.delay[0] / where.longest_delay)
    hidden = len(where.driver_decay)
    for driver in range(hidden):
        for node in range(nodes):
            bar = bars.drivers[0, node, driver]
            out[where.drivers[node * hidden + driver]] += bar * where.centre[SPREAD, node]
        out[where.driver_decay[driver]] += bars.driver_decay[0, driver] * found.driver_decay[driver]
        out[where.driver_rate[driver]] += bars.driver_rate[0, driver] * found.driver_rate[driver]
    out[-1] = 0.0
    return out


@kernel
def _pull_back_loadings(
    out: Floats, theta: Floats, where: Coordinates, loadings: Floats, bars: Any, node: int
) -> None:
    """Add one node's part. Its loadings are l / sqrt(1 + |l|^2), with l = theta times the sizes.

    `bars` are the gradients in the shocks, and in the log scale that grows with the loadings.
    """
    (shocks_bar, along), count = bars, len(where.factors)
    bar, left = np.zeros(count), 1.0
    for factor in range(count):
        for other in range(len(loadings)):
            both = shocks_bar[node, other] + shocks_bar[other, node]
            bar[factor] += both * loadings[other, factor] * (other != node)
        along -= bar[factor] * loadings[node, factor]
        left -= loadings[node, factor] ** 2
    for factor in range(count):
        at, size_at = where.loadings[node * count + factor], where.factors[factor]
        size = where.factor_size * np.exp(theta[size_at])
        slope = (bar[factor] + along * loadings[node, factor]) * np.sqrt(max(left, 0.0)) * size
        out[at] += slope
        out[size_at] += slope * theta[at]
