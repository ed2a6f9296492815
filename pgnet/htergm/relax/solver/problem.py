"""One node's fused lasso: its objective, and the bound that certifies a solution.

Both formulations minimise, over b (T, P),

    sum_d weight_d log(1 + exp(-design_d . b[epoch of d]))
        + sparsity sum |b without the bias| + fusion sum_t ||b[t] - b[t-1]||

In eq. 3 b is beta. In eq. 4 b is A beside the bias, and the strengths are part of the design.
"""

from typing import NamedTuple

import numpy as np

from pgnet.arrays import Floats, Ints
from pgnet.jit import entry, hot, kernel, summing

# The certificate covers coefficients up to this size, which is odds of 1e43. Without a penalty
# that keeps them finite, they stop here.
LIMIT = 100.0


class Problem(NamedTuple):
    """N samples of a node, sorted by epoch, on P covariates."""

    design: Floats  # (N, P) each covariate times the response
    weight: Floats  # (N,) one over the number of samples in the epoch
    starts: Ints  # (T + 1,) each epoch's first sample
    bias: int  # the column that has no sparsity penalty and no bounds
    bounded: bool  # whether the other columns lie in [0, 1]


class Penalty(NamedTuple):
    """The paper's theta_1 and theta_2, and the norm of a change."""

    sparsity: float
    fusion: float
    norm: int


@summing
def dot(one: Floats, other: Floats) -> float:
    """The sum of products."""
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@hot
def add(total: Floats, factor: float, part: Floats) -> None:
    """total += factor * part."""
    for at in range(len(total)):
        total[at] += factor * part[at]


@hot
def logistic(margin: float) -> tuple[float, float]:
    """The loss log(1 + exp(-margin)), and minus its slope: the other response's probability."""
    small = np.exp(-abs(margin))
    return max(-margin, 0.0) + np.log(1 + small), (small if margin > 0 else 1.0) / (1 + small)


@entry
def margins(problem: Problem, b: Floats) -> Floats:
    """(N,) the log odds that b (T, P) gives to each sample's response."""
    margin = np.empty(len(problem.weight))
    for t in range(len(b)):
        for d in range(problem.starts[t], problem.starts[t + 1]):
            margin[d] = dot(problem.design[d], b[t])
    return margin


@entry
def pull(problem: Problem, margin: Floats) -> Floats:
    """(T, P) minus the loss's gradient, where the samples have the log odds `margin` (N,)."""
    total = np.zeros((len(problem.starts) - 1, problem.design.shape[1]))
    for t in range(len(total)):
        for d in range(problem.starts[t], problem.starts[t + 1]):
            add(total[t], problem.weight[d] / (1 + np.exp(margin[d])), problem.design[d])
    return total


@summing
def _change(row: Floats, before: Floats, norm: int) -> float:
    total = 0.0
    for j in range(len(row)):
        step = row[j] - before[j]
        total += abs(step) if norm == 1 else step * step
    return total if norm == 1 else np.sqrt(total)


@entry
def objective(problem: Problem, penalty: Penalty, b: Floats) -> float:
    """The loss plus both penalties, at b (T, P)."""
    total, zero = 0.0, np.zeros(b.shape[1])
    for d, margin in enumerate(margins(problem, b)):
        total += problem.weight[d] * logistic(margin)[0]
    for t in range(len(b)):
        total += penalty.sparsity * (_change(b[t], zero, 1) - abs(b[t, problem.bias]))
        if t:
            total += penalty.fusion * _change(b[t], b[t - 1], penalty.norm)
    return total


@kernel
def limits(problem: Problem, penalty: Penalty) -> tuple[Floats, Floats, Floats]:
    """Each column's least value, its greatest, and its sparsity penalty."""
    size = problem.design.shape[1]
    low, high, cost = np.empty(size), np.empty(size), np.empty(size)
    for j in range(size):
        boxed = problem.bounded and j != problem.bias
        low[j], high[j] = (0.0, 1.0) if boxed else (-LIMIT, LIMIT)
        cost[j] = 0.0 if j == problem.bias else penalty.sparsity
    return low, high, cost


@entry
def gains(problem: Problem, penalty: Penalty, force: Floats, fusion: float) -> Floats:
    """(P,) for each column, the most that force . b, less its penalties in norm 1, can be.

    Each level set of b pays for itself, so the best path is at a limit or at zero in each epoch,
    and the two signs are two-state Viterbi problems.
    """
    low, high, cost = limits(problem, penalty)
    total = np.zeros(len(cost))
    for sign, reach in ((1.0, high), (-1.0, low)):
        on, off = np.zeros(len(cost)), np.zeros(len(cost))
        for t in range(len(force)):
            for j in range(len(cost)):
                stay, leave = max(on[j], off[j] - fusion), max(off[j], on[j] - fusion)
                on[j], off[j] = stay + sign * force[t, j] - cost[j], leave
        for j in range(len(cost)):
            total[j] += sign * reach[j] * max(on[j], off[j])
    return total


@entry
def lower_bound(problem: Problem, margin: Floats, gain: Floats) -> float:
    """The dual objective, which no b can beat, for any margins and the `gains` of their pull."""
    total = 0.0
    for d in range(len(margin)):
        loss, doubt = logistic(margin[d])
        total += problem.weight[d] * (loss + margin[d] * doubt)
    return total - gain.sum()


@entry
def relative_gap(value: float, bound: float) -> float:
    """The share of the objective by which it may lie above the minimum."""
    return (value - bound) / max(value, 0.1)  # without penalties the minimum may be zero
