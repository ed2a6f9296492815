"""The emission's log partition function as a PyTensor Op."""

from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from pgnet.htergm.gibbs.kernel.elimination import table_rows
from pgnet.htergm.gibbs.kernel.moments import normalise
from pgnet.jit import source_hash

_VERSION = int(source_hash(Path(__file__).parent), 16)


class Normaliser(Op):
    """The Ising model's log Z (T,), from couplings (T, P, P) and biases (T, P).

    With `slopes`, the other two outputs are its derivatives: the expected products of two spins
    (T, P, P), and the expected spins (T, P). `rows` is the room for the elimination tables.
    """

    __props__ = ("rows", "slopes")

    def __init__(self, rows: int, slopes: bool) -> None:
        self.rows, self.slopes = rows, slopes

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value).astype("float64") for value in inputs]
        return Apply(self, tensors, [pt.dvector(), pt.dtensor3(), pt.dmatrix()])

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        found = normalise(inputs[0], inputs[1], self.rows, self.slopes)
        for storage, value in zip(outputs, found, strict=True):
            storage[0] = value

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [shapes[1][:1], *shapes]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        _, products, spins = Normaliser(self.rows, True)(*inputs)
        return [cotangents[0][:, None, None] * products / 2, cotangents[0][:, None] * spins]


def log_normaliser(coupling: Any, bias: Any, size: int) -> Any:
    """log Z (T,), for symmetric couplings (T, size, size) and biases (T, size)."""
    return Normaliser(table_rows(size), False)(coupling, bias)[0]


@register_funcify_default_op_cache_key(Normaliser)
def _funcify(op: Normaliser, **_: Any) -> tuple[Any, int]:
    rows, slopes = op.rows, op.slopes

    @numba_njit(fastmath=False)
    def call(coupling: Any, bias: Any) -> Any:
        return normalise(np.ascontiguousarray(coupling), np.ascontiguousarray(bias), rows, slopes)

    return call, _VERSION
