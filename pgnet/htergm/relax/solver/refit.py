"""Logistic regression on a given support, without the penalties' shrinkage."""

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.htergm.relax.solver.problem import Problem, add, dot, logistic
from pgnet.htergm.relax.solver.skyline import newton_step
from pgnet.jit import entry, kernel

_PRECISION = 0.25  # of a normal prior on log odds, which keeps separated data's estimates finite
_STEPS = 50


@entry
def refit(problem: Problem, labels: Ints) -> tuple[Floats, float]:
    """The coefficients (T, P), and the log-likelihood of all samples with equal weights.

    `labels` (T, P) numbers the free coefficients from 1, in the order of their last epochs. Entries
    of one column may share a number, and those with 0 stay zero.
    """
    count, size, starts = labels.max(), len(problem.weight), problem.starts
    runs, columns = np.full((count, 3), size), np.zeros((count, size))
    for t in range(len(labels)):
        for j in range(labels.shape[1]):
            if labels[t, j]:
                k = labels[t, j] - 1
                runs[k, 0], runs[k, 1], runs[k, 2] = k, min(runs[k, 1], starts[t]), starts[t + 1]
                for d in range(starts[t], starts[t + 1]):
                    columns[k, d] = problem.design[d, j]

    x, move, slope = np.zeros(count), np.zeros(count), np.empty(count)
    doubt, value, ridge = np.empty(size), np.inf, np.full(count, _PRECISION)
    for _ in range(_STEPS):
        loss = _loss(columns, runs, x, doubt)
        if loss + _PRECISION * dot(x, x) / 2 > value:
            move *= 0.5
            add(x, -1.0, move)
            continue
        value = loss + _PRECISION * dot(x, x) / 2
        for k in range(count):
            start, end = runs[k, 1], runs[k, 2]
            slope[k] = dot(doubt[start:end], columns[k, start:]) - ridge[k] * x[k]
        move = newton_step(columns, runs, doubt * (1 - doubt), ridge, slope)
        if dot(move, slope) < 1e-6:
            break
        add(x, 1.0, move)

    b = np.zeros(labels.shape)
    for t in range(len(labels)):
        for j in range(labels.shape[1]):
            b[t, j] = x[labels[t, j] - 1] if labels[t, j] else 0.0
    return b, -loss


@kernel
def _loss(columns: Floats, runs: Ints, x: Floats, doubt: Floats) -> float:
    doubt.fill(0.0)
    for k in range(len(x)):
        add(doubt[runs[k, 1] : runs[k, 2]], x[k], columns[k, runs[k, 1] :])
    total = 0.0
    for d in range(len(doubt)):
        loss, doubt[d] = logistic(doubt[d])
        total += loss
    return total


@entry
def label(keys: Floats, whole: int) -> Ints:
    """Labels for `refit`: one for each run of equal keys (T, P) but zero.

    If `whole` is a column, each of the others has one label for all of its runs.
    """
    epochs, size = keys.shape
    labels, count = np.zeros(keys.shape, np.int64), 0
    current = np.zeros(size, np.int64)
    for t in range(epochs - 1, -1, -1):
        for j in range(size):
            if keys[t, j]:
                joined = whole >= 0 and j != whole
                if not current[j] or (not joined and keys[t, j] != keys[t + 1, j]):
                    count += 1
                    current[j] = count
                labels[t, j] = current[j]
    for t in range(epochs):
        for j in range(size):
            labels[t, j] = count + 1 - labels[t, j] if labels[t, j] else 0
    return labels
