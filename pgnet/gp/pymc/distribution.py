"""`CoupledMatern`: the network's likelihood as a PyMC distribution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.logprob.abstract import _logprob

from pgnet.data.container import Data
from pgnet.data.reader import Source, as_data
from pgnet.errors import InputError
from pgnet.gp.kalman.layout import plan
from pgnet.gp.kalman.likelihood import DIMENSIONS, Parameters
from pgnet.gp.model.inputs import check_inputs, drive, held_levels, needs_effects
from pgnet.gp.model.likelihood import check_order
from pgnet.gp.model.parameters import DRIVER_PARAMETERS
from pgnet.gp.pymc import op as ops

_WALL = 1e10


def CoupledMatern(
    name: str,
    *,
    coupling: Any,
    rate: Any,
    noise: Any,
    observed: Source,
    order: int = 2,
    directed: bool = False,
    decay: Any = None,
    mean: Any = 0.0,
    scale: Any = 1.0,
    offset: Any = None,
    shocks: Any = None,
    start_mean: Any = None,
    start_cov: Any = None,
    row_noise: Any = None,
    effects: Any = None,
    delay: Any = None,
    drivers: Any = None,
    driver_decay: Any = None,
    driver_rate: Any = None,
    targets: Mapping[str, Any] | None = None,
    trend: Any = None,
    dims: tuple[str, str] | None = None,
) -> Any:
    """Add the readings of a Gaussian-process network to the current PyMC model.

    The hidden paths are integrated out exactly. An unstable coupling has log density -inf. Each
    parameter is any PyTensor expression: a matrix (P, P), or else a scalar or a vector (P,). With
    a further first axis, each of `observed.series_names` has its own.

    Args:
        name: The variable's name. Its value is `observed.values` (N, P).
        coupling: Matrix [target, source], zero on the diagonal, symmetric unless `directed`.
        rate: How fast the driving noise forgets.
        noise: The standard deviation of a reading's error.
        observed: From `pgnet.read`. Missing cells are left out, not imputed.
        order: 1 to 4.
        directed: Whether the coupling may be asymmetric.
        decay: How fast a node returns to its mean. By default, `rate`.
        mean: Each node's mean.
        scale: The factor from x to the readings.
        offset: The standard deviation of a random level for each series, integrated out.
        shocks: Matrix: the covariance of the driving noise. By default, the identity.
        start_mean: The mean of x at a series' first row. By default, 0.
        start_cov: Matrix: the covariance of x there. By default, the stationary one.
        row_noise: The size, at each node, of one further error that a whole row shares.
        effects: (P, inputs) B, the effects of `observed`'s inputs on dx/dt.
        delay: A scalar, or one for each series: a source acts through x - delay dx/dt.
        drivers: (P, K) what each of K hidden drivers of unit variance adds to the readings.
        driver_decay: A scalar or (K,): how fast a driver returns to 0.
        driver_rate: How fast its driving noise forgets. By default, `driver_decay`.
        targets: `{input: (node, kind)}`, for the kinds "knockout" and "inhibitor".
        trend: (N, P) added to the mean, in the order of `observed`'s rows.
        dims: Names for the two axes.
    """
    data, order, directed = as_data(observed), check_order(order), bool(directed)
    if trend is None and (data.covariate_names or data.depth is not None):
        raise InputError("The data have covariates or a depth: put their effects into `trend`.")
    done = None
    if data.input_names and (trend is None or effects is not None or targets):
        known = check_inputs(data, targets)
        if effects is None and trend is None and needs_effects(data, known):
            raise InputError("The data have inputs: give their `effects`, or ignore them.")
        done = drive(data, known, held_levels(data, known))
    elif effects is not None or targets:
        raise InputError("`effects` and `targets` need `inputs` in `pgnet.read`.")
    decay = rate if decay is None else decay
    optional = (offset, shocks, start_mean, start_cov, row_noise, effects, delay)
    hidden = _count_drivers(drivers, driver_decay, driver_rate)
    speeds = driver_decay, driver_decay if driver_rate is None else driver_rate
    given = (coupling, decay, rate, mean, scale, noise, *optional, drivers, *speeds)
    series = len(data.series_names)
    parameters = Parameters(*(
        _shaped(field, value, rank, data, hidden)
        for field, value, rank in zip(Parameters._fields, given, DIMENSIONS, strict=True)
    ))  # fmt: skip
    grouped: Any = parameters._replace(start_mean=parameters.mean)  # that one is by series anyway
    apart = any(tensor.type.shape[0] > 1 for tensor in grouped)
    layout = plan(data.times, data.series, data.seen, order, np.arange(series) * apart, done)
    shape, blanks = data.values.shape, np.where(data.seen, 0.0, np.nan)
    trend = np.zeros((1, 1)) if trend is None else pt.specify_shape(pt.as_tensor(trend), shape)

    inputs = [pt.random.shared_rng(seed=None), *map(pt.as_tensor, (trend, *parameters, *layout))]
    inner = rng, shift, *arguments = [variable.type() for variable in inputs]
    next_rng, normal = pt.random.normal(size=shape, rng=rng, return_next_rng=True)
    draw = shift + ops.colour(normal + blanks, arguments, order, directed)
    variable = _CoupledMaternRV(inner, [next_rng, pt.specify_shape(draw, shape)], ndim_supp=2)
    variable.order, variable.directed = order, directed
    # As a tensor, NaN stays for the filter to skip. As an array, PyMC would impute it.
    readings = pt.as_tensor(data.values)
    return pm.modelcontext(None).register_rv(variable(*inputs), name, observed=readings, dims=dims)


class _CoupledMaternRV(SymbolicRandomVariable):
    """Inputs: the generator, the trend, each field of `Parameters`, each field of `Layout`."""

    name = "coupled_matern"
    default_output = 1
    _print_name = ("CoupledMatern", "\\operatorname{CoupledMatern}")
    order: int
    directed: bool


@_logprob.register(_CoupledMaternRV)
def _logp(op: Any, values: Any, _rng: Any, trend: Any, *arguments: Any, **options: Any) -> Any:
    table = pt.specify_shape(values[0], op.output_types[1].shape) - trend
    loglik = ops.loglik(table, arguments, op.order, op.directed)
    if options.get("use_jacobian", True):
        return loglik
    # Without Jacobians this is the objective of pm.find_MAP. At the first -inf, its L-BFGS-B would
    # stop where it is and report success. It does back away from a wall that slopes to no coupling.
    coupling, decay = arguments[:2]
    wall = -_WALL * (1 + 1e-3 * (coupling**2).sum() / (decay**2).sum())
    return pt.switch(pt.isinf(loglik), wall, loglik)


def _tensor(value: Any) -> Any:
    return pt.as_tensor(value if hasattr(value, "owner") else np.asarray(value, float))


def _count_drivers(drivers: Any, decay: Any, rate: Any) -> int:
    """The number of hidden drivers, from the last axis of their loadings."""
    if drivers is None and decay is None and rate is None:
        return 0
    if drivers is None or decay is None:
        raise InputError("Hidden drivers need both `drivers` and `driver_decay`.")
    shape = _tensor(drivers).type.shape
    if len(shape) < 2 or not shape[-1]:
        raise InputError(f"`drivers` must have a known shape (nodes, drivers), not {shape}.")
    return int(shape[-1])


def _shaped(name: str, value: Any, rank: int, data: Data, hidden: int) -> Any:
    """An argument, checked and broadcast to its shape in `Parameters`: kernels check no shapes."""
    if value is None:
        return pt.as_tensor(np.zeros((0,) * rank))
    tensor, nodes, series = _tensor(value), len(data.nodes), len(data.series_names)
    columns = dict.fromkeys(DRIVER_PARAMETERS, hidden) | {"effects": len(data.input_names)}
    core = (nodes,) * (rank - 2) + (columns.get(name, nodes),)
    if name == "delay" and tensor.type.shape[-1:] != (1,):
        tensor = tensor[..., None]
    if rank == 2 and tensor.type.shape[-1:] in ((), (1,)):
        # One rate for all nodes stays one, which keeps the modal filter open.
        core = (1,) if name in ("rate", "delay") else core
        tensor = tensor * np.ones(core)
    wanted = (series, *core) if tensor.ndim >= rank else core
    sizes = zip(tensor.type.shape, wanted, strict=False)
    if tensor.ndim != len(wanted) or any(size not in (None, want) for size, want in sizes):
        raise InputError(f"`{name}` must have shape {wanted}, not {tensor.type.shape}.")
    tensor = pt.specify_shape(tensor, wanted)
    return tensor[None] if tensor.ndim < rank else tensor
