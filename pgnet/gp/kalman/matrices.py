"""Products of small matrices whose rows are padded with zeros to whole vectors.

A filter step is a dozen products of 4 to 100 rows. At that size a BLAS call spends most of its
time on dispatch and packing, so these work in place from registers.
"""

import numpy as np

from pgnet.arrays import Floats
from pgnet.gp.kalman.lanes import WIDTH, load, load_one, registers, splat, store
from pgnet.gp.kalman.storage import padded
from pgnet.jit import hot, inlined, kernel, runtime

type _Plan = tuple[int, int, int, int]  # rows, depth, and the left factor's stride along each
type _Factors = tuple[float, float]  # on what `out` held, and on the product

_DEPTH = 128  # rows of a tall product's operands that stay in the cache together


@inlined
def add(out: Floats, source: Floats, factor: float) -> None:
    """out[: len(source), : width of source] += factor * source."""
    for row in range(len(source)):
        for column in range(0, source.shape[1], WIDTH):
            store(out, row, column, load(out, row, column) + factor * load(source, row, column))


@hot
def transpose(out: Floats, source: Floats, rows: int, columns: int) -> None:
    """out[:columns, :rows] = source[:rows, :columns].T, with zeros up to a whole vector."""
    for column in range(columns):
        store(out, column, padded(rows) - WIDTH, splat(0.0))
        for row in range(rows):
            out[column, row] = source[row, column]


@kernel
def solve(matrix: Floats, right: Floats, transposed: int) -> None:
    """right[:P] = matrix^-1 right[:P], or matrix^-T, by Gauss-Jordan elimination with pivoting.

    A singular `matrix` (P, P) leaves entries that are not finite, where LAPACK would raise.
    """
    size, width = len(matrix), right.shape[1]
    work = np.empty((size, size + width))
    for row in range(size):
        for column in range(size):
            work[row, column] = matrix[column, row] if transposed else matrix[row, column]
        for column in range(width):
            work[row, size + column] = right[row, column]
    for pivot in range(size):
        best = pivot
        for row in range(pivot, size):
            best = row if abs(work[row, pivot]) > abs(work[best, pivot]) else best
        lead = work[best, pivot]
        for column in range(size + width):
            work[best, column], work[pivot, column] = work[pivot, column], work[best, column] / lead
        for row in range(size):
            factor = work[row, pivot] if row != pivot else 0.0
            for column in range(size + width):
                work[row, column] -= factor * work[pivot, column]
    for row in range(size):
        for column in range(width):
            right[row, column] = work[row, size + column]


@inlined
def _tile(
    out: Floats,
    left: Floats,
    right: Floats,
    corner: tuple[int, int],
    plan: _Plan,
    factors: _Factors,
    height: int,
    vectors: int,
) -> None:
    """One block of the product. `height` and `vectors` are constants, so the sums unroll."""
    row, column = corner
    rows, depth, row_stride, depth_stride = plan
    keep, factor = factors
    total = registers()
    for cell in range(height * vectors):
        total[cell] = splat(0.0)
    for k in range(depth):
        for i in range(height):
            element = load_one(left, 0, min(row + i, rows - 1) * row_stride + k * depth_stride)
            for j in range(vectors):
                total[i * vectors + j] += element * load(right, k, column + j * WIDTH)
    for i in range(height):
        if row + i < rows:
            for j in range(vectors):
                value = factor * total[i * vectors + j]
                if keep:
                    value += load(out, row + i, column + j * WIDTH)
                store(out, row + i, column + j * WIDTH, value)


@hot
def _product(
    out: Floats, left: Floats, right: Floats, columns: int, plan: _Plan, factors: _Factors
) -> None:
    rows = plan[0]
    column = runtime(0)
    while column < columns:
        remaining = padded(columns - column) // WIDTH
        vectors = 2 if remaining == 4 else min(remaining, 3)
        for row in range(0, rows, 4):
            corner = (row, column)
            if rows - row == 1:
                if vectors == 3:
                    _tile(out, left, right, corner, plan, factors, 1, 3)
                elif vectors == 2:
                    _tile(out, left, right, corner, plan, factors, 1, 2)
                else:
                    _tile(out, left, right, corner, plan, factors, 1, 1)
            elif vectors == 3:
                _tile(out, left, right, corner, plan, factors, 4, 3)
            elif vectors == 2:
                _tile(out, left, right, corner, plan, factors, 4, 2)
            else:
                _tile(out, left, right, corner, plan, factors, 4, 1)
        column += vectors * WIDTH


@inlined
def multiply(
    out: Floats, left: Floats, right: Floats, columns: int, keep: float, factor: float
) -> None:
    """out = keep * out + factor * left[:, : len(right)] @ right, with `keep` 0 or 1.

    Only the first `columns` columns, rounded up to whole vectors, are touched.
    """
    plan = (len(left), len(right), left.shape[1], runtime(1))
    _product(out, left, right, columns, plan, (keep, factor))


@inlined
def add_transposed_product(out: Floats, left: Floats, right: Floats, factor: float) -> None:
    """out += factor * left[:, : len(out)].T @ right."""
    for start in range(0, len(left), _DEPTH):
        plan = (len(out), min(_DEPTH, len(left) - start), runtime(1), left.shape[1])
        _product(out, left[start:], right[start:], right.shape[1], plan, (1.0, factor))
