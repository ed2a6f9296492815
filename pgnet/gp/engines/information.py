"""The Fisher information, by Whittle's approximation.

With S the spectrum of a row's readings, I_ab = N/2 * mean over frequencies of
tr(S^-1 dS_a S^-1 dS_b). Each dS is Z + Z*, with Z a sum of a few products of two columns of the
response H, the spectrum of x, the identity, or the hidden drivers' loadings. So one Gram matrix of
those columns serves for all parameters, and for edges that are absent too. `mean_information` adds
what the response to inputs tells.

It is close for long, even, complete series. Uneven gaps and missing cells are allowed for roughly.
That is enough to rank moves and to start an optimiser, and no reported score rests on it.
"""

from collections.abc import Mapping

import numpy as np
from scipy import linalg

from pgnet.arrays import Complexes, Floats, Ints
from pgnet.gp.engines.kernel.traces import traces
from pgnet.gp.engines.mean_information import MeanInformation
from pgnet.gp.model.objective import Objective
from pgnet.gp.model.spectra import driving_gain, spectra
from pgnet.gp.model.states import lone_nodes, state_space

_FREQUENCIES = 6
# Sampling folds all frequencies onto each one. Those above and those below each get one stand-in.
_BANDS = 3
_FOLDS = np.unique(np.geomspace(1, 1e5, 40).round())
_FOLD_WIDTHS = np.gradient(_FOLDS)
_STEP, _SPEED_STEP = 1e-7, 1e-4  # for differences in theta, and in a driver's log decay and rate
_SLOW = 1  # which of the frequencies stands for those of a response to inputs

# A family of parameters: left and right columns (parameters, terms), and weights that broadcast
# to (frequencies, parameters, terms).
type _Family = tuple[Ints, Ints, Complexes | Floats | float]


class Sampling:
    """How a table was sampled, as far as the information depends on it."""

    def __init__(self, objective: Objective) -> None:
        self.likelihood, self.space = objective.likelihood, objective.space
        data = self.likelihood.data
        seen = data.seen[data.seen.any(axis=1)]
        self.present = seen.mean(axis=0)
        self.length = len(seen) / len(data.series_names)
        self.weight, self.rows = objective.weight, objective.weight * len(seen)
        short, long = np.quantile(data.gaps, [0.2, 0.8])
        self.gaps = np.array([short, long] if long > 1.3 * short else [0.5 * (short + long)])


class Information:
    """The information on the coordinates theta, at one point. It leaves out the delay."""

    def __init__(self, sampling: Sampling, theta: Floats) -> None:
        self._sampling, self._space, self._theta = sampling, sampling.space, theta
        self._model = sampling.space.model
        self._values = values = sampling.space.values(theta)
        nodes, scale = sampling.space.nodes, values["scale"]
        self._omega, self._gain, self._rows = _bands(sampling, values)
        response, spectrum = spectra(values, self._omega, self._gain)
        shared = values.get("row_noise", 0.0) / scale
        errors = np.diag((values["noise"] / scale) ** 2) + np.outer(shared, shared)
        loadings = values.get("drivers", np.zeros((nodes, 0))) / scale[:, None]
        self._driver_power = _driver_spectra(sampling, values, self._omega[:, 0])
        driven = (loadings * self._driver_power[:, :1]) @ loadings.T
        self._precision = np.linalg.inv(spectrum.sum(axis=1) + errors + driven)
        eye = np.broadcast_to(np.eye(nodes), (len(spectrum), 1, nodes, nodes))
        columns = np.concatenate([response, spectrum, eye], axis=1).transpose(0, 2, 1, 3)
        columns = columns.reshape(len(spectrum), nodes, -1)
        columns = np.dstack([columns, np.tile(loadings, (len(columns), 1, 1))])
        self._grams = columns.conj().mT @ (self._precision @ columns)
        self._mean = MeanInformation(sampling.likelihood, values) if "effects" in values else None

    def of_each_edge(self) -> Floats:
        """(links,) the information in each strength, were all else known."""
        pairs, effects = self._model.pairs, self._model.input_links
        diagonal = self._traces([self._edges(pairs)], False)[:, 0]
        diagonal = np.pad(diagonal * self._sampling.present[pairs].prod(axis=1), (0, len(effects)))
        if self._mean:
            diagonal += self._mean.of_each(pairs, effects, self._resistance())
        return diagonal * self._space.link_units(self._values) ** 2

    def matrix(self, edges: Ints) -> Floats:
        """The information in the strengths of `edges`, then in all coordinates that are no edge's.

        `edges` must list, in order, every link whose strength is not 0.
        """
        space, present = self._space, self._sampling.present
        first, shocks = len(self._model.pairs), np.zeros((0, 2), np.int64)
        pairs = self._model.pairs[edges[edges < first]]
        effects = self._model.input_links[edges[edges >= first] - first]
        if "shocks" in self._values:
            shocks = np.argwhere(np.tri(space.nodes))
        families = [self._edges(pairs), self._shocks(shocks), *self._drivers(), *self._nodes()]
        drivers = np.append(present, [1.0, 1.0]).repeat(self._model.hidden)
        shares = [present[pairs].prod(axis=1), present[shocks].prod(axis=1), drivers]
        root = np.sqrt(np.concatenate([*shares, np.tile(present, 5)]))
        level = self._sampling.rows * self._precision[::_FREQUENCIES].real.mean(axis=0)
        natural = linalg.block_diag(self._traces(families, True), level) * np.outer(root, root)
        if self._mean:  # it covers the nodes' means too
            natural[-space.nodes :, -space.nodes :] = 0.0
            idle = len(shocks) + len(drivers)
            moved = self._mean.matrix(pairs, effects, idle, self._resistance())
            natural = np.pad(natural, (0, len(effects))) + moved
        jacobian = self._jacobian(edges, pairs, effects, shocks)
        matrix = jacobian.T @ natural @ jacobian
        if "start_cov" in self._values:
            first = len(edges) + space.slices["start_level"].start - space.links
            at = first + np.arange(2 * space.nodes)
            matrix[at, at] += self._in_the_start()
        return matrix

    def _in_the_start(self) -> Floats:
        """(2 P,) the information in the start's levels and log spreads, from the first readings."""
        values, series = self._values, len(self._model.data.series_names)
        own = values["start_cov"].diagonal() * values["scale"] ** 2
        total = own + values["noise"] ** 2
        return series * np.append(self._space.spread**2 / total, 2 * (own / total) ** 2)

    def _resistance(self) -> Floats:
        """(P, P) the information that one row holds on a slow forcing term: H* S^-1 H."""
        nodes, slow = self._space.nodes, self._grams[_SLOW::_FREQUENCIES]
        return self._sampling.weight * slow[:, :nodes, :nodes].real.mean(axis=0)

    def _columns(self, table: int, nodes: Ints) -> Ints:
        """(n, bands) where the nodes' columns stand, in H (table 0) or in x's spectrum (1)."""
        return (table * _BANDS + np.arange(_BANDS)) * self._space.nodes + nodes[:, None]

    def _edges(self, pairs: Ints) -> _Family:
        """Z = H dC S_x."""
        ends = [pairs.T] if self._model.directed else [pairs.T, pairs.T[::-1]]
        left = np.hstack([self._columns(0, target) for _, target in ends])
        return left, np.hstack([self._columns(1, source) for source, _ in ends]), 1.0

    def _shocks(self, cells: Ints) -> _Family:
        one, other = cells.T
        weights = self._gain[..., one] * self._gain[..., other].conj() / (1 + (one == other))
        return self._columns(0, one), self._columns(0, other), weights.mT

    def _drivers(self) -> list[_Family]:
        """The families of the hidden drivers' loadings, log decays and log rates.

        A driver with the loadings l and the spectrum f adds f l l' to S.
        """
        nodes, (power, *slopes) = self._space.nodes, self._driver_power.swapaxes(0, 1)[..., None]
        unit = self._columns(2, np.arange(nodes))[:, :1]
        own = unit[-1] + 1 + np.arange(self._model.hidden)[:, None]
        loadings = unit.repeat(len(own), 0), np.tile(own, (nodes, 1)), np.tile(power, (1, nodes, 1))
        return [loadings, *((own, own, 0.5 * slope) for slope in slopes)]

    def _nodes(self) -> list[_Family]:
        """The families of the decays, the log rates, the log scales and the noise variances.

        A node's own rate is taken to act after the network, which is exact for a shared one.
        """
        order, rate, nodes = self._model.order, self._values["rate"], np.arange(self._space.nodes)
        spectrum, unit = self._columns(1, nodes), self._columns(2, nodes)[:, :1]
        units = unit.repeat(_BANDS, axis=1)
        bend = order - 0.5 - (order - 1) * rate / (rate + 1j * self._omega[..., None])
        return [
            (self._columns(0, nodes), spectrum, -1.0),
            (units, spectrum, bend.mT),
            (units, spectrum, 1.0),
            (unit, unit, 0.5),
        ]

    def _traces(self, families: list[_Family], crossed: bool) -> Floats:
        counts = np.concatenate([np.full(len(left), left.shape[1]) for left, _, _ in families])
        if not len(counts):
            return np.zeros((0, 1))
        ends = np.hstack([[left.ravel(), right.ravel()] for left, right, _ in families])
        terms = np.vstack([np.arange(len(counts)).repeat(counts), ends])
        root = np.sqrt(self._rows)[:, None, None]
        parts = [(root * w * np.ones(left.shape)).reshape(len(root), -1) for left, _, w in families]
        weights = np.ascontiguousarray(np.hstack(parts), complex)
        return traces(self._grams, terms, weights, crossed)

    def _jacobian(self, edges: Ints, pairs: Ints, effects: Ints, shocks: Ints) -> Floats:
        """How the families' parameters, the means and the effects move with the coordinates."""
        space, theta, scale = self._space, self._theta, self._values["scale"]

        def natural(values: Mapping[str, Floats]) -> Floats:
            drivers = []
            if "drivers" in values:
                speeds = np.log([values["driver_decay"], values["driver_rate"]])
                drivers = [*values["drivers"] / scale[:, None], *speeds]
            return np.concatenate([
                values["coupling"][pairs[:, 1], pairs[:, 0]],
                values.get("shocks", values["coupling"])[shocks[:, 0], shocks[:, 1]],
                *drivers,
                values["decay"],
                np.log(values["rate"]).repeat(space.nodes // len(values["rate"])),
                np.log(values["scale"]),
                (values["noise"] / scale) ** 2,
                values["mean"] / scale,
                values.get("effects", values["coupling"])[effects[:, 1], effects[:, 0]],
            ])  # fmt: skip

        centre, others = natural(self._values), range(space.links, space.size)
        own = np.r_[: len(pairs), len(centre) - len(effects) : len(centre)]
        jacobian = np.zeros((len(centre), len(own) + len(others)))
        jacobian[own, range(len(own))] = self._space.link_units(self._values)[edges]
        for column, at in enumerate(others, len(own)):
            moved = theta.copy()
            moved[at] += _STEP
            jacobian[:, column] = (natural(space.values(moved)) - centre) / _STEP
        return jacobian


def _driver_spectra(sampling: Sampling, values: Mapping[str, Floats], omega: Floats) -> Floats:
    """(F, 3, K) each sampled driver's spectrum, and its slopes in the log decay and the log rate.

    With the transition F over a gap, the spectrum at `omega` (F,) is the sum over all lags n of
    F^|n| Pi exp(-i omega gap n), a geometric series.
    """
    if "drivers" not in values:
        return np.zeros((len(omega), 3, 0))
    order, factors = sampling.space.model.order, np.exp(_SPEED_STEP * np.eye(3))
    decay, rate = (
        np.outer(factors[1], values["driver_decay"]),
        np.outer(factors[2], values["driver_rate"]),
    )
    lone = lone_nodes(decay.ravel(), rate.ravel(), order)
    drift, stationary = state_space(lone, order)
    gaps = sampling.gaps[:, None, None]
    moves = linalg.expm(gaps * drift).repeat(_FREQUENCIES, axis=0)
    turned = moves * np.exp(-1j * omega[:, None, None] * gaps.repeat(_FREQUENCIES, axis=0))
    one_side = np.linalg.solve(np.eye(len(drift)) - turned, stationary).real
    both_sides = (2 * one_side - stationary).diagonal(axis1=1, axis2=2)[:, : decay.size]
    power = (both_sides * lone["scale"] ** 2).reshape(len(omega), 3, -1)
    power[:, 1:] = (power[:, 1:] - power[:, :1]) / _SPEED_STEP
    return power


def _bands(sampling: Sampling, values: Mapping[str, Floats]) -> tuple[Floats, Complexes, Floats]:
    """Frequencies (F, bands), the driving gains there (F, bands, P), and the rows for each (F,).

    A stand-in's gain is raised so that each lone node keeps the power of all that it stands for.
    """
    order, rate, decay = sampling.space.model.order, values["rate"], values["decay"]
    slowest = np.abs(np.linalg.eigvals(np.diag(decay) - values["coupling"])).min()
    slowest = min(slowest, rate.min()) if order > 1 else slowest
    slowest = np.min(values.get("driver_decay", np.inf), initial=slowest)
    # Even steps up to the slowest corner of the spectrum, and geometric ones beyond.
    gaps = sampling.gaps[:, None]
    corner = np.clip(slowest * gaps, min(1 / sampling.length, 1.0), 1.0)
    grid = corner * np.sinh(np.arcsinh(np.pi / corner) * np.linspace(0, 1, 2 * _FREQUENCIES + 1))
    rows = sampling.rows * np.diff(grid[:, ::2]).ravel() / (np.pi * len(gaps))
    angle, gaps = grid[:, 1::2].reshape(-1, 1), gaps.repeat(_FREQUENCIES, axis=0)

    def power(omega: Floats) -> Floats:
        square = omega[..., None] ** 2
        return 1 / ((decay**2 + square) * (rate**2 + square) ** (order - 1))

    sides = np.array([1.0, -1.0])
    folded = (angle[..., None] + 2 * np.pi * sides[:, None] * _FOLDS) / gaps[..., None]
    mass = power(folded) * _FOLD_WIDTHS[:, None]
    total = mass.sum(axis=2)
    share = (mass / total[:, :, None]).mean(axis=-1)
    stand_ins = sides * np.exp((share * np.log(np.abs(folded))).sum(axis=-1))
    omega = np.hstack([angle / gaps, stand_ins])
    raised = np.concatenate([np.ones_like(total[:, :1]), total / power(stand_ins)], axis=1)
    return omega, driving_gain(rate, order, omega) * np.sqrt(raised / gaps[..., None]), rows
