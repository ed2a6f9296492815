"""What the estimates of absent edges show: leaks along indirect paths, and a scatter around those.

Noise with a memory of its own, as in fMRI, hides part of a node's state in a way that no filter
can undo. That node then no longer accounts for all that its neighbours share. To second order in
the strengths S, each pair seems to have the further strength `leak` (S S), where `leak` is the
variance of that noise over the node's own.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from pgnet.arrays import Floats
from pgnet.gp.choose import evidence, widening
from pgnet.gp.choose import thresholds as limits
from pgnet.gp.choose.sketch import Sketch
from pgnet.gp.model import priors
from pgnet.gp.model.estimates import log_with_edge, log_without_edge
from pgnet.gp.model.kernel.graph_prior import LOG_WEIGHT, SIZE, WIDTH

_SHARES = np.array([0.02, 0.08, 0.2, 0.35, 0.5])  # of pairs that are edges
_LEAKS = (0.25, 0.5, 0.75, 1.0)  # that are tried
_ROUNDS = 6  # of finding the edges given the leaks, and the leaks given the edges


class Misfit(NamedTuple):
    """What absent edges do that the plain model rules out."""

    leaks: Floats | None  # (P, P)
    widening: float  # the variance of their estimates, over that in theory


def judge(sketch: Sketch, with_leaks: bool, with_widening: bool) -> Misfit:
    """The likeliest leaks and widening, or none, by Efron's empirical null."""
    pairs = _Estimates(sketch, with_widening)
    plain = pairs.logliks(0.0)
    leaks, logliks = None, plain
    if with_leaks:
        law = np.unravel_index(plain.argmax(), plain.shape)
        tried = [one for one in (pairs.leaks(leak, *law) for leak in _LEAKS) if pairs.allow(one)]
        found = [pairs.logliks(one[pairs.ends]) for one in tried]
        gains = np.array([pairs.marginal(one) for one in found]) - pairs.marginal(plain)
        if found and evidence.favours(evidence.averaged(gains), limits.LEAK_LOG_ODDS):
            leaks, logliks = tried[np.argmax(gains)], found[np.argmax(gains)]
    by_widening = special.logsumexp(logliks, axis=(0, 1))
    return Misfit(leaks, widening.likeliest(by_widening, limits.SCATTER_LOG_ODDS))


class _Estimates:
    """Each pair's estimate is normal around its leak, plus 0 or a strength from the prior."""

    def __init__(self, sketch: Sketch, with_widening: bool) -> None:
        model, count = sketch.model, len(sketch.model.pairs)
        variances = self._variances = sketch.neighbours.variances[:count]
        self._estimates = sketch.neighbours.estimates[:count]
        self._slabs, self._nodes = priors.edge_slabs(model.directed), len(model.data.nodes)
        self.ends = tuple(model.pairs.T)

        strongest = np.sort(abs(self._estimates))[-(self._nodes // 2) :].mean()
        usual = np.hypot(self._slabs[:, SIZE], self._slabs[:, WIDTH]).min()
        widest = (limits.WIDEST_SCATTER * max(strongest, usual)) ** 2 / np.median(variances)
        self._widenings = widening.TRIED[: max(np.sum(widest >= widening.TRIED) * with_widening, 1)]

    def logliks(self, leaks: Floats | float) -> Floats:
        """(slabs, shares, widenings) the log-likelihood under each law, with the slab's weight."""
        left, variances = self._estimates - leaks, self._widenings[:, None] * self._variances
        absent, shares = log_without_edge(left, variances), _SHARES[:, None, None]
        return np.array([
            slab[LOG_WEIGHT]
            + np.logaddexp(
                np.log1p(-shares) + absent, np.log(shares) + log_with_edge(left, variances, slab)
            ).sum(axis=-1)
            for slab in self._slabs
        ])  # fmt: skip

    def marginal(self, logliks: Floats) -> float:
        """The log marginal likelihood, up to a constant."""
        prior = widening.log_prior(len(self._widenings), limits.SCATTER_LOG_ODDS)
        return float(special.logsumexp(logliks + prior))

    def allow(self, leaks: Floats) -> bool:
        """Whether the `leaks` (P, P) are large enough to show, and leave the system stable."""
        shows = (abs(leaks[self.ends]) > limits.LEAST_LEAK * np.sqrt(self._variances)).any()
        return bool(shows and np.linalg.eigvalsh(leaks)[-1] < limits.MOST_LEAKING)

    def leaks(self, leak: float, slab: np.intp, share: np.intp, wide: np.intp) -> Floats:
        """(P, P) the leaks of the edges that are likely once those leaks are taken out."""
        variances, leaks = self._widenings[wide] * self._variances, np.zeros((self._nodes,) * 2)
        for number in range(_ROUNDS):
            left = self._estimates - leaks[self.ends]
            odds = log_with_edge(left, variances, self._slabs[slab]) - log_without_edge(
                left, variances
            )
            strengths = np.zeros(leaks.shape)
            strengths[self.ends] = left * special.expit(odds + special.logit(_SHARES[share]))
            paths = np.linalg.matrix_power(strengths + strengths.T, 2)
            np.fill_diagonal(paths, 0.0)
            leaks += (leak * paths - leaks) / (2 if number else 1)  # whole steps may swing
        return leaks
