"""Inner products between sums of rank-one matrices, from the inner products of their vectors."""

import numpy as np

from pgnet.arrays import Complexes, Floats, Ints
from pgnet.jit import entry


@entry
def traces(grams: Complexes, terms: Ints, weights: Complexes, crossed: bool) -> Floats:
    """The sum over frequencies of Re tr(Z_a Z_b*) + Re tr(Z_a Z_b), for owners a and b.

    Z_a is the sum of weight * t_left t_right* over a's terms. `terms` (3, T) holds the owner, in
    rising order, then left and right. `weights` is (F, T), and `grams` (F, M, M) holds t_p* t_q.
    The result is (owners, owners), or unless `crossed` only its diagonal, as (owners, 1).
    """
    owner, left, right = terms[0], terms[1], terms[2]
    out = np.zeros((owner[-1] + 1, owner[-1] + 1 if crossed else 1))
    for frequency in range(len(grams)):
        weight, first = weights[frequency], 0
        for a in range(len(owner)):
            if not crossed and owner[a] != owner[first]:
                first = a
            lefts, rights = grams[frequency, left[a]], grams[frequency, right[a]]
            for b in range(first, a + 1):
                direct = (weight[b] * lefts[left[b]]).conjugate() * rights[right[b]]
                swapped = weight[b] * rights[left[b]] * lefts[right[b]].conjugate()
                twice = 2.0 if b < a and owner[a] == owner[b] else 1.0
                value = twice * (weight[a] * (direct + swapped)).real
                out[owner[a], owner[b] if crossed else 0] += value
    for row in range(out.shape[1]):
        for column in range(row):
            out[column, row] = out[row, column]
    return out
