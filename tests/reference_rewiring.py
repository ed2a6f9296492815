"""The htERGM by enumeration, and its relaxations' objective, written from the definitions alone."""

import itertools

import numpy as np
import pandas as pd
from scipy import special

import pgnet


def table_of(spins):
    """From spins[epoch][sample][node], with NaN for missing ones."""
    time = np.repeat(range(len(spins)), list(map(len, spins)))
    return pd.DataFrame(np.vstack(spins)).add_prefix("x").assign(time=time)


def states_of(size):
    return np.array(list(itertools.product([-1.0, 1.0], repeat=size)))


def emission(coupling, bias):
    """The log probability of each of `states_of`."""
    states = states_of(len(bias))
    energy = ((states @ coupling) * states).sum(axis=1) / 2 + states @ bias
    return energy - special.logsumexp(energy)


def pseudo(coupling, bias, samples):
    return special.log_expit(2 * samples * (samples @ coupling + bias)).sum() / 2


def posterior(spins, strength, bias, density, stability, transitivity, exact=True):
    """Each pair's probability (T, pairs) of an edge, that of its appearing, and the log evidence.

    A pair's chain lasts from the first epoch in which both nodes have been read, to the last.
    """
    size, epochs = len(bias), len(spins)
    one, other = np.triu_indices(size, 1)
    edges = (states_of(len(one)) + 1) / 2
    graphs = np.zeros((len(edges), size, size))
    graphs[:, one, other] = graphs[:, other, one] = edges
    read = np.array([~np.isnan(samples).all(axis=0) for samples in spins])
    present = (read.cumsum(axis=0) > 0) & (read[::-1].cumsum(axis=0)[::-1] > 0)
    alive = present[:, one] & present[:, other]

    shared = (graphs @ graphs)[:, one, other]
    closing = size * shared / np.maximum(shared.sum(axis=1, keepdims=True), 1)
    onward = special.expit(-density + stability * (2 * edges - 1) + transitivity * closing)
    appear, vanish = special.expit([-density - stability, density - stability])
    steps = []
    for t, samples in enumerate(spins):
        chance = np.where(alive[t - 1] & (t > 0), onward, appear / (appear + vanish)) * alive[t]
        moves = np.where(edges[None] == 1, chance[:, None], 1 - chance[:, None]).prod(axis=2)
        fits = ((states_of(size)[:, None] == samples) | np.isnan(samples)).all(axis=2)
        if exact:
            likelihood = [(np.exp(emission(g * strength, bias)) @ fits).prod() for g in graphs]
        else:
            likelihood = [np.exp(pseudo(g * strength, bias, samples)) for g in graphs]
        steps.append(moves * likelihood)

    forward = list(itertools.accumulate(steps, np.matmul, initial=np.eye(len(edges))[0]))
    total, backward, on, appears = forward[-1].sum(), np.ones(len(edges)), [], []
    for t in reversed(range(epochs)):
        joint = forward[t][:, None] * steps[t] * backward / total
        on.append(joint.sum(axis=0) @ edges)
        appears.append(((joint.T @ (1 - edges)) * edges).sum(axis=0) * (alive[t - 1] & (t > 0)))
        backward = steps[t] @ backward
    return np.array(on[::-1]), np.array(appears[::-1]), np.log(total)


def objective(spins, node, beta, sparsity, fusion, norm, strength=None):
    """Eq. 3 at beta (T, P), or with `strength` (T, P), eq. 4."""
    others, total = np.arange(beta.shape[1]) != node, 0.0
    scale = 1.0 if strength is None else np.where(others & (strength != 0), 2 * strength, 1.0)
    variable = beta / scale
    for t, samples in enumerate(spins):
        seen = samples[~np.isnan(samples[:, node])]
        covariates = np.where(others, np.nan_to_num(seen), 1.0)
        total += np.logaddexp(0, -seen[:, node] * (covariates @ beta[t])).sum() / max(len(seen), 1)
    changes = np.linalg.norm(np.diff(variable, axis=0), norm, axis=1).sum()
    return total + sparsity * abs(variable[:, others]).sum() + fusion * changes


def from_prior(rng, size, epochs, strength="each", bias="each"):
    """The parameters that `simulate_rewiring` takes, and the others, as docs/gibbs.md has them."""
    usual = np.log(max(size - 3, 3) / 2) / 2
    given = {
        "density": rng.normal(usual, 0.5),
        "stability": rng.normal(usual + 2.5, 1.5),
        "transitivity": rng.normal(),
    }
    typical, share = rng.lognormal(-0.8, 0.3), rng.beta(3, 3)
    spread = 0.25 * (strength == "each")
    signs = np.where(rng.random((size, size)) < share, 1, -1)
    half = np.triu(signs * typical * np.exp(rng.gumbel(0, spread, (size, size))), 1)
    step = np.sqrt(0.5 / rng.gamma(2) / epochs) * (bias == "varying")
    walk = rng.normal(0, step, (epochs, size))
    walk[0] = rng.normal(0, 1.5, 1 if bias == "shared" else size)
    hidden = {"typical_strength": typical, "share_positive": share}
    return given | {"strength": half + half.T, "bias": walk.cumsum(axis=0)}, hidden | {
        "bias_step": step
    }


def ranks(seed, size, epochs, samples, strength, bias, draws):
    """Where parameters from the prior rank in their posterior, given data with missing cells."""
    rng = np.random.default_rng(seed)
    while True:  # a rule that looks at the data alone leaves the posterior as it is
        drawn, truth = from_prior(rng, size, epochs, strength, bias)
        found = pgnet.simulate_rewiring(size, epochs, samples, **drawn, seed=rng.integers(2**32))
        missing = rng.random(found.table.shape) < 0.1
        missing[[0, -1]] = missing[:, 0] = False
        if (found.table.mask(missing).nunique() > 1).all():
            break
    model = pgnet.HTERGM(found.table.mask(missing), strength=strength, bias=bias)
    posterior = model.sample(draws, seed, "random", chains=2, workers=1).idata.posterior
    posterior = posterior.to_dataset().isel(pair=0, node=0, epoch=0)
    truth |= drawn | {"strength": drawn["strength"][0, 1], "bias": drawn["bias"][:, 0].mean()}
    truth["edges"] = found.graphs[0].sum() / 2
    return {
        name: float((value < truth[name]).sum() + rng.random() * (1 + (value == truth[name]).sum()))
        / (value.size + 1)
        for name, value in posterior.items()
        if name in truth
    }
