"""How kernels are compiled and cached."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import binding
from numba.core import cgutils
from numba.extending import intrinsic


@functools.cache
def source_hash(folder: Path) -> str:
    """A hash of this file, of the code in `folder`, and of the kernel folders that it imports."""
    package = Path(__file__).parent
    code = b"".join(path.read_bytes() for path in [Path(__file__), *sorted(folder.glob("*.py"))])
    imported = re.findall(rb"^from pgnet\.([\w.]*\.(?:kalman|kernel))\b", code, re.MULTILINE)
    others = {package.joinpath(*name.decode().split(".")) for name in imported} - {folder}
    code += "".join(map(source_hash, sorted(others))).encode()
    return hashlib.sha256(code).hexdigest()[:12]


# Of the fast-math flags only fused multiply-add is safe here: NaN and infinity carry meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}
_PRIVATE: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

# numba compiles a function anew for each literal argument. This hides a literal, where one version
# of the function is enough.
runtime = cast(Callable[[int], int], np.int64)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other kernels may call."""
    return cast(F, numba.njit(**_PRIVATE)(function))


def hot[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel without reference counts. No call in it may return an array."""
    return cast(F, numba.njit(_nrt=False, **_PRIVATE)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a `hot` kernel into each caller, so that its registers stay registers."""
    return cast(F, numba.njit(_nrt=False, forceinline=True, **_PRIVATE)(function))


def merged[F: Callable[..., Any]](function: F) -> F:
    """Paste a function into its only caller. Each level of calls compiles all that is below it."""
    return cast(F, numba.njit(inline="always")(function))


def summing[F: Callable[..., Any]](function: F) -> F:
    """Compile a `hot` kernel whose sums and products may be taken in any order, and so in lanes."""
    options = {**_PRIVATE, "fastmath": {"contract", "reassoc", "nsz"}}
    return cast(F, numba.njit(_nrt=False, **options)(function))


def entry[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and keep it on disk."""
    # numba watches only the function's own file. The hash makes an edit to any kernel a miss.
    function.__qualname__ += f"_{source_hash(Path(function.__code__.co_filename).parent)}"
    return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def for_each(function: Any) -> Any:
    """A compiled function from a tuple to the tuple of `function(item)`, for items of mixed types.

    numba itself cannot loop over such a tuple and build another.
    """

    @intrinsic
    def call(typing: Any, items: Any) -> Any:
        kind = typing.resolve_value_type(function)
        calls = [typing.resolve_function_type(kind, (item,), {}) for item in items]

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(calls, cgutils.unpack_tuple(builder, args[0]), strict=True)
            results = [context.get_function(kind, each)(builder, [item]) for each, item in pairs]
            return context.make_tuple(builder, signature.return_type, results)

        return numba.types.Tuple([each.return_type for each in calls])(items), emit

    return call


def link(dispatcher: Any) -> Any:
    """Let other compiled code call an `entry` with one signature, by its address.

    A plain call would copy the kernels into each PyMC model, and optimise them again there. It
    would also leave old kernels in PyTensor's cache after an upgrade.
    """
    (compiled,) = dispatcher.overloads.values()
    result, arguments = compiled.signature.return_type, compiled.signature.args
    symbol = f"pgnet_{dispatcher.__name__}"
    binding.add_symbol(
        symbol, compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name)
    )

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(result, arguments)
        target = cgutils.get_or_insert_function(builder.module, kind, symbol)
        values = cgutils.unpack_tuple(builder, args[0])
        status, value = convention.call_function(builder, target, result, arguments, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    @intrinsic
    def call(_context: Any, *_given: Any) -> Any:
        return result(numba.types.StarArgTuple(arguments)), emit

    return call
