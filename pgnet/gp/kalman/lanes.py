"""A numba type for one vector register of float64, with arithmetic, loads and stores.

The filters' loops are a few elements long, which is too short for the compiler to vectorise by
itself. LLVM lowers this type to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

type Lanes = Any
type _Definition = tuple[Any, Callable[..., Any]]

WIDTH = 8 if binding.get_host_cpu_features().get("avx512f") else 4
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(64), WIDTH)
_MASK = ir.VectorType(ir.IntType(1), WIDTH)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    pass


_lanes = _LanesType(f"float64x{WIDTH}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    empty = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any, element: Any = _VECTOR) -> Any:
    """Point at args[0][args[1], args[2]], with no bounds check and no negative indices."""
    assert (signature.args[0].ndim, signature.args[0].layout) == (2, "C")
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = builder.add(builder.mul(args[1], builder.extract_value(array.shape, 1)), args[2])
    return builder.bitcast(builder.gep(array.data, [offset]), element.as_pointer())


def _call(builder: Any, name: str, result: Any, args: list[Any]) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def splat(_: Any, value: Any) -> _Definition:
    """splat(number): the number in every lane."""
    return _lanes(types.float64), lambda _c, builder, _s, args: _spread(builder, args[0])


@intrinsic
def registers(_: Any) -> _Definition:
    """registers(): 16 unset vectors, which stay out of memory if all indices are constants."""
    return types.CPointer(_lanes)(), lambda _c, b, _s, _a: cgutils.alloca_once(b, _VECTOR, 16)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> _Definition:
    """load(matrix, row, column): WIDTH elements, from that one on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return _lanes(matrix, types.intp, types.intp), emit


@intrinsic
def load_one(_: Any, matrix: Any, row: Any, column: Any) -> _Definition:
    """load_one(matrix, row, column): that element in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, ir.DoubleType())
        return _spread(builder, builder.load(address))

    return _lanes(matrix, types.intp, types.intp), emit


@intrinsic
def load_inside(_: Any, matrix: Any, row: Any, column: Any) -> _Definition:
    """load_inside(matrix, row, column): as `load`, with zeros beyond either end of the row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        columns = builder.add(_spread(builder, args[2]), _INDICES(list(range(WIDTH))))
        length = _spread(builder, builder.extract_value(array.shape, 1))
        inside = builder.icmp_unsigned("<", columns, length)
        operands = [_address(context, builder, signature, args), _INT32(8), inside, _VECTOR(None)]
        return _call(builder, f"llvm.masked.load.v{WIDTH}f64.p0", _VECTOR, operands)

    return _lanes(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> _Definition:
    """store(matrix, row, column, lanes): the reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=8)

    return types.void(matrix, types.intp, types.intp, _lanes), emit


@intrinsic
def lane(_: Any, value: Any, index: Any) -> _Definition:
    """lane(lanes, index): one element."""
    return types.float64(_lanes, types.intp), lambda _c, b, _s, args: b.extract_element(*args)


@intrinsic
def where_small(_: Any, value: Any, small: Any, large: Any) -> _Definition:
    """where_small(value, small, large): `small` in the lanes where |value| < 1, else `large`."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        size = _call(builder, f"llvm.fabs.v{WIDTH}f64", _VECTOR, [args[0]])
        return builder.select(builder.fcmp_ordered("<", size, _VECTOR([1.0] * WIDTH)), *args[1:])

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def unless_nan(_: Any, value: Any, result: Any) -> _Definition:
    """unless_nan(value, result): 0 in the lanes where `value` is NaN, else `result`."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("ord", args[0], args[0]), args[1], _VECTOR(None))

    return _lanes(_lanes, _lanes), emit


@intrinsic
def all_within(_: Any, value: Any, bound: Any) -> _Definition:
    """all_within(value, bound): whether |value| <= bound in every lane."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        size = _call(builder, f"llvm.fabs.v{WIDTH}f64", _VECTOR, [args[0]])
        within = builder.fcmp_ordered("<=", size, args[1])
        return _call(builder, f"llvm.vector.reduce.and.v{WIDTH}i1", _MASK.element, [within])

    return types.boolean(_lanes, _lanes), emit


def _define(instruction: str, *symbols: Any) -> None:
    """Give lanes an operator. A float on either side stands for itself in every lane."""
    pairs = [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        operands = [_spread(builder, arg) for arg in args]
        return getattr(builder, instruction)(*operands, flags=["contract"])

    for symbol in symbols:
        type_callable(symbol)(
            lambda _: lambda left, right: _lanes if (left, right) in pairs else None
        )
        for pair in pairs:
            lower_builtin(symbol, *pair)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
