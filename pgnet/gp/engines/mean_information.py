"""The Fisher information in the mean response to inputs, roughly.

A change in a parameter moves that response as a forcing term in dx/dt would: a vector over the
nodes, times a *course* in time, which is a node's mean path, an input, or 1. For the vectors a and
b with the courses f and g, the information is (a' R b) (f . g), where R is one row's information
on slow forcing.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pgnet.arrays import Floats, Ints
from pgnet.gp.model.likelihood import Likelihood, for_all_series


class MeanInformation:
    """The information at one set of parameters, from the inner products of the courses."""

    def __init__(self, likelihood: Likelihood, values: Mapping[str, Floats]) -> None:
        data, drive, self._directed = likelihood.data, likelihood.drive, likelihood.directed
        paths = (likelihood.simulate(for_all_series(values)) - values["mean"]) / values["scale"]
        paths = pd.DataFrame(paths).ffill().fillna(0.0).to_numpy()
        columns = [paths * drive.gain, paths, drive.inputs, np.ones(len(paths))]
        courses = pd.DataFrame(np.column_stack(columns))
        if "offset" in values:  # then only changes within a series count
            courses -= courses.groupby(data.series).transform("mean")
        courses = courses.mul(np.sqrt(data.seen.mean(axis=1)), axis=0).to_numpy()
        self._gram, self._nodes = courses.T @ courses, len(data.nodes)
        self._stiffness = np.diag(values["decay"]) - values["coupling"]

    def of_each(self, pairs: Ints, effects: Ints, resistance: Floats) -> Floats:
        """(links,) the information in each weight, were all else known."""
        (source, target), (given, node) = pairs.T, effects.T
        own, size = resistance.diagonal(), self._gram.diagonal()
        edges = own[target] * size[source]
        if not self._directed:
            edges += own[source] * size[target] + 2 * (resistance * self._paths)[source, target]
        return np.append(edges, own[node] * size[2 * self._nodes + given])

    @property
    def _paths(self) -> Floats:
        return self._gram[: self._nodes, : self._nodes]

    def matrix(self, pairs: Ints, effects: Ints, idle: int, resistance: Floats) -> Floats:
        """The information in weights, `idle`, decays, rates, scales, noises, means and effects.

        `idle` counts the parameters of shocks and hidden drivers, which do not move the mean.
        """
        nodes, (source, target), (given, node) = self._nodes, pairs.T, effects.T
        unit, path, last = np.eye(nodes), nodes + np.arange(nodes), len(self._gram) - 1
        parts = [
            (unit[target], source),
            (np.zeros((idle, nodes)), np.zeros(idle, int)),
            (-unit, path),
            (0 * unit, path),
            (self._stiffness.T, path),
            (0 * unit, path),
            (self._stiffness.T, np.full(nodes, last)),
            (unit[node], 2 * nodes + given),
        ]
        count = sum(len(courses) for _, courses in parts)
        parts += [] if self._directed else [(unit[source], target)]
        forcing, courses = map(np.concatenate, zip(*parts, strict=True))
        found = forcing @ resistance @ forcing.T * self._gram[np.ix_(courses, courses)]
        for side in (found, found.T):  # an undirected edge is both of its arrows
            side[: len(found) - count] += side[count:]
        return found[:count, :count]
