"""Whether engines agree on one directed model, and whether its bands hold what they claim."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from simulations import random_coupling

import pgnet

STEPS = 50  # of the simulator, in a gap of 1
DESIGNS = {
    "one series": {"rows": 80},
    "order 1, delay 0.4": {"rows": 80, "rate": 1e9, "delay": 0.4},
    "a shock": {"rows": 80, "shock": 1.0},
    "uneven, 20% missing": {"rows": 100, "missing": 0.2, "uneven": True},
    "levels": {"rows": 15, "series": 6, "level": 2.0},
    "a shared course": {"rows": 25, "series": 4, "course": 2.0},
    "a stimulus": {"rows": 12, "series": 6, "effect": 1.5},
    "a stimulus, levels": {"rows": 12, "series": 6, "effect": 1.5, "level": 2.0},
    "a stimulus, a knock-out": {"rows": 12, "series": 6, "effect": 1.5, "knockout": True},
}


class System(NamedTuple):
    """A linear network whose arrows act after a true delay, simulated in small Euler steps."""

    coupling: np.ndarray
    decay: np.ndarray
    effects: np.ndarray
    delay: float
    rate: float  # of the driving noise
    loadings: np.ndarray

    def paths(self, rng, doses, out):
        """(times, series, P) from rest, for `doses` (times, series). `out` (series,) holds x1."""
        (times, series), lag, lead = doses.shape, round(self.delay * STEPS), 12 * STEPS
        x = np.zeros((lead + times * STEPS, series, len(self.decay)))
        noise, kept = np.zeros(x.shape[1:]), np.exp(-self.rate / STEPS)
        for step in range(len(x) - 1):
            if rng is not None:
                white = rng.normal(size=noise.shape) + rng.normal(size=(series, 1)) * self.loadings
                noise = kept * noise + (1 - kept) * 0.7 * np.sqrt(STEPS) * white
            dose = doses[max(step - lead, 0) // STEPS, :, None] * (step >= lead)
            slope = x[max(step - lag, 0)] @ self.coupling.T - self.decay * x[step]
            x[step + 1] = x[step] + (slope + self.effects * dose + noise) / STEPS
            x[step + 1, out & (step >= lead), 1] = -2.0
        return x[lead::STEPS]


def experiment(seed, nodes, rows, series=1, ahead=0, **given):
    """The model, its system, and the true paths and readings with `ahead` further rows."""
    rng, count = np.random.default_rng([9, seed]), rows + ahead
    decay = rng.uniform(0.5, 0.9, nodes)
    gains = 2 * random_coupling(rng, nodes, 1.0, directed=True)
    gains /= max(1.0, abs(np.linalg.eigvals(gains)).max() / 0.6)
    effects, loadings = given.get("effect", 0) * np.eye(nodes)[0], np.arange(nodes) < 2
    dynamics = given.get("delay", 0), given.get("rate", 3), given.get("shock", 0) * loadings
    system = System(gains * decay[:, None], decay, effects, *dynamics)
    doses = np.outer(np.arange(count) < rows // 2, np.linspace(0, 1, series))
    out = (np.arange(series) % 3 == 0) & given.get("knockout", False)
    paths = system.paths(rng, doses, out) + given.get("level", 0) * rng.normal(size=(series, nodes))
    paths += given.get("course", 0) * np.sin(np.arange(count) / 2)[:, None, None]
    readings = paths + 0.25 * rng.normal(size=paths.shape)

    table = pd.DataFrame(np.concatenate(readings[:rows])).add_prefix("x")
    table = table.mask(rng.random(table.shape) < given.get("missing", 0))
    table = table.assign(time=table.index // series, run=table.index % series)
    inputs = {"dose": doses[:rows].ravel()} if "effect" in given else {}
    inputs |= {"ko": np.tile(out, rows)} if out.any() else {}
    table = table.assign(**inputs).sample(frac=0.7 if given.get("uneven") else 1, random_state=0)
    options = {"targets": {"ko": ("x1", "knockout")}} if out.any() else {}
    return table, list(inputs), options, system, paths, readings


def sample(table, inputs, options, **more):
    warnings.simplefilter("ignore", pgnet.FitWarning)  # the tables count those
    data = pgnet.read(table, series="run", inputs=inputs)
    return pgnet.GPNetwork(data, directed=True, **options).sample(workers=1, **more)


def links(result):
    """The probability of each arrow and of each input's effect, and its Monte Carlo error."""
    tables = [result.edges(), *([result.inputs()] if result.data.input_names else [])]
    table = pd.concat([t.rename(columns={"input": "source"}) for t in tables])
    return table.set_index(["source", "target"])[["probability", "probability_se"]].sort_index()


def both_engines(design, seed):
    table = experiment(seed, 3 + seed % 3, **design)[:3]
    results = [sample(*table, method=method) for method in ("paths", "exact")]
    paths, exact = map(links, results)
    return abs(paths - exact)["probability"].max(), sum(r.converged for r in results)


def agreement(tables=3):
    """Yield the largest difference between "paths" and "exact", on 3, 4 and 5 nodes."""
    for name, design in DESIGNS.items():
        found = Parallel(-1)(delayed(both_engines)(design, seed) for seed in range(tables))
        gaps, converged = zip(*found, strict=True)
        yield {
            "design": name,
            "largest difference on 3, 4 and 5 nodes": ", ".join(f"{gap:.3f}" for gap in gaps),
            "converged": f"{sum(converged)} of {2 * tables}",
        }


def renamed(design, method):
    table, inputs, options = experiment(1, 4, **design)[:3]
    names = {"x0": "z", "x2": "a", "x3": "m"}
    other = table[table.columns[::-1]].rename(columns=names).assign(run=-table["run"])
    first, second = (links(sample(t, inputs, options, method=method)) for t in (table, other))
    second = second.rename({new: old for old, new in names.items()})
    errors = np.hypot(first["probability_se"], second["probability_se"])
    gaps = abs(first - second)["probability"]
    return gaps.max(), (gaps / errors.clip(0.005)).max()


def renaming():
    """Yield what reversing and renaming both series and nodes changes."""
    cases = [(name, "paths") for name in ("a shared course", "a stimulus, a knock-out")]
    found = Parallel(-1)(delayed(renamed)(DESIGNS[name], method) for name, method in cases)
    for (name, method), (gap, z) in zip(cases, found, strict=True):
        row = {"design": name, "engine": method, "largest difference": f"{gap:.3f}"}
        yield row | {"in Monte Carlo errors": f"{z:.1f}"}


def covered(seed, delay, rows=15, series=8, ahead=3):
    """The share of true values inside each kind of 90% band."""
    design = {"effect": 1.5, "delay": delay}
    *table, system, paths, readings = experiment(seed, 4, rows, series, ahead, **design)
    result = sample(*table, draws=250)
    response = system.paths(None, np.ones((7, 1)), np.zeros(1, bool))[1:, 0]

    def inside(bands, truth):
        return ((bands["lower"] <= truth.ravel()) & (truth.ravel() <= bands["upper"])).mean()

    return (
        inside(result.predict(range(7), {"dose": 1})[4:], response),
        inside(result.forecast(ahead), readings[rows:].swapaxes(0, 1)),
        inside(result.trajectories(), paths[:rows].swapaxes(0, 1)),
    )


def coverage(runs=24):
    """Yield the coverage of 90% bands, with and without a delay."""
    for delay in (0.0, 0.4):
        found = pd.DataFrame(Parallel(-1)(delayed(covered)(seed, delay) for seed in range(runs)))
        found.columns = ["`predict`", "`forecast`", "`trajectories`"]
        cells = {name: f"{v.mean():.1%} ± {v.sem():.1%}" for name, v in found.items()}
        yield {"delay in gaps": delay, "runs": runs} | cells
