"""Products with the drift matrix and its exponentials, which share one sparse shape.

The state is (x, u, u', ..., offset), in blocks of P nodes. Only x couples the nodes, so such a
matrix F has P dense rows on top. Below them each node's noise follows its own chain:
F[c, c + s P] = band[s, c]. One padded array holds the top rows, then the bands, then the
transpose of the top rows. A gradient in F needs only the first two parts.
"""

from typing import NamedTuple

from pgnet.arrays import Floats
from pgnet.gp.kalman.lanes import WIDTH, load, load_inside, store
from pgnet.gp.kalman.matrices import add_transposed_product, multiply, transpose
from pgnet.jit import hot


class Shape(NamedTuple):
    """The dimensions of the state."""

    nodes: int
    order: int
    size: int  # order * nodes, and another `nodes` when series have offsets
    bands: int
    rows: int  # nodes + bands: the rows that define a matrix


@hot
def seal(matrix: Floats, shape: Shape) -> None:
    """Fill in the transposed part, once the top rows are written."""
    transpose(matrix[shape.rows :], matrix, shape.nodes, shape.size)


@hot
def times(out: Floats, left: Floats, matrix: Floats, shape: Shape) -> None:
    """out = left F."""
    multiply(out, left, matrix[: shape.nodes], shape.size, 0.0, 1.0)
    for band in range(shape.bands):
        for column in range(shape.nodes * (band + 1) // WIDTH * WIDTH, shape.size, WIDTH):
            source = column - band * shape.nodes
            weight = load_inside(matrix, shape.nodes + band, source)
            for row in range(len(left)):
                value = weight * load_inside(left, row, source)
                store(out, row, column, load(out, row, column) + value)


@hot
def times_transposed(out: Floats, left: Floats, matrix: Floats, shape: Shape) -> None:
    """out = left F^T."""
    for row in range(len(left)):
        for column in range(0, shape.size, WIDTH):
            store(out, row, column, load(matrix, shape.nodes, column) * load(left, row, column))
    for band in range(1, shape.bands):
        shift = band * shape.nodes
        for column in range(shape.nodes // WIDTH * WIDTH, shape.size - shift, WIDTH):
            weight = load(matrix, shape.nodes + band, column)
            for row in range(len(left)):
                value = weight * load_inside(left, row, column + shift)
                store(out, row, column, load(out, row, column) + value)
    multiply(out, left, matrix[shape.rows :], shape.nodes, 1.0, 1.0)


@hot
def accumulate(gradient: Floats, left: Floats, right: Floats, factor: float, shape: Shape) -> None:
    """gradient += factor * left^T right, on the top rows and the bands."""
    add_transposed_product(gradient[: shape.nodes], left, right, factor)
    for band in range(shape.bands):
        shift = band * shape.nodes
        for column in range(shape.nodes // WIDTH * WIDTH, shape.size - shift, WIDTH):
            total = load(gradient, shape.nodes + band, column)
            for row in range(len(left)):
                total += factor * load(left, row, column) * load_inside(right, row, column + shift)
            store(gradient, shape.nodes + band, column, total)


@hot
def sandwich(
    covariance: Floats, half: Floats, spare: Floats, matrix: Floats, shape: Shape, adjoint: bool
) -> None:
    """Replace a symmetric X by F X F^T and leave F X in `half`; with `adjoint`, F^T for F."""
    if adjoint:
        times(spare, covariance, matrix, shape)
        transpose(half, spare, shape.size, shape.size)
        times(covariance, half, matrix, shape)
    else:
        times_transposed(spare, covariance, matrix, shape)
        transpose(half, spare, shape.size, shape.size)
        times_transposed(covariance, half, matrix, shape)
