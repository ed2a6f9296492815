"""`Model`: the one statement of a model, which every engine computes."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pgnet.arguments import Form, is_fixed, is_prior, is_word
from pgnet.arrays import Flags, Floats, Ints
from pgnet.data.container import Data
from pgnet.errors import InputError
from pgnet.gp.model import priors
from pgnet.gp.model.baseline import Baseline, Trends
from pgnet.gp.model.findings import findings
from pgnet.gp.model.inputs import Target, input_beliefs
from pgnet.gp.model.kernel.graph_prior import GraphPrior
from pgnet.gp.model.likelihood import Likelihood
from pgnet.gp.model.readings import Readings
from pgnet.gp.model.spread import Spread
from pgnet.gp.model.terms import Terms


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A table, and the law that is assumed for it. Print it to read that law in words.

    A *link* is a candidate edge, or a candidate effect of an input on a node. Arrays over links
    list the `pairs` first and then the `input_links`.
    """

    data: Data
    order: int
    directed: bool
    pairs: Ints  # (edges, 2) source and target
    belief: Floats  # (edges,) each pair's prior probability, or NaN where it is learned
    forms: Mapping[str, Form]  # of rate, decay, mean, scale and noise; None is the default form
    targets: tuple[Target, ...] = ()
    edges_given: bool = False  # whether the pairs are the graph, and no candidates
    offsets: bool = False
    shared_response: bool = False
    # (series,) which shared course each series follows, or -1 for none. None: all follow one.
    courses: Ints | None = None
    drift: int = 0  # straight pieces in each series
    readings: Readings = field(default_factory=Readings)
    terms: Terms = field(default_factory=Terms)
    spread: Spread | None = None
    shocks: bool = False
    normalised: bool = False
    hidden: int = 0  # drivers that nobody read
    # (P + 2, hidden) where engines start them: the loadings in standard deviations of each node,
    # then the logarithms of the decay and of the rate, per median gap. None if nothing is known.
    driver_start: Floats | None = None
    # (P, P) the strength that each pair has even without an edge, from the indirect paths between
    # its nodes. Only an undirected network has these.
    leaks: Floats | None = None
    widening: float = 1.0  # how many times noisier the evidence on edges is than the model claims
    delay: bool = False
    begin: str = "rest"  # or "anywhere"
    long: bool = False  # whether each series outlasts the process's memory many times over
    undecided: frozenset[str] = frozenset()  # the fields that `choose` has still to settle
    # (N, P) for the likelihood, in place of the `adjusted` readings, which still set the priors.
    other_readings: Floats | None = None
    lost_priors: bool = False  # whether the user had priors, which a saved result cannot hold
    saved_baseline: Baseline | None = None  # so that a saved result's is never fitted again

    def __repr__(self) -> str:
        from pgnet.gp.model.words import in_words

        return in_words(self)

    @property
    def adjustments(self) -> tuple[str, ...]:
        """Which causes other than edges are allowed for."""
        return tuple(findings(self))

    @property
    def edge_names(self) -> list[str]:
        """A label for each candidate pair: "A -> B" if the network is directed, else "A - B"."""
        joint = " -> " if self.directed else " - "
        return [joint.join(self.data.nodes[end] for end in pair) for pair in self.pairs]

    @property
    def factors(self) -> int:
        """How many common factors make up the shocks."""
        return min(len(self.data.nodes) // 2, priors.MOST_FACTORS) * self.shocks

    @property
    def leak_strengths(self) -> Floats:
        """(P, P) the `leaks`, or zeros if there are none."""
        return np.zeros((len(self.data.nodes),) * 2) if self.leaks is None else self.leaks

    @functools.cached_property
    def input_links(self) -> Ints:
        """(n, 2) each input, and a node on which it may act."""
        return np.argwhere(self._input_beliefs != 0)

    @functools.cached_property
    def _input_beliefs(self) -> Floats:
        return input_beliefs(self.data, self.targets).T

    @property
    def link_beliefs(self) -> Floats:
        """(links,) prior probabilities, and NaN where they are learned."""
        return np.append(self.belief, self._input_beliefs[self._input_beliefs != 0])

    @property
    def graph_is_given(self) -> bool:
        """Whether the user gave the edges, and the targets of all inputs."""
        return self.edges_given and bool((self.link_beliefs == 1).all())

    @property
    def link_width(self) -> float:
        """The standard deviation of a link's prior, where all links are present."""
        return priors.dense_width(len(self.pairs), len(self.data.nodes), self.directed)

    @functools.cached_property
    def graph_prior(self) -> GraphPrior:
        """The prior on which links exist, and on their sizes."""
        sources, pools = np.unique(self.pairs[:, 0] * self.directed, return_inverse=True)
        slabs = [priors.edge_slabs(self.directed), priors.effect_slabs()]
        if self.graph_is_given:
            slabs = [priors.normal_slab(self.link_width)] * 2
        shares = priors.edge_shares(self.directed, len(sources)), priors.effect_shares()
        return GraphPrior.of(self.link_beliefs, (pools, self.input_links[:, 0]), [*slabs, *shares])

    @functools.cached_property
    def full_forms(self) -> dict[str, Form]:
        """`forms` with every default spelt out, after those of a learned start."""
        forms, ones = dict(self.forms), np.ones(len(self.data.nodes))
        if forms["rate"] is None:
            forms["rate"] = "each" if self.directed and self.order > 1 else "shared"
            needed = self.order > 1 or is_word(forms["decay"], "rate") or is_fixed(forms["scale"])
            if not needed:
                forms["rate"] = ones / np.median(self.data.gaps)  # it would only repeat the scale
        if self.has_baseline and not self.data.input_names:
            forms["mean"] = 0 * ones
        starts = dict.fromkeys(("start_level", "start_spread") if self.begin == "anywhere" else ())
        forms = starts | forms
        return {name: "each" if form is None else form for name, form in forms.items()}

    @property
    def has_baseline(self) -> bool:
        """Whether anything is taken out of the readings before the network sees them."""
        return bool(self.offsets or self.shared_response or self.drift or self.trends.centred)

    @property
    def trends(self) -> Trends:
        """Which levels and trends the baseline has. Rows count by their precision."""
        one_course = np.zeros(len(self.data.series_names), np.int64)
        courses = one_course if self.courses is None else self.courses
        return Trends(
            self.offsets,
            self.spread is not None or self.terms.coefficients is not None,
            courses if self.shared_response else None,
            self.drift,
            None if self.spread is None else self.spread.rows**-2,
        )

    @property
    def integrates_offsets(self) -> bool:
        """Whether each series keeps an unknown level after centring.

        Centring alone would make a short series seem to forget faster than it does.
        """
        return self.offsets and not (self.long or self.drift)

    @functools.cached_property
    def _warped(self) -> Data:
        return self.readings.applied_to(self.data)

    @functools.cached_property
    def measured(self) -> Data:
        """The table on the warped scale, without its outliers, covariates, cycles and steps."""
        data = self._warped
        if self.terms.coefficients is None:
            return data
        values = data.values - self.terms.at(data, data.series, data.times)
        return replace(data, values=values, covariates=None, covariate_names=())

    @functools.cached_property
    def baseline(self) -> Baseline:
        """The offsets, the shared response and the drift."""
        spent = 0 if self.terms.coefficients is None else len(self.terms.coefficients)
        return self.saved_baseline or Baseline.fit(self.measured, self.trends, spent)

    def spread_at(self, series: Ints, times: Floats) -> Floats:
        """(rows, P) or (1, P) the factor on a reading's distance from its baseline."""
        if self.spread is None:
            return np.ones((1, len(self.data.nodes)))
        return self.spread.at(self.data, series, times)

    def restore(
        self, series: Ints, times: Floats, mean: Floats, sd: Floats
    ) -> tuple[Floats, Floats]:
        """Means and standard deviations (rows, P) of `adjusted` values, on the warped scale."""
        level = self.baseline.at(series, times) + self.terms.at(self.data, series, times)
        factor = self.spread_at(series, times)
        return level + factor * mean / self.baseline.stretch, factor * sd

    @property
    def weight(self) -> float:
        """The power to which every engine raises the likelihood."""
        return self.baseline.weight / self.widening

    @functools.cached_property
    def adjusted(self) -> Data:
        """The table as the network sees it: warped, without its baseline, and of even spread."""
        if not self.has_baseline:
            return self.measured
        adjusted = self.baseline.removed_from(self.measured)
        shares = np.nanstd(adjusted.values, axis=0) / np.nanstd(self._warped.values, axis=0)
        if shares.min() < 1e-9:
            cause = "is a straight line" if self.drift else "is the same in every series"
            if not (self.drift or self.shared_response):
                cause = "follows exactly from the covariates, cycles or steps"
            raise InputError(f"Column {self.data.nodes[shares.argmin()]!r} {cause}: ignore it.")
        factor = self.spread_at(self.data.series, self.data.times)
        return replace(adjusted, values=adjusted.values / factor)

    @functools.cached_property
    def likelihood(self) -> Likelihood:
        """The exact likelihood of the `adjusted` table."""
        likelihood = Likelihood(self.adjusted, self.order, self.directed, self.targets)
        if self.other_readings is None:
            return likelihood
        return likelihood.for_table(replace(self.adjusted, values=self.other_readings))

    @property
    def work(self) -> float:
        """Roughly the milliseconds of one gradient, with the offsets' and the drivers' states."""
        more = (1 + self.integrates_offsets / self.order) * (1 + self.hidden / len(self.data.nodes))
        return self.likelihood.work * more**3

    def on_adjusted(self) -> Self:
        """The same likelihood, stated on the `adjusted` table with nothing left to take out."""
        data, baseline = self.adjusted, self.baseline
        nothing = Baseline(
            0 * baseline.levels, baseline.knots[:0], baseline.stretch**0, baseline.weight
        )
        plain = replace(self, data=data, readings=Readings(), terms=Terms(), spread=None)
        return replace(plain, saved_baseline=nothing)

    def keep_nodes(self, keep: Flags) -> Self:
        """The same model on some of the nodes. It may have no warps, terms or knots of trends."""
        kept = keep[self.pairs].all(axis=1)
        forms = {name: f[keep] if is_fixed(f) else f for name, f in self.forms.items()}
        for name, form in forms.items():
            if is_prior(form) and form.ndim and not keep.all():
                left = self.data.nodes[int(np.argmin(keep))]
                raise InputError(f"Node {left!r} cannot be fitted, but has a prior for `{name}`.")
        pairs, data = (keep.cumsum() - 1)[self.pairs[kept]], self.data.keep_nodes(keep)
        some = replace(self, data=data, pairs=pairs, belief=self.belief[kept], forms=forms)
        if (known := self.saved_baseline) is None:
            return some
        known = replace(known, levels=known.levels[:, keep], stretch=known.stretch[keep])
        return replace(some, saved_baseline=known)

    def without_priors(self) -> Self:
        """The same model, with each of the user's priors replaced by the default of its shape."""
        forms = {
            name: ("each" if form.ndim else "shared") if is_prior(form) else form
            for name, form in self.forms.items()
        }
        return replace(self, forms=forms)
