"""Allocate, clear and copy matrices whose rows are padded with zeros to whole vectors."""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.kalman.lanes import WIDTH, load, splat, store
from pgnet.jit import hot, inlined, kernel, runtime


@inlined
def padded(length: int) -> int:
    """Round up to whole vectors."""
    return (length + WIDTH - 1) // WIDTH * WIDTH


@kernel
def unset(count: int, rows: int, columns: int) -> Floats:
    """Allocate `count` matrices with padded rows, each row starting on a cache line."""
    size = count * rows * padded(columns)
    memory = np.empty(size + 8)
    skip = -runtime(memory.ctypes.data) // 8 % 8
    return memory[skip : skip + size].reshape(count, rows, padded(columns))


@kernel
def blank(count: int, rows: int, columns: int) -> Floats:
    """Allocate `count` padded matrices of zeros."""
    stack = unset(count, rows, columns)
    for index in range(count):
        clear(stack[index])
    return stack


@kernel
def zeros(rows: int, columns: int) -> Floats:
    """Allocate one padded matrix of zeros."""
    return blank(runtime(1), rows, columns)[0]


@hot
def clear(matrix: Floats) -> None:
    """matrix = 0."""
    for cell in range(0, matrix.size, WIDTH):
        store(matrix, 0, cell, splat(0.0))


@hot
def copy(out: Floats, source: Floats) -> None:
    """out[: len(source)] = source, for equal widths."""
    for cell in range(0, source.size, WIDTH):
        store(out, 0, cell, load(source, 0, cell))
