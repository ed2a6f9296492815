"""Two ways to solve the interior-point method's Newton system, each returning a solver.

The matrix is the loss's Hessian, one block of rank D_t for each epoch, plus the cones' `Curvature`.
Its entries range from 1e-10 to 1e10, so both ways eliminate epochs without subtracting links.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from pgnet.arrays import Floats, Ints
from pgnet.htergm.relax.solver.cones import Curvature
from pgnet.htergm.relax.solver.problem import Problem, add, dot
from pgnet.jit import entry, hot

type Solver = Callable[[Floats], Floats]

_BLOCK = 12  # rows of the capacitance matrix for one matrix product


def factorise(problem: Problem, weight: Floats, bend: Curvature) -> Solver:
    """Factorise the Newton system in the cheaper way. `weight` (N,) is each sample's curvature."""
    (samples, size), epochs = problem.design.shape, len(bend.stiffness)
    rank = samples + epochs
    if rank**2 * (size + rank / 2) < size**2 * (5 * size * epochs + 2 * samples):
        return _by_samples(problem, weight, bend)
    return _by_epochs(problem, weight, bend)


def _by_samples(problem: Problem, weight: Floats, bend: Curvature) -> Solver:
    """Woodbury's identity around one tridiagonal matrix for each column: O(P (N + T)^2)."""
    chains = _chains(bend)
    terms = _terms(problem, weight, bend)
    factor, pivots, _ = lapack.dgetrf(_capacitance(problem.starts, terms, chains).T, True)

    def solve(right: Floats) -> Floats:
        seen = _gather(problem.starts, terms, _along_chains(chains, right.copy()))
        rest = _scatter(problem.starts, terms, lapack.dgetrs(factor, pivots, seen)[0], right)
        return _along_chains(chains, rest)

    return solve


@entry
def _chains(bend: Curvature) -> Floats:
    """(4, T, P) of the tridiagonals: 1 / pivot, multiplier, 1 - that, the inverse's diagonal."""
    epochs, size = bend.stiffness.shape
    chains, carried = np.empty((4, epochs, size)), np.zeros(size)
    for t in range(epochs):
        link = bend.link[t] if t + 1 < epochs else 0.0
        for j in range(size):
            own = bend.stiffness[t, j] + carried[j]
            inverse = 1 / (own + link)
            chains[0, t, j] = inverse
            chains[1, t, j], chains[2, t, j] = link * inverse, own * inverse
            carried[j] = link * own * inverse
    for t in range(epochs - 1, -1, -1):
        for j in range(size):
            carried[j] = chains[3, t, j] = chains[0, t, j] + chains[1, t, j] ** 2 * carried[j]
    return chains


@entry
def _along_chains(chains: Floats, x: Floats) -> Floats:
    """Solve the tridiagonal systems, in place."""
    carried = np.zeros(x.shape[1])
    for t in range(len(x)):
        for j in range(len(carried)):
            x[t, j] += carried[j]
            carried[j] = chains[1, t, j] * x[t, j]
    for t in range(len(x) - 1, -1, -1):
        for j in range(len(carried)):
            carried[j] = x[t, j] = chains[0, t, j] * x[t, j] + chains[1, t, j] * carried[j]
    return x


@entry
def _terms(problem: Problem, weight: Floats, bend: Curvature) -> Floats:
    """(N + T - 1, P) the terms of rank one: each epoch's samples, then the change that follows."""
    terms = np.zeros((len(weight) + len(bend.link), problem.design.shape[1]))
    for t in range(len(bend.stiffness)):
        for d in range(problem.starts[t], problem.starts[t + 1]):
            add(terms[d + t], np.sqrt(weight[d]), problem.design[d])
        if t < len(bend.link):
            add(terms[problem.starts[t + 1] + t], 1.0, bend.axis[t])
    return terms


@entry
def _gather(starts: Ints, terms: Floats, x: Floats) -> Floats:
    seen = np.empty(len(terms))
    for t in range(len(x)):
        for k in range(starts[t] + t, starts[t + 1] + t):
            seen[k] = dot(terms[k], x[t])
        if t:
            k = starts[t] + t - 1
            seen[k] = dot(terms[k], x[t]) - dot(terms[k], x[t - 1])
    return seen


@entry
def _scatter(starts: Ints, terms: Floats, shares: Floats, right: Floats) -> Floats:
    rest = right.copy()
    for t in range(len(rest)):
        for k in range(starts[t] + t, starts[t + 1] + t):
            add(rest[t], -shares[k], terms[k])
        if t:
            k = starts[t] + t - 1
            add(rest[t], -shares[k], terms[k])
            add(rest[t - 1], shares[k], terms[k])
    return rest


@hot
def _fade(values: Floats, factors: Floats) -> None:
    for j in range(len(values)):
        product = values[j] * factors[j]
        values[j] = product if abs(product) > 1e-100 else 0.0  # subnormal numbers are slow


@entry
def _capacitance(starts: Ints, terms: Floats, chains: Floats) -> Floats:
    """diag(+-1) + terms M^-1 terms', for the tridiagonal M.

    An entry of M^-1 is the later epoch's diagonal times the multipliers in between. `earlier` holds
    the past terms times the multipliers up to the current block, so a block is one product.
    """
    count, size = terms.shape
    out, earlier = np.empty((count, count)), np.empty((count, size))
    later, fading, mine, t = np.empty((_BLOCK, size)), np.empty(size), np.empty(size), 0
    for top in range(0, count, _BLOCK):
        end = min(top + _BLOCK, count)
        fading.fill(1.0)
        for k in range(top, end):
            term, change = terms[k], k == starts[t + 1] + t
            inverse, ratio, rest = chains[0, t], chains[1, t], chains[2, t]
            diagonal = chains[3, t + change]
            if change:
                for j in range(size):
                    mine[j] = term[j] * (ratio[j] * rest[j] * diagonal[j] - inverse[j])
                    earlier[k, j] = term[j] * (inverse[j] + rest[j] ** 2 * diagonal[j])
                out[k, k] = dot(term, earlier[k]) - 1
            else:
                for j in range(size):
                    mine[j] = term[j] * diagonal[j]
                out[k, k] = dot(term, mine) + 1
            for j in range(size):
                later[k - top, j] = mine[j] * fading[j]
                earlier[k, j] = term[j] * rest[j] if change else term[j]
            for other in range(top, k):
                out[k, other] = out[other, k] = dot(earlier[other], mine)
                if change:
                    _fade(earlier[other], ratio)
            if change:
                _fade(fading, ratio)
                t += 1
        if top:
            block = np.dot(later[: end - top], earlier[:top].T)
            for other in range(top):
                _fade(earlier[other], fading)
                for k in range(top, end):
                    out[k, other] = out[other, k] = block[k - top, other]
    return out


def _by_epochs(problem: Problem, weight: Floats, bend: Curvature) -> Solver:
    """Block elimination of one epoch after another: O(T P^3 + N P^2)."""
    epochs, size = bend.stiffness.shape
    inverses, own = np.empty((epochs, size, size)), np.zeros((size, size))
    for t, pivot in enumerate(inverses):
        _add_epoch(problem, weight, bend, t, own, pivot)
        lapack.dpotrf(pivot.T, lower=True, overwrite_a=True, clean=False)
        lapack.dpotri(pivot.T, lower=True, overwrite_c=True)
        _pass_on(bend, t, own, pivot)
    return lambda right: _along_epochs(inverses, bend, right.copy())


@entry
def _add_epoch(
    problem: Problem, weight: Floats, bend: Curvature, t: int, own: Floats, pivot: Floats
) -> None:
    """Add epoch t to what `own` inherited. `pivot` gets that with the link to the next epoch."""
    start, end = problem.starts[t], problem.starts[t + 1]
    weighted = np.zeros((end - start, len(own)))
    for d in range(start, end):
        add(weighted[d - start], weight[d], problem.design[d])
    np.dot(weighted.T, problem.design[start:end], pivot)
    for i in range(len(own)):
        pivot[i, i] += bend.stiffness[t, i]
        for j in range(len(own)):
            pivot[i, j] = own[i, j] = own[i, j] + pivot[i, j]
        if t < len(bend.link):
            pivot[i, i] += bend.link[t]
            add(pivot[i], -bend.axis[t, i], bend.axis[t])


@entry
def _pass_on(bend: Curvature, t: int, own: Floats, inverse: Floats) -> None:
    """Mirror `inverse`, and make `own` what the next epoch inherits: link (own + link)^-1 own."""
    for i in range(len(own)):
        for j in range(i):
            inverse[i, j] = inverse[j, i]
    if t < len(bend.link):
        share = np.dot(inverse, own)
        along = np.dot(bend.axis[t], share)
        for i in range(len(own)):
            for j in range(len(own)):
                own[i, j] = bend.link[t] * share[i, j] - bend.axis[t, i] * along[j]


@entry
def _along_epochs(inverses: Floats, bend: Curvature, x: Floats) -> Floats:
    for t in range(len(x) - 1):
        passed = np.dot(inverses[t], x[t])
        add(x[t + 1], bend.link[t], passed)
        add(x[t + 1], -dot(bend.axis[t], passed), bend.axis[t])
    for t in range(len(x) - 1, -1, -1):
        if t < len(bend.link):
            add(x[t], bend.link[t], x[t + 1])
            add(x[t], -dot(bend.axis[t], x[t + 1]), bend.axis[t])
        np.dot(inverses[t], x[t].copy(), x[t])
    return x
