"""From free coordinates theta to the model's parameters, and back for a gradient.

theta holds the strengths of the edges and of the inputs' effects, the shocks' entries, and each
estimated parameter of the nodes: a log ratio to its centre, or for the mean a distance from it. A
last entry, always 0, stands for whatever is fixed.
"""

from typing import Any, NamedTuple

import numpy as np

from pgnet.gp.kalman.likelihood import Parameters
from pgnet.jit import Floats, Ints, kernel

NAMES = ("rate", "decay", "scale", "noise", "mean")
RATE, DECAY, SCALE, NOISE, MEAN, MEAN_UNIT = range(6)
# What the scale's coordinate holds still: the scale itself, each node's spread, or their average.
PLAIN, OWN_SPREAD, AVERAGE_SPREAD = range(3)


class Chart(NamedTuple):
    """Where each parameter finds its coordinate."""

    centre: Floats  # (6, P) each parameter at theta = 0, then the mean's unit
    slots: Ints  # (5, P)
    edges: Ints  # (P * P,)
    shocks: Ints  # (P * P,), or empty
    effects: Ints  # (P * inputs,)
    effect_units: Floats  # (P, inputs) the lasting change in the readings, at strength 1
    offset: Floats  # (1, P), or (0, P); fixed, as are the next two
    row_noise: Floats
    start: Floats  # the spread of the starts, in the readings' units
    order: int
    rates: int  # 1 or P
    spread: int
    proportional: bool  # whether noise follows scale


@kernel
def assemble(theta: Any, chart: Chart, xp: Any) -> tuple[Any, ...]:
    """The parameters in the order of NAMES, the coupling, V with shocks = (I + V)^2, and B.

    The matrices are flat. `xp` is the array library: this one function is compiled by numba,
    and traced by PyTensor through `assemble.py_func`, so that the two cannot drift apart.
    """
    centre, index, nodes = chart.centre, chart.slots, chart.slots.shape[1]
    rate = centre[RATE] * xp.exp(theta[index[RATE]])
    decay = centre[DECAY] * xp.exp(theta[index[DECAY]])
    log_scale = theta[index[SCALE]]
    if chart.spread != PLAIN:
        # The variance of a lone x: exact up to order 2, then roughly.
        variance = rate / decay if chart.order == 1 else 2 * rate**2 / (decay * (decay + rate))
        gain = 0.5 * xp.log(variance)
        log_scale = log_scale - (gain if chart.spread == OWN_SPREAD else 0 * gain + gain.mean())
    scale = centre[SCALE] * xp.exp(log_scale)
    noise = centre[NOISE] * xp.exp(theta[index[NOISE]])
    if chart.proportional:
        noise = noise / xp.exp(xp.log(scale).mean()) * scale
    mean = centre[MEAN] + centre[MEAN_UNIT] * theta[index[MEAN]]
    root = xp.sqrt(decay)
    coupling = theta[chart.edges] * (root.reshape((nodes, 1)) * root).ravel()
    effects = (
        theta[chart.effects] * ((decay / scale).reshape((nodes, 1)) * chart.effect_units).ravel()
    )
    return rate, decay, scale, noise, mean, coupling, theta[chart.shocks], effects


@kernel
def parameters(theta: Floats, chart: Chart) -> tuple[Parameters, Floats]:
    """The parameters as the filters take them, and I + V (P, P), which is empty without shocks."""
    rate, decay, scale, noise, mean, coupling, entries, effects = assemble(theta, chart, np)
    nodes = len(decay)
    size = nodes if len(entries) else 0
    root, shocks = entries.reshape((size, size)), np.zeros((min(size, 1), size, size))
    for node in range(size):
        root[node, node] = 1.0
    for row in range(size):
        for inner in range(size):
            for column in range(size):
                shocks[0, row, column] += root[row, inner] * root[inner, column]
    inputs, start = chart.effect_units.shape[1], np.zeros((len(chart.start), nodes, nodes))
    for node in range(chart.start.size):
        start[0, node, node] = (chart.start[0, node] / scale[node]) ** 2
    given = Parameters(
        coupling.reshape((1, nodes, nodes)),
        decay.reshape((1, nodes)),
        rate[: chart.rates].reshape((1, chart.rates)),
        mean.reshape((1, nodes)),
        scale.reshape((1, nodes)),
        noise.reshape((1, nodes)),
        chart.offset,
        shocks,
        np.zeros((0, 0)),
        start,
        chart.row_noise,
        effects.reshape((min(inputs, 1), nodes, inputs)),
        np.zeros((0, 0)),
    )
    return given, root


@kernel
def pull_back(out: Floats, chart: Chart, given: Parameters, root: Floats, bars: Parameters) -> None:
    """Add the gradient in theta to `out`. `bars` is the gradient in `given`, which it uses up."""
    index, nodes, decay = chart.slots, chart.slots.shape[1], given.decay[0]
    noise_bar = scale_bar = 0.0  # averages of the gradients in the logarithms
    inputs = chart.effect_units.shape[1]
    for node in range(nodes):
        scale = given.scale[0, node]
        for column in range(inputs):
            bar, unit = bars.effects[0, node, column], chart.effect_units[node, column]
            out[chart.effects[node * inputs + column]] += bar * unit * decay[node] / scale
            out[index[DECAY, node]] += bar * given.effects[0, node, column]
            bars.scale[0, node] -= bar * given.effects[0, node, column] / scale
        if len(chart.start):
            spread = given.start_cov[0, node, node]
            bars.scale[0, node] -= 2.0 * bars.start_cov[0, node, node] * spread / scale
        noise_bar += bars.noise[0, node] * given.noise[0, node] / nodes
        scale_bar += bars.scale[0, node] * given.scale[0, node] / nodes
    for node in range(nodes):
        for other in range(nodes):
            cell, bar = node * nodes + other, bars.coupling[0, node, other]
            out[chart.edges[cell]] += bar * np.sqrt(decay[node] * decay[other])
            share = 0.5 * bar * given.coupling[0, node, other]
            out[index[DECAY, node]] += share
            out[index[DECAY, other]] += share
            for inner in range(len(root)):
                out[chart.shocks[cell]] += 2.0 * bars.shocks[0, node, inner] * root[inner, other]

        own_noise = bars.noise[0, node] * given.noise[0, node]
        own_scale = bars.scale[0, node] * given.scale[0, node]
        if chart.proportional:
            own_scale += own_noise - noise_bar
        out[index[NOISE, node]] += own_noise
        out[index[SCALE, node]] += own_scale
        out[index[DECAY, node]] += bars.decay[0, node] * decay[node]
        out[index[MEAN, node]] += bars.mean[0, node] * chart.centre[MEAN_UNIT, node]
        rate = given.rate[0, min(node, chart.rates - 1)]
        if node < chart.rates:
            out[index[RATE, node]] += bars.rate[0, node] * rate
        if chart.spread != PLAIN:
            slow = 0.0 if chart.order == 1 else decay[node] / (decay[node] + rate)
            gain_bar = 0.5 * (1 + slow) * (own_scale if chart.spread == OWN_SPREAD else scale_bar)
            out[index[DECAY, node]] += gain_bar
            out[index[RATE, node]] -= gain_bar
    out[-1] = 0.0
