"""Small positive definite systems, solved in place. A failure is an answer, not an exception."""

import math

import numba

from pgnet.arrays import Floats
from pgnet.jit import hot


@numba.njit(fastmath={"reassoc", "contract"}, _nrt=False)
def dot(one: Floats, other: Floats, length: int) -> float:
    """Free to add in any order, and so in vectors."""
    total = 0.0
    for at in range(length):
        total += one[at] * other[at]
    return total


@hot
def factorise(matrix: Floats, size: int) -> bool:
    """Cholesky in place, on the leading lower triangle. False if that is not positive definite."""
    for row in range(size):
        for column in range(row + 1):
            rest = matrix[row, column] - dot(matrix[row], matrix[column], column)
            if column == row and not rest > 0.0:
                return False
            matrix[row, column] = rest / matrix[column, column] if column < row else math.sqrt(rest)
    return True


@hot
def solve_lower(factor: Floats, vector: Floats, size: int) -> None:
    """vector = factor^-1 vector."""
    for row in range(size):
        vector[row] = (vector[row] - dot(factor[row], vector, row)) / factor[row, row]


@hot
def solve_upper(factor: Floats, vector: Floats, size: int) -> None:
    """vector = factor^-T vector."""
    for row in range(size - 1, -1, -1):
        value = vector[row] = vector[row] / factor[row, row]
        for inner in range(row):
            vector[inner] -= factor[row, inner] * value


@hot
def solve(factor: Floats, vector: Floats, size: int) -> None:
    """vector = (factor factor^T)^-1 vector."""
    solve_lower(factor, vector, size)
    solve_upper(factor, vector, size)
