"""`GPNetwork`: one fixed network that drives continuous trajectories."""

import functools
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pgnet.arguments import Form, check_counts, check_sampling, is_fixed, is_prior, is_word
from pgnet.arrays import Floats
from pgnet.data.pairs import PairSource
from pgnet.data.reader import Source, as_data
from pgnet.data.usable import unusable_nodes
from pgnet.errors import FitWarning, InputError, check_choice
from pgnet.gp.choose import screen
from pgnet.gp.choose.decide import decide
from pgnet.gp.engines import choice, mode
from pgnet.gp.engines.draws import Request
from pgnet.gp.engines.search.request import Options, prepare
from pgnet.gp.kalman.likelihood import Parameters, compiled
from pgnet.gp.model.candidates import Edges, candidates
from pgnet.gp.model.forms import check_form, fixed_value
from pgnet.gp.model.inputs import check_effects, check_inputs, needs_effects
from pgnet.gp.model.knowledge import Knowledge
from pgnet.gp.model.likelihood import check_order, for_all_series
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.process import Process
from pgnet.gp.model.statement import Model
from pgnet.gp.model.terms import Terms
from pgnet.gp.model.traits import check_hidden, check_periods, check_without, open_traits
from pgnet.gp.results.estimate import Estimate
from pgnet.gp.results.posterior import Posterior
from pgnet.gp.results.search import Search
from pgnet.gp.results.tables import describe
from pgnet.output.result import left_out
from pgnet.parallel import open_workers
from pgnet.progress import Progress

if TYPE_CHECKING:
    import pymc as pm


class GPNetwork:
    """A linear stochastic system on a network, seen through noisy readings.

        dx/dt = -(diag(decay) - coupling) x + u + B input,    y = mean + scale * x + noise * N(0, 1)

    Each u_i is white noise smoothed `order` - 1 times at `rate` (the paper's lambda).

    Each of `rate`, `decay`, `mean`, `scale` and `noise` is fixed by a number or one number a
    node. It is estimated if it is "shared", "each", a PyMC prior such as `pm.HalfNormal.dist()`,
    or None for the default form. `noise="proportional"` ties noise to scale, and `decay="rate"`
    ties decay to rate.

    Args:
        data: From `pgnet.read`.
        order: 1 to 4. Higher orders give smoother paths. None lets the data choose from 1 to 3,
            or means 2 if directed, or if `rate`, `decay` or `scale` has a value or a prior.
        directed: Whether an edge acts in one direction only.
        edges: The (source, target) pairs that may be coupled. By default, all.
        offsets: Whether each series has its own random level.
        shared_response: Whether a course that all series share is taken out.
        drift: How many straight pieces of slow drift are taken out of each series and node.
        shocks: Whether the driving noise may be correlated between nodes.
        normalised: Whether each row was shifted, so that only differences within it count.
        regulators: The only nodes that may be an arrow's source.
        targets: For inputs whose targets are known, `{input: (node, kind)}`, or a list of those.
            The kinds are "stimulus", "knockout" and "inhibitor". Other inputs' are learned.
        effects: For `loglik`, the inputs' effects B (P, inputs) on dx/dt.
        begin: "rest" if each series starts as the system is without inputs, or "anywhere". None
            is "anywhere" if directed or with inputs, unless an effect shows only from rest.
        delay: Whether the arrows of a directed network may act with a short delay.
        hidden: How many drivers that nobody read move the readings. None lets the data choose.
        cycles: Known periods, as numbers in the table's time, or as durations such as "24h".
        without: What is not to be looked for: any of "warp", "outliers", "stride", "spread",
            "cycles", "steps", "hidden", "leaks" and "widening", or "all".

    The options from `offsets` to `normalised` keep other causes from being taken for edges. None
    turns `shocks` on when directed and leaves the others to the data. With all five parameters
    fixed, nothing is added unasked. Print a network to read its model in words.
    """

    def __init__(
        self,
        data: Source,
        order: int | None = None,
        directed: bool = False,
        edges: Edges = None,
        rate: Form = None,
        decay: Form = None,
        mean: Form = None,
        scale: Form = None,
        noise: Form = None,
        *,
        offsets: bool | None = None,
        shared_response: bool | None = None,
        drift: int | None = None,
        shocks: bool | None = None,
        normalised: bool | None = None,
        regulators: Iterable[str] | None = None,
        targets: Mapping[str, Any] | None = None,
        effects: ArrayLike | None = None,
        begin: str | None = None,
        delay: bool = True,
        hidden: int | None = None,
        cycles: Any = (),
        without: str | Iterable[str] = (),
    ) -> None:
        self.data = data = as_data(data)
        self.order, self.directed = check_order(2 if order is None else order), bool(directed)
        check_counts(1, drift=(drift or 0, 0))
        self._has_edges = edges is not None
        self._effects = check_effects(effects, data)
        if (offsets or shared_response) and len(data.series_names) == 1:
            raise InputError("`offsets` and `shared_response` need several series.")
        without = check_without(without)
        check_choice("`begin`", begin, "rest", "anywhere", None)
        given = {"rate": rate, "decay": decay, "mean": mean, "scale": scale, "noise": noise}
        forms = {name: check_form(name, form, len(data.nodes)) for name, form in given.items()}
        if is_word(decay, "rate") and is_fixed(forms["rate"]):
            forms["decay"] = forms["rate"]
        pairs = candidates(edges, regulators, data.nodes, self.directed)
        stated = {name for name, form in forms.items() if is_fixed(form) or is_prior(form)}
        free, several = not all(map(is_fixed, forms.values())), len(data.series_names) > 1
        undecided = {
            "order": order is None and stated <= {"noise", "mean"} and not self.directed,
            "offsets": offsets is None and several,
            "shared_response": shared_response is None and several,
            "drift": drift is None and stated <= {"noise"},
            "normalised": normalised is None,
            "begin": begin is None and bool(data.input_names),
            "long": bool(offsets),
        }
        unasked = {name for name, is_open in undecided.items() if is_open and free}
        if stated <= {"rate", "decay"}:  # the other three would be in units that a warp changes
            unasked |= open_traits(data, without, hidden, self.directed)
        self._model = Model(
            data,
            self.order,
            self.directed,
            pairs,
            np.full(len(pairs), np.nan),
            forms,
            check_inputs(data, targets),
            offsets=bool(offsets),
            shared_response=bool(shared_response),
            drift=int(drift or 0),
            shocks=self.directed and free if shocks is None else bool(shocks),
            normalised=bool(normalised),
            delay=bool(delay) and self.directed and free,
            begin=begin or ("anywhere" if self.directed and free else "rest"),
            terms=Terms(check_periods(cycles, data)),
            hidden=check_hidden(hidden, data),
            undecided=frozenset(unasked),
        )
        self._unusable = unusable_nodes(data)
        self._usable = np.array([name not in self._unusable for name in data.nodes])
        if self._usable.sum() > 1:
            screen.refuse_copies(data.keep_nodes(self._usable))

    def __repr__(self) -> str:
        return repr(self._model)

    @classmethod
    def paper(
        cls,
        data: Source,
        order: int = 2,
        edges: Edges = None,
        rate: Form = "shared",
        scale: Form = "shared",
        noise: Form = "shared",
    ) -> Self:
        """The model of Al-Sayed and Koeppl: zero mean, and one rate, scale and noise for all.

        In their symbols, `rate` is lambda, `scale` is sigma / sqrt(P), `noise` is sigma_epsilon,
        and the coupling is -W.
        """
        causes = ("offsets", "shared_response", "drift", "shocks", "normalised")
        plain: dict[str, Any] = dict.fromkeys(causes, False)
        return cls(data, order, False, edges, rate, "rate", 0.0, scale, noise, **plain)

    def loglik(self, coupling: ArrayLike) -> float:
        """The exact log-likelihood of `coupling[target, source]`; -inf if it is unstable.

        Every other parameter must be fixed.
        """
        return self._model.likelihood.value(self._parameters(coupling))

    def loglik_and_grad(self, coupling: ArrayLike) -> tuple[float, Floats]:
        """`loglik` and G (P, P), where d loglik = (G * d coupling).sum().

        G is zero on the diagonal, and symmetric unless the model is directed.
        """
        value, gradient = self._model.likelihood.value_and_gradient(self._parameters(coupling))
        return value, gradient.coupling[0]

    def fit(
        self, method: str = "map", *, max_iterations: int = 2000, progress: bool | None = None
    ) -> Estimate:
        """Point estimates with standard errors. The fitted system is always stable.

        Args:
            method: "map" for the posterior mode, or "ml" for maximum likelihood.
            max_iterations: The limit for each run of the optimiser.
            progress: Whether long work shows a bar. By default, in a terminal or a notebook.

        Warns:
            FitWarning: If it has not converged, or a node had to be set aside.
        """
        check_choice("The method", method, "map", "ml")
        model = self._screened()
        if refusal := choice.too_many_links(model):
            raise InputError(refusal)
        with open_workers(1, None, None, progress, True) as pool:
            model = _decided(model, pool.progress)
            found = mode.estimate(model, method == "map", max_iterations, pool.progress)
            result = Estimate(method, **describe(found))
        return self._finished(result)

    def search(
        self,
        strategy: str = "greedy",
        score: str = "ebic",
        seed: int | None = 1,
        *,
        prior: PairSource | None = None,
        required: PairSource | None = None,
        forbidden: PairSource | None = None,
        starts: Iterable[PairSource] = (),
        restarts: int = 4,
        workers: int = -1,
        definite: bool = False,
        progress: bool | None = None,
    ) -> Search:
        """Rank graphs on the model's `edges`, each by a score at its maximum-likelihood fit.

        Pairs are given as (source, target) names, or as a table or file of them.

        Args:
            strategy: "greedy", or "exhaustive" for up to 32,768 graphs.
            score: "ebic", "bic" (the paper's eq. 20) or "loglik" (eq. 19). Higher is better.
            seed: For the random restarts.
            prior: Pairs that are believed, each with its `probability` or else with 0.5.
            required: Pairs that every graph has.
            forbidden: Pairs that no graph has.
            starts: Further graphs for the greedy search to start from.
            restarts: How many times it starts again from a random change to its best graph.
            workers: joblib's `n_jobs`. The result does not depend on it.
            definite: Whether to keep I - coupling positive definite, as the paper's experiment
                does. Every other parameter must be fixed.
            progress: Whether long work shows a bar. By default, in a terminal or a notebook.

        Warns:
            FitWarning: As `fit` does, and if names of pairs match no node.
        """
        known = Knowledge(self.data.nodes, self.directed, prior, required, forbidden)
        options = Options(strategy, score, seed, restarts, workers, definite)
        model, graphs = prepare(self._screened(), options, known, starts)
        with open_workers(1, None, None, progress, True) as pool:
            model = _decided(model, pool.progress)
            from pgnet.gp.engines.search.run import search  # importing it compiles the filters

            found, ranking = search(model, options, graphs, pool.progress)
            fields = describe(found, with_errors=False)
        result = Search("ml", **fields, ranking=ranking, strategy=strategy, score=score)
        return self._finished(replace(result, unmatched=tuple(known.unmatched)))

    def sample(
        self,
        draws: int = 250,
        seed: int | None = 1,
        *,
        chains: int = 4,
        method: str = "auto",
        prior: PairSource | None = None,
        required: PairSource | None = None,
        forbidden: PairSource | None = None,
        workers: int = -1,
        cluster: str | None = None,
        max_minutes: float | None = None,
        progress: bool | None = None,
    ) -> Posterior:
        """Draw the parameters by NUTS if `edges` were given, and otherwise the graph with them.

        Chains that have not mixed are run on, and thinned to `draws` each.

        Args:
            method: "paths" for hidden paths on a grid of times, if directed; "exact"; "laplace"
                for a Gaussian in place of the likelihood; or "auto" for the first of these that
                can compute the model at a fair cost.
            cluster: The address of a Dask scheduler, to run chains over graphs on.
            max_minutes: The time from this call after which chains stop with what they have. They
                always warm up and take a first few steps.

        The other arguments are those of `search`.

        Warns:
            FitWarning: As `search` does. Not to converge here means not to mix.
        """
        seed = check_sampling(draws, chains, seed, workers)
        known = Knowledge(self.data.nodes, self.directed, prior, required, forbidden)
        if self._has_edges and any(pairs is not None for pairs in (prior, required, forbidden)):
            raise InputError("`edges` fixes the graph, so prior knowledge of it has no use.")
        model = known.apply(self._screened())
        if self._has_edges:
            model = replace(model, belief=np.ones(len(model.pairs)), edges_given=True)
        if method == "exact" and model.graph_is_given:
            method = "nuts"  # it is exact too, and takes the user's own priors
        if choice.able(model, method)[0] == "nuts" and cluster is not None:
            raise InputError("Only chains over graphs run on a `cluster`.")
        with open_workers(workers, cluster, None, progress, True, max_minutes) as pool:
            model = _decided(model, pool.progress)
            name, request = choice.pick(model, method), Request(draws, chains, seed)
            found = choice.ENGINES[name].sample(model, request, pool)
            result = Posterior._from_draws(name, request, found)
        return self._finished(replace(result, unmatched=tuple(known.unmatched)))

    def process(self, coupling: ArrayLike) -> Process:
        """The system with this coupling, to simulate from. Every other parameter must be fixed.

        A fit or a search has its own as `result.process`.
        """
        given = self._parameters(coupling)
        self._model.likelihood.value(given)  # it refuses a coupling that is not of the model's form
        parts = {name: getattr(given, name)[0] for name in ("coupling", *self._model.forms)}
        return Process(order=self.order, nodes=self.data.nodes, **parts)

    def to_pymc(self) -> "pm.Model":
        """The same model and priors as `fit(method="map")`, as a plain PyMC model."""
        from pgnet.gp.pymc.ready_made import build  # it loads PyMC

        for caution in left_out(self._unusable):
            warnings.warn(caution, FitWarning, stacklevel=2)
        return build(ParameterSpace(decide(self._screened())))

    def _finished[R: Estimate](self, result: R) -> R:
        return result.among(self.data.nodes, self._unusable)._warned(1)

    def _screened(self) -> Model:
        if self._effects is not None:
            raise InputError("`effects` is for `loglik`. A fit learns them: leave it unset.")
        screen.refuse_too_few(self.data, self._unusable)
        return self._model.keep_nodes(self._usable)

    @functools.cached_property
    def _fixed(self) -> tuple[Floats, ...]:
        """All fields of `Parameters` after the coupling."""
        model = self._model
        free = [f"`{name}`" for name, form in model.forms.items() if not is_fixed(form)]
        free = free or [f"`{name}`" for name in model.adjustments]
        free += ["`effects`"] * (self._effects is None and needs_effects(self.data, model.targets))
        free += ["`begin`"] * (model.begin == "anywhere" and not free)
        if free:
            raise InputError(f"This needs fixed parameters, but these are free: {', '.join(free)}.")
        values = {name: fixed_value(name, form) for name, form in model.forms.items()}
        values |= {} if self._effects is None else {"effects": self._effects}
        return for_all_series({"coupling": np.zeros((0, 0)), **values})[1:]

    def _parameters(self, coupling: ArrayLike) -> Parameters:
        matrix, shape = np.ascontiguousarray(coupling, dtype=float), (len(self.data.nodes),) * 2
        if matrix.shape != shape:
            raise InputError(f"The coupling must have shape {shape}, not {matrix.shape}.")
        return Parameters(matrix[None], *self._fixed)


def _decided(model: Model, progress: Progress) -> Model:
    """The model with every choice made, while the bar says what takes the time."""
    progress.stage("Compiling (once, a minute or two)", None)
    compiled()
    progress.stage("Choosing the order, and what to take out", None)
    return decide(model)
