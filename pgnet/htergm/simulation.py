"""Draws from the htERGM."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from pgnet.arguments import check_counts, is_fixed
from pgnet.arrays import Flags, Floats
from pgnet.errors import InputError
from pgnet.htergm import transition
from pgnet.htergm.forms import check_form, usual_density
from pgnet.htergm.gibbs.kernel.elimination import MOST_NODES, Tree, draw_spins, masks

_SWEEPS = 300


class Simulation(NamedTuple):
    """Readings, and the truth behind them."""

    table: pd.DataFrame  # `time`, which is the epoch, and one column of 0 and 1 for each node
    graphs: Flags  # (T, P, P)
    strength: Floats  # (P, P), or (T, P, P) if it was given so

    def edges(self) -> pd.DataFrame:
        """One row for each edge in each epoch: `source`, `target`, `weight` and `epoch`."""
        epoch, source, target = np.nonzero(np.triu(self.graphs))
        names, weight = self.table.columns[1:], (self.graphs * self.strength)[epoch, source, target]
        return pd.DataFrame(
            {"source": names[source], "target": names[target], "weight": weight, "epoch": epoch}
        )


def simulate_rewiring(
    nodes: int = 10,
    epochs: int = 24,
    samples: Any = 15,
    strength: Any = None,
    bias: Any = 0.0,
    density: float | None = None,
    stability: float = 3.5,
    transitivity: float = 0.0,
    seed: int = 1,
) -> Simulation:
    """Draw a graph for each epoch, and samples of the spins under it.

    Samples are exact up to 21 nodes, and on sparse graphs up to 63. Otherwise each is the end of
    its own Gibbs chain of 300 sweeps.

    Args:
        nodes: Their number. They are named x0, x1 and so on.
        epochs: Their number.
        samples: In each epoch: one number, or one for each.
        strength: As in `HTERGM`. By default, each pair's is 0.4 to 0.8 in size, of either sign.
        bias: As in `HTERGM`.
        density: By default, such that a node has about two edges.
        stability: How strongly a pair keeps its state.
        transitivity: How strongly shared neighbours favour an edge.
        seed: For the random numbers.
    """
    check_counts(1, nodes=(nodes, 2), epochs=(epochs, 1), seed=(seed, 0))
    counts = np.asarray(samples)
    if counts.shape not in ((), (epochs,)) or counts.dtype.kind not in "iu" or (counts < 0).any():
        raise InputError(f"`samples` must be a whole number, or {epochs} of them.")
    rng, counts = np.random.default_rng(seed), np.broadcast_to(counts, epochs)
    if strength is None:
        sizes = rng.uniform(0.4, 0.8, (nodes, nodes))
        strength = _mirror(sizes * rng.choice([-1, 1], sizes.shape))
    if density is None:
        density = usual_density(nodes)
    given = {"strength": strength, "bias": bias, "density": density, "stability": stability}
    given["transitivity"] = transitivity
    for name, value in given.items():
        given[name] = check_form(name, value, nodes, epochs)
        if not is_fixed(given[name]):
            raise InputError(f"To simulate, `{name}` must be given in numbers.")
    strength, bias, density, stability, transitivity = given.values()

    graphs, parts = np.empty((epochs, nodes, nodes), bool), []
    odds = transition.first_log_odds(density, stability, np)
    for t, count in enumerate(counts):
        graphs[t] = _mirror(rng.random((nodes, nodes)) < special.expit(odds))
        parts.append(_spins(graphs[t], strength[t % len(strength)], bias[t], count, rng))
        odds = transition.log_odds(graphs[t].astype(float), density, stability, transitivity, np)
    table = pd.DataFrame((np.vstack(parts) > 0).astype(int)).add_prefix("x")
    table.insert(0, "time", np.repeat(np.arange(epochs), counts))
    return Simulation(table, graphs, np.array(strength if len(strength) > 1 else strength[0]))


def _mirror(matrix: Any) -> Any:
    return np.triu(matrix, 1) + np.triu(matrix, 1).T


def _spins(
    graph: Flags, strength: Floats, bias: Floats, count: int, rng: np.random.Generator
) -> Floats:
    spins, size = rng.random((count, len(bias))), len(bias)
    weights = np.exp(2 * strength), np.exp(2 * bias)
    if size <= MOST_NODES and draw_spins(masks(graph), *weights, Tree.for_nodes(size), spins):
        return spins
    spins, coupling = np.sign(spins - 0.5), graph * strength
    for _ in range(_SWEEPS):
        for i, noise in enumerate(rng.logistic(size=(size, count))):
            spins[:, i] = np.sign(2 * (spins @ coupling[i] + bias[i]) + noise)
    return spins
