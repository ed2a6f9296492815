"""Turn a panel, and how each parameter is fixed or learned, into the kernel's arguments."""

import numpy as np
from numpy.random import Generator

from pgnet.arguments import Form, Forms, is_fixed, is_word
from pgnet.arrays import Flags
from pgnet.errors import InputError
from pgnet.htergm.drift import rates_drift
from pgnet.htergm.forms import usual_density
from pgnet.htergm.gibbs.kernel import state as k
from pgnet.htergm.gibbs.kernel.state import TRANSITION, Given, State
from pgnet.htergm.gibbs.kernel.sweep import no_graphs, set_graphs
from pgnet.htergm.panel import Panel

_FORMS = {"shared": k.SHARED, "each": k.EACH, "varying": k.VARYING}


def decide(panel: Panel, forms: Forms) -> dict[str, Form]:
    """Each parameter's form, with defaults in place of None, and arrays cut to the kept nodes."""
    strength, bias = forms["strength"], forms["bias"]
    if is_word(strength, "varying") or (is_fixed(strength) and len(strength) > 1):
        raise InputError("Strengths that vary over epochs serve only `relax(formulation='edges')`.")
    decided = {name: "shared" if forms[name] is None else forms[name] for name in TRANSITION}
    if is_fixed(strength):
        strength = strength[0][np.ix_(panel.kept, panel.kept)] * (1 - np.eye(len(panel.kept)))
    if is_fixed(bias):
        bias = bias.take(panel.kept, axis=1)
    elif bias is None:
        bias = "varying" if rates_drift(panel) else "each"
    return {"strength": "each" if strength is None else strength, "bias": bias} | decided


def transition_priors(size: int) -> dict[str, tuple[float, float]]:
    """Each normal prior's mean and standard deviation, for about two lasting edges a node."""
    density = usual_density(size)
    return dict(zip(TRANSITION, [(density, 0.5), (density + 2.5, 1.5), (0.0, 1.0)], strict=True))


def given_by(panel: Panel, forms: Forms, exact: bool) -> Given:
    """The kernel's data and model, for forms from `decide`. It learns those given as words."""
    learned = {name: _FORMS[form] for name, form in forms.items() if isinstance(form, str)}
    priors = transition_priors(len(panel.kept))
    return Given(
        panel.starts,
        np.ascontiguousarray(panel.spins.T == 0),
        panel.presence,
        exact,
        learned.get("strength", k.FIXED),
        learned.get("bias", k.FIXED),
        np.array([priors[name] if name in learned else (0.0, 0.0) for name in TRANSITION]),
        1.0 if all(map(is_fixed, forms.values())) else 1 / panel.overcount,
    )


def start(panel: Panel, forms: Forms, given: Given, graphs: Flags, rng: Generator) -> State:
    """A chain's first state: `graphs` (T, P, P), and random parameters near plausible values."""
    spins, (epochs, size, _) = panel.spins.T.astype(float, order="C"), graphs.shape
    scalars, bias = np.zeros(len(k.SCALARS)), np.zeros((epochs, size))
    scalars[:3] = rng.normal(given.transition[:, 0], 0.4 * given.transition[:, 1])
    scalars[k.SIZE] = rng.normal(k.SIZE_PRIOR[0], 0.5 * k.SIZE_PRIOR[1])
    scalars[k.SHARE], scalars[k.STEP] = 0.5, epochs**-0.5
    for at, name in enumerate(TRANSITION):
        scalars[at] = forms[name] if is_fixed(forms[name]) else scalars[at]

    # An edge starts with the sign of its nodes' covariance while it lasts.
    centred, signs = spins - spins.mean(axis=1, keepdims=True), rng.normal(0, 1e-3, (size, size))
    for t, part in enumerate(np.split(centred, panel.starts[1:-1], axis=1)):
        signs += graphs[t] * (part @ part.T)
    spread = rng.gumbel(0, k.SPREAD * (given.strength == k.EACH), signs.shape).clip(max=1)
    strength = np.triu(np.sign(signs) * np.exp(scalars[k.SIZE] + spread), 1)
    strength = forms["strength"] if is_fixed(forms["strength"]) else strength + strength.T
    if is_fixed(forms["bias"]):
        bias[:] = forms["bias"]
    elif given.bias != k.SHARED:
        bias[:] = rng.normal(spins.mean(axis=1) / 2, 0.2)

    spins[given.missing] = rng.choice([-1.0, 1.0], given.missing.sum())
    counted = no_graphs(given)
    set_graphs(given, counted, np.ascontiguousarray(graphs))
    return State(counted, spins, np.array(strength, order="C"), bias, scalars, np.array([2**62, 0]))
