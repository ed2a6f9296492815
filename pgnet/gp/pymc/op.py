"""PyTensor Ops around the Kalman likelihood, for its numba and Python back ends."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.graph.rewriting.basic import node_rewriter
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key
from pytensor.tensor.rewriting.basic import register_specialize

from pgnet.gp.kalman.likelihood import DIMENSIONS, compiled
from pgnet.gp.kalman.problem import COLOUR, GRADIENT, VALUE
from pgnet.jit import for_each, link, source_hash

_LAYOUT = 1 + len(DIMENSIONS)  # the position of the layout's first field among the Op's inputs
_VERSION = int(source_hash(Path(__file__).parent), 16)


class Kalman(Op):
    """`kalman.likelihood.evaluate` as an Op, with one kernel call for value and gradient.

    Inputs: the table, each field of `Parameters`, each field of `Layout`.
    Outputs: the log-likelihood, the cells (empty unless `fills`), the gradient in each parameter.
    """

    __props__ = ("order", "directed", "task", "fills")

    def __init__(self, order: int, directed: bool, task: int, fills: bool) -> None:
        self.order, self.directed, self.task, self.fills = order, directed, task, fills

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value) for value in inputs]
        floats = [tensor.astype("float64") for tensor in tensors[:_LAYOUT]]
        outputs = [pt.dscalar(), pt.dmatrix(), *(tensor.type() for tensor in floats[1:])]
        return Apply(self, floats + tensors[_LAYOUT:], outputs)

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        for storage, value in zip(outputs, _caller(self)(*inputs), strict=True):
            storage[0] = value

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [(), shapes[0] if self.fills else (0, 0), *shapes[1:_LAYOUT]]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[index < _LAYOUT] * len(node.outputs) for index in range(len(node.inputs))]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        if all(isinstance(cotangent.type, DisconnectedType) for cotangent in cotangents[1:]):
            _, *gradients = Kalman(self.order, self.directed, GRADIENT, True)(*inputs)
            found = [cotangents[0] * gradient for gradient in gradients]
        else:
            advice = "Take differences of the gradient for second derivatives."
            found = [grad_not_implemented(self, i, inputs[i], advice) for i in range(_LAYOUT)]
        return found + [DisconnectedType()() for _ in inputs[_LAYOUT:]]


def loglik(table: Any, arguments: Sequence[Any], order: int, directed: bool) -> Any:
    """The log-likelihood of `table` (N, P). `arguments` are the other inputs of `Kalman`."""
    return Kalman(order, directed, GRADIENT, True)(table, *arguments)[0]


def colour(normal: Any, arguments: Sequence[Any], order: int, directed: bool) -> Any:
    """A draw (N, P) from the model, from standard normal draws; all NaN if it is unstable."""
    value, cells, *_ = Kalman(order, directed, COLOUR, True)(normal, *arguments)
    return pt.switch(pt.isinf(value) | pt.isnan(normal), np.nan, cells)


@register_specialize
@node_rewriter([Kalman])
def _skip_unused_work(fgraph: Any, node: Apply) -> list[Any] | None:
    """Leave out the reverse pass, or the table's gradient, where nothing reads them."""
    op, used = node.op, [bool(fgraph.clients[output]) for output in node.outputs[1:]]
    if op.task != GRADIENT or (any(used) and used[0] == op.fills):
        return None
    return Kalman(op.order, op.directed, GRADIENT if any(used) else VALUE, used[0])(*node.inputs)


@functools.cache
def _linked() -> Any:
    return link(compiled())


def _jitted(op: Kalman, **options: Any) -> Any:
    evaluate, contiguous = _linked(), for_each(np.ascontiguousarray)
    order, directed, task, fills = op.order, op.directed, op.task, op.fills

    @numba_njit(fastmath=False, **options)
    def call(*inputs: Any) -> Any:
        arrays = contiguous(inputs)
        table, parameters, layout = arrays[0], arrays[1:_LAYOUT], arrays[_LAYOUT:]
        cells = np.zeros(table.shape if fills else (0, 0))
        value, gradient = evaluate(layout, table, parameters, order, directed, task, cells)
        return (np.array(value), cells) + gradient  # noqa: RUF005

    return call


@functools.cache
def _caller(op: Kalman) -> Any:
    return _jitted(op, final_function=True)


@register_funcify_default_op_cache_key(Kalman)
def _funcify(op: Kalman, **_: Any) -> tuple[Any, int]:
    return _jitted(op), _VERSION
