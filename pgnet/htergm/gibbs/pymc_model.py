"""The htERGM as a PyMC model, with the priors of `HTERGM.sample` unless the user gives others."""

import functools
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.graph.traversal import ancestors
from scipy import special

from pgnet.arguments import Form, Forms, is_fixed, is_prior, is_word, register
from pgnet.arrays import Flags
from pgnet.errors import InputError
from pgnet.htergm import transition
from pgnet.htergm.gibbs import plan, setup
from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.ops import log_normaliser
from pgnet.htergm.gibbs.step import Hidden
from pgnet.htergm.panel import Panel

_ALWAYS_EXACT = 21  # nodes, up to which no graph is too dense


def build(panel: Panel, forms: Forms, method: str, model: Any) -> pm.Model:
    """Add the htERGM's variables and likelihood to `model`, or to a new one if it is None."""
    plan.check(method, panel)
    forms, size, epochs = setup.decide(panel, forms), len(panel.kept), len(panel.epochs)
    exact = method == "exact" or (method == "auto" and size <= _ALWAYS_EXACT)
    pairs = np.triu_indices(size, 1)
    alive = panel.together(np.arange(epochs)[:, None], *pairs)
    spins = panel.spins.T.astype(float, order="C")
    unknown = panel.present(panel.member, np.arange(size)[:, None]) & (spins == 0)

    given = setup.given_by(panel, forms, exact)
    model = pm.Model(model=None) if model is None else model
    labels = [" - ".join(pair) for pair in panel.names[np.transpose(pairs)]]
    model.add_coords({"node": list(panel.names), "epoch": range(epochs), "pair": labels})
    with model:
        strength, share, hidden = _strength(model, forms["strength"], panel)
        bias = pt.broadcast_to(_bias(model, forms["bias"], panel), (epochs, size))
        rates = [_rate(model, name, forms[name], size) for name in k.TRANSITION]
        hidden["graphs"] = pm.CustomDist(
            "graphs",
            *rates,
            alive,
            logp=functools.partial(_log_prior, size),
            random=functools.partial(_draw, size),
            support_point=lambda graphs, *_: pt.zeros(alive.shape, graphs.dtype),
            signature="(),(),(),(t,p)->(t,p)",
            dtype="int8",
            dims=("epoch", "pair"),
        )
        filled = pt.as_tensor(spins)
        if unknown.any():
            hidden["missing"] = pm.Bernoulli("missing", 0.5, shape=int(unknown.sum()))
            filled = filled[np.nonzero(unknown)].set(2.0 * hidden["missing"] - 1)
        coupling = _matrices(hidden["graphs"] * strength, size, pt)
        emission = given.weight * _log_emission(panel, filled.T, coupling, bias, exact)
        pm.Potential("spins", emission + unknown.sum() * np.log(2))  # less the Bernoulli's share

    # As a named variable, the step's parameters follow the model through `pm.do` and `copy`.
    parts = [pt.stack([*rates, share]), _matrices(strength, size, pt).ravel(), bias.ravel()]
    parameters = pt.concatenate(parts)
    parameters.name = model.name_for("graph_step_parameters")
    model.add_named_variable(parameters)
    given = given._replace(bias=k.FIXED, transition=0 * given.transition)  # NUTS moves those
    names = {part: variable.name for part, variable in hidden.items()}
    for variable in hidden.values():
        variable.tag.hidden = Hidden(given, spins, unknown, names, parameters.name)
    return model


def _matrices(values: Any, size: int, xp: Any) -> Any:
    """Symmetric matrices (..., P, P) with a zero diagonal, from values (..., pairs)."""
    place = np.zeros((size, size), int)
    place[np.triu_indices(size, 1)] = np.arange(size * (size - 1) // 2)
    return xp.take(values, place + place.T, axis=-1) * (1 - np.eye(size))


def _log_odds(size: int, before: Any, stayed: Any, rates: Any, xp: Any) -> Any:
    """Each edge's log odds, given the last epoch's edges `before` and present pairs `stayed`."""
    onward = transition.log_odds(_matrices(before, size, xp), rates[0], rates[1], rates[2], xp)
    first = transition.first_log_odds(rates[0], rates[1], xp)
    return xp.where(stayed, onward[..., *np.triu_indices(size, 1)], first)


def _log_prior(size: int, graphs: Any, *given: Any) -> Any:
    alive = given[-1]
    before, stayed = (pt.concatenate([0 * x[:1], x[:-1]]) for x in (graphs, alive))
    odds = _log_odds(size, before, stayed, given[:-1], pt)
    return pt.where(alive, graphs * odds - pt.softplus(odds), pt.where(graphs, -np.inf, 0.0)).sum()


def _draw(nodes: int, *given: Any, rng: np.random.Generator, size: Any) -> Flags:
    alive = given[-1].astype(bool)
    graphs = np.zeros_like(alive)
    for t in range(len(alive)):
        odds = _log_odds(nodes, graphs[t - 1], alive[t - 1] & (t > 0), given[:-1], np)
        graphs[t] = alive[t] & (rng.random(len(odds)) < special.expit(odds))
    return graphs


def _log_emission(panel: Panel, spins: Any, coupling: Any, bias: Any, exact: bool) -> Any:
    """The log-likelihood, exact or pseudo, of spins (N, P) that are 0 where a node is absent."""
    counts, size = np.diff(panel.starts), len(panel.kept)
    place = panel.member, np.arange(len(panel.member)) - panel.starts[panel.member]
    spins = pt.zeros((len(counts), counts.max(), size))[place].set(spins)
    if not exact:
        losses = pt.softplus(-2 * spins * (spins @ coupling + bias[:, None]))
        return -k.POWER * (abs(spins) * losses).sum()
    absent = ~panel.present(np.arange(len(counts))[:, None], np.arange(size))
    unused = (absent * pt.logaddexp(bias, -bias)).sum(axis=1)
    normaliser = log_normaliser(coupling, bias, size) - unused
    energy = (coupling * (spins.mT @ spins)).sum() / 2 + (bias * spins.sum(axis=1)).sum()
    return energy - (counts * normaliser).sum()


def _user_prior(
    model: pm.Model, name: str, form: Any, dims: str | None, shape: tuple[int, ...]
) -> Any:
    """A user's expression as it is, or their `.dist()` as a new variable over `dims`."""
    differs = any(n not in (None, m) for n, m in zip(form.type.shape, shape, strict=False))
    if differs or form.ndim not in (0, len(shape)):
        array = f" or of shape {shape}" if shape else ""
        raise InputError(f"The prior for `{name}` must be a scalar{array}.")
    if set(ancestors([form])) & set(model.free_RVs):
        return form
    if form.ndim or dims is None:
        return register(model, name, form)
    return register(model, name, change_dist_size(form, (len(model.coords[dims]),)), dims)


def _strength(model: pm.Model, form: Form, panel: Panel) -> tuple[Any, Any, dict[str, Any]]:
    """The strengths (pairs,), the share that is positive, and the variable of their signs."""
    one, other = np.triu_indices(len(panel.kept), 1)
    if is_fixed(form):
        return pt.as_tensor(form[one, other]), pt.as_tensor(0.5), {}
    if is_prior(form):
        own = _user_prior(model, "strength", form, "pair", (len(panel.nodes),) * 2)
        own = own[panel.kept[one], panel.kept[other]] if own.ndim == 2 else own
        return pt.broadcast_to(own, one.shape), pt.as_tensor(0.5), {}
    sizes = pm.LogNormal("typical_strength", *k.SIZE_PRIOR)
    if is_word(form, "each"):
        sizes = sizes * pt.exp(k.SPREAD * pm.Gumbel("strength_score", 0, 1, dims="pair"))
    share = pm.Beta("share_positive", k.SHARE_PRIOR, k.SHARE_PRIOR)
    positive = pm.Bernoulli("positive", share, dims="pair")
    strength = pm.Deterministic("strength", (2 * positive - 1) * sizes, dims="pair")
    return strength, share, {"positive": positive}


def _bias(model: pm.Model, form: Form, panel: Panel) -> Any:
    if is_fixed(form):
        return pt.as_tensor(form)
    if is_prior(form):
        own = _user_prior(model, "bias", form, "node", (len(panel.nodes),))
        return own[panel.kept] if form.ndim else own
    if not is_word(form, "varying"):
        return pm.Normal("bias", 0, k.BIAS_SD, dims="node" if is_word(form, "each") else None)
    epochs, (shape, scale) = len(panel.epochs), k.STEP_PRIOR
    drift = pm.InverseGamma("bias_drift", shape, scale)
    step = pm.Deterministic("bias_step", pt.sqrt(drift / epochs))
    sizes = pt.where(np.arange(epochs)[:, None] > 0, step, k.BIAS_SD)
    walk = (sizes * pm.Normal("bias_score", dims=("epoch", "node"))).cumsum(axis=0)
    return pm.Deterministic("bias", walk, dims=("epoch", "node"))


def _rate(model: pm.Model, name: str, form: Form, size: int) -> Any:
    if is_prior(form):
        return _user_prior(model, name, form, None, ())
    if is_fixed(form):
        return pt.as_tensor(form)
    return pm.Normal(name, *setup.transition_priors(size)[name])
