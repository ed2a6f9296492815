"""`Process`: a network with all of its parameters, to draw from and to describe."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg

from pgnet.arguments import is_fixed
from pgnet.arrays import Floats
from pgnet.errors import InputError
from pgnet.gp.kalman.layout import plan
from pgnet.gp.model.forms import check_form
from pgnet.gp.model.likelihood import check_order
from pgnet.gp.model.spectra import driving_gain, spectra
from pgnet.gp.model.states import draw_paths, is_stable, state_space

if TYPE_CHECKING:
    import xarray as xr


class Simulation(NamedTuple):
    """Two tables with the same rows: `time`, `series` if there are several, and the nodes."""

    paths: pd.DataFrame  # mean + scale * x
    readings: pd.DataFrame  # with noise, as `pgnet.read` takes them


class Process:
    """The stationary process of a `GPNetwork`, with each parameter a number or one for each node.

    Args:
        coupling: (P, P) [target, source], zero on the diagonal. It may be asymmetric.
        decay: By default, `rate`.
        shocks: (P, P) the covariance of the driving noise. By default, the identity.
        delay: A source acts through x(t - delay), taken to first order as x - delay dx/dt.
        nodes: Names. By default, those of a DataFrame's columns, or x1, x2, ...
    """

    def __init__(
        self,
        coupling: ArrayLike,
        order: int = 2,
        *,
        rate: ArrayLike = 1.0,
        decay: ArrayLike | None = None,
        mean: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        noise: ArrayLike = 0.0,
        shocks: ArrayLike | None = None,
        delay: float | Floats = 0.0,
        nodes: Sequence[str] | None = None,
    ) -> None:
        matrix, self.order = np.array(coupling, float, ndmin=2), check_order(order)
        count = len(matrix)
        square = matrix.shape == (count, count)
        if not square or matrix.diagonal().any() or not np.isfinite(matrix).all():
            raise InputError("The coupling must be a finite square matrix with a zero diagonal.")
        unnamed = getattr(coupling, "columns", [f"x{at + 1}" for at in range(count)])
        self.nodes = tuple(map(str, unnamed if nodes is None else nodes))
        if len(self.nodes) != count or len(set(self.nodes)) != count:
            raise InputError(f"`nodes` must be {count} different names.")
        given = {"rate": rate, "decay": rate if decay is None else decay}
        given |= {"mean": mean, "scale": scale, "noise": noise}
        self._values = {name: check_form(name, value, count) for name, value in given.items()}
        if not all(map(is_fixed, self._values.values())):
            raise InputError("Each parameter of a Process must be a number, or one for each node.")
        self._values["coupling"] = matrix
        if shocks is not None:
            self._values["shocks"] = matrix = np.array(shocks, float, ndmin=2)
            square = matrix.shape == (count, count) and np.allclose(matrix, matrix.T)
            if not square or np.linalg.eigvalsh(matrix)[0] < -1e-12:
                raise InputError(f"`shocks` must be a covariance matrix of size {count}.")
        lag = np.ravel(delay)
        if lag.shape != (1,) or lag.dtype.kind not in "iuf" or not 0 <= lag[0] < np.inf:
            raise InputError(f"`delay` must be one finite number from 0 up, not {delay!r}.")
        self._values |= {"delay": lag.astype(float)} if delay else {}
        if not is_stable(self._values):
            remedy = "shorten `delay`" if delay else "raise `decay`"
            raise InputError(f"The system is unstable: weaken the coupling, or {remedy}.")

    def __repr__(self) -> str:
        return f"Process({len(self.nodes)} nodes, order {self.order})"

    def simulate(
        self, times: ArrayLike, series: int = 1, seed: "int | np.random.Generator | None" = None
    ) -> Simulation:
        """Draw independent series at the same `times`: even or not, in any order, repeated."""
        times = _finite("times", times)
        if series < 1 or not len(times):
            raise InputError("A simulation needs at least one time and one series.")
        if taken := {"time", "series" if series > 1 else "time"}.intersection(self.nodes):
            raise InputError(f"A node is named {taken.pop()!r}, as a column of the result is.")
        rng, values, count = np.random.default_rng(seed), self._values, len(self.nodes)
        distinct, place = np.unique(times, return_inverse=True)
        members = np.arange(series).repeat(len(distinct))
        seen = np.ones((len(members), count), bool)
        layout = plan(np.tile(distinct, series), members, seen, self.order)
        paths = draw_paths(values, self.order, layout, rng.standard_normal(seen.shape))
        paths = paths.reshape(series, -1, count)[:, place].reshape(-1, count)
        readings = paths + values["noise"] * rng.standard_normal(paths.shape)
        labels = pd.DataFrame({"time": np.tile(times, series)})
        if series > 1:
            labels["series"] = np.arange(1, series + 1).repeat(len(times))
        tables = (pd.DataFrame(cells, columns=self.nodes) for cells in (paths, readings))
        return Simulation(*map(labels.join, tables))

    def covariance(self, lags: ArrayLike) -> "xr.DataArray":
        """(lag, node, other): the covariance of a node's path at t + lag with another's at t.

        Readings have noise^2 more at lag 0.
        """
        lags = _finite("lags", lags)
        later = self._covariances(np.abs(lags))
        return self._labelled(np.where(lags[:, None, None] < 0, later.mT, later), "lag", lags)

    def spectrum(self, omega: ArrayLike) -> "xr.DataArray":
        """(omega, node, other): the integral of covariance(lag) exp(-i omega lag), eq. 8.

        `omega` is in radians per unit of time. The values are complex.
        """
        omega, values = _finite("omega", omega), self._values
        power = spectra(values, omega, driving_gain(values["rate"], self.order, omega))[1]
        return self._labelled(power * np.outer(values["scale"], values["scale"]), "omega", omega)

    def _covariances(self, lags: Floats) -> Floats:
        """(lags, P, P) the paths' cross-covariances, at lags that are not negative."""
        values, count = self._values, len(self.nodes)
        drift, stationary = state_space(values, self.order)
        blocks = [linalg.expm(lag * drift)[:count] @ stationary[:, :count] for lag in lags]
        return np.reshape(blocks, (-1, count, count)) * np.outer(values["scale"], values["scale"])

    def _labelled(self, array: np.ndarray, name: str, points: Floats) -> "xr.DataArray":
        import xarray as xr

        return xr.DataArray(array, {name: points, "node": [*self.nodes], "other": [*self.nodes]})


def _finite(name: str, values: ArrayLike) -> Floats:
    array = np.atleast_1d(values)
    if array.ndim != 1 or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise InputError(f"`{name}` must be a list of finite numbers.")
    return array.astype(float)
