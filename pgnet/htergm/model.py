"""`HTERGM`: a network that rewires over epochs, behind binary observations."""

import functools
import os
from typing import TYPE_CHECKING, Any

from pgnet.arguments import Form, check_counts, check_sampling, is_fixed, is_prior
from pgnet.data.reader import Source, as_data
from pgnet.errors import InputError
from pgnet.htergm.forms import check_form
from pgnet.htergm.gibbs import plan as plans
from pgnet.htergm.panel import Panel
from pgnet.htergm.relax import run
from pgnet.htergm.relax.choice import Request
from pgnet.htergm.relax.nodes import Constraints, Regressions
from pgnet.htergm.relax.solver.problem import Penalty
from pgnet.htergm.results.relaxation import Relaxation
from pgnet.parallel import open_workers

if TYPE_CHECKING:
    import cvxpy as cp
    import pymc as pm

    from pgnet.htergm.results.posterior import RewiringPosterior

_FEW_NODES = 12  # up to which starting processes takes longer than norm 2 does


class HTERGM:
    """The hidden temporal exponential random graph model. See docs/rewiring.md.

    A parameter given as a number or an array is fixed. None, or a word, has it learned. A PyMC
    `.dist()` is its prior in `to_pymc()`. Of these the relaxations use only `strength`, in eq. 4.

    Args:
        data: From `pgnet.read`, or a path or DataFrame with a column `time`. Series are pooled.
        epochs: None for each distinct time, a number of equal spans, or the spans' borders.
        strength: The paper's Lambda (P, P). "each" pair's own, or "shared" in size. For eq. 4 it
            may also be "varying", or an array (T, P, P).
        bias: (P,) or (T, P). "shared", "each" node's own, or "varying" over the epochs as well.
        density: How strongly edges are held back.
        stability: How strongly a pair keeps its state from one epoch to the next.
        transitivity: How strongly shared neighbours favour an edge.
        threshold: Where to split columns of more than two values: a number, "median", "mean", or a
            dict of these by node.

    Raises:
        InputError: If the data or a setting cannot be used.
    """

    def __init__(
        self,
        data: Source,
        epochs: Any = None,
        strength: Form = None,
        bias: Form = None,
        density: Form = None,
        stability: Form = None,
        transitivity: Form = None,
        *,
        threshold: Any = None,
    ) -> None:
        self.data = as_data(data)
        for role in ("covariates", "depth"):
            if getattr(self.data, role) is not None:
                raise InputError(
                    f"HTERGM cannot allow for `{role}`: read the table with such columns under "
                    "`ignore`, or fit a GPNetwork, which can."
                )
        self._panel = Panel.of(self.data, epochs, threshold)
        given = {"strength": strength, "bias": bias, "density": density, "stability": stability}
        self._forms = {
            name: check_form(name, value, len(self.data.nodes), len(self._panel.epochs))
            for name, value in (given | {"transitivity": transitivity}).items()
        }

    def __repr__(self) -> str:
        return f"HTERGM({len(self.data.nodes)} nodes, {len(self._panel.epochs)} epochs)"

    @property
    def samples_quickly(self) -> bool:
        """Whether `sample()` takes minutes at most."""
        return plans.sweep_work(self._panel) <= plans.QUICK_WORK

    def relax(
        self,
        formulation: str = "regression",
        sparsity: float | None = None,
        fusion: float | None = None,
        norm: int = 1,
        solver: str = "auto",
        *,
        cutoff: float | None = None,
        criterion: str = "bic",
        constraints: Constraints | None = None,
        workers: int = -1,
        cluster: str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
    ) -> Relaxation:
        """Estimate the graphs by one convex problem for each node. See docs/relaxations.md.

        Args:
            formulation: "regression" for the paper's eq. 3, or "edges" for eq. 4.
            sparsity: The penalty on each coefficient, theta_1. By default, chosen.
            fusion: The penalty on each change, theta_2. By default, chosen.
            norm: Of a change: 1 lets edges change one by one, and 2 all of a node's at once.
            solver: "auto" for the structured solvers, or "cvxpy".
            cutoff: The size that the mean of a pair's two coefficients must pass. By default it is
                chosen with the penalties; if both are given, it is 0 in eq. 3 and 0.5 in eq. 4.
            criterion: What chooses: "bic", or "cv" for the held-out pseudo-likelihood.
            constraints: For cvxpy, a function of a node's name and its variable (epoch, source)
                that returns a list of constraints.
            workers: Cores to use; -1 for all.
            cluster: The address of a Dask scheduler, whose workers then solve the nodes.
            checkpoint: A folder that keeps finished nodes, so that the same call resumes there.
                Solutions under `constraints` are not kept.
            progress: Whether to show a bar. By default, in terminals and notebooks.

        Warns:
            FitWarning: If a node is set aside, or a solution cannot be certified as optimal.
        """
        request = Request(
            formulation, sparsity, fusion, norm, solver, cutoff, criterion, constraints
        )
        check_counts(workers)
        run.check(request)
        threads = solver == "auto" and (norm == 1 or len(self._panel.kept) <= _FEW_NODES)
        with open_workers(workers, cluster, checkpoint, progress, threads) as pool:
            return run.relax(self._panel, self._forms["strength"], request, pool)._warned()

    def problem(self, node: str, sparsity: float, fusion: float, norm: int = 1) -> "cp.Problem":
        """One node's problem in cvxpy, to change: eq. 4 if `strength` is fixed, else eq. 3.

        Its variable is (epoch, source), over the nodes that vary.
        """
        from pgnet.htergm.relax.convex import state  # it loads cvxpy

        run.check(Request("regression", sparsity, fusion, norm))
        if node not in self._panel.names:
            raise InputError(f"{node!r} is not a node that varies.")
        regressions, strength = Regressions.of(self._panel), self._forms["strength"]
        if is_fixed(strength):
            regressions = regressions._replace(strength=run.given_strengths(self._panel, strength))
        at = list(self._panel.names).index(node)
        return state(regressions.problem(at), Penalty(sparsity, fusion, norm))

    def sample(
        self,
        draws: int = 1000,
        seed: int | None = 1,
        init: Any = "relax",
        *,
        chains: int = 4,
        method: str = "auto",
        workers: int = -1,
        max_minutes: float | None = None,
        progress: bool | None = None,
    ) -> "RewiringPosterior":
        """Sample the graphs, and every parameter that is not fixed. See docs/gibbs.md.

        Args:
            draws: To keep from each chain. Chains that have not mixed run on, and are thinned.
            seed: For the random numbers; None for a fresh one.
            init: "relax" (eq. 3), "edges" (eq. 4), "empty", "random", or graphs: a result, a table
                like `edges()`, or an array (T, P, P) or (P, P).
            chains: At least 2.
            method: "exact", "pseudo" for the pseudo-likelihood, or "auto" for the first while the
                graphs are sparse enough.
            workers: Threads; -1 for all cores.
            max_minutes: The time from this call after which chains stop with what they have.
            progress: As in `relax`.

        Warns:
            FitWarning: If a node is set aside, or the chains have not mixed.
        """
        from pgnet.htergm.gibbs import setup, starts  # they load ArviZ
        from pgnet.htergm.gibbs.run import sample

        seed = check_sampling(draws, chains, seed, workers)
        plan, panel = plans.Plan(method, draws, chains, seed), self._panel
        plans.check(method, panel)
        if any(map(is_prior, self._forms.values())):
            raise InputError("For priors of your own, call `pm.sample` on `to_pymc()`.")
        forms = setup.decide(panel, self._forms)
        with open_workers(workers, None, None, progress, True, max_minutes) as pool:

            def relax(formulation: str) -> Relaxation:
                return run.relax(panel, self._forms["strength"], Request(formulation), pool)

            start = functools.partial(starts.scatter, starts.first_graphs(init, panel, relax), init)
            return sample(panel, forms, plan, start, pool)._warned()

    def to_pymc(self, method: str = "auto", model: "pm.Model | None" = None) -> "pm.Model":
        """The model with its priors, for `pm.sample`, which gives the graphs to `GraphStep`.

        Args:
            method: "exact", "pseudo", or "auto" for the first up to 21 nodes.
            model: A model to add to. The parameters may then be expressions of its variables.
        """
        from pgnet.htergm.gibbs.pymc_model import build  # it loads PyMC

        return build(self._panel, self._forms, method, model)
