"""The kernels of the path sampler, run as plain Python, against dense algebra."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from experiments import TIMES, experiment
from scipy import linalg, special, stats

import pgnet
from pgnet.gp.engines.paths import grid as grids
from pgnet.gp.engines.paths.chain import Chain
from pgnet.gp.engines.paths.kernel import delay, driver_law, drivers, node, parents, shift, update
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.model.parameters import ParameterSpace
from pgnet.gp.model.states import state_space

TARGETS = {"ko": ("b", "knockout"), "drug": ("a", "inhibitor")}


@pytest.fixture(autouse=True)
def plain_python(monkeypatch):
    """Only other kernels can call a compiled one, so these tests take the functions behind them."""
    for module in (delay, driver_law, drivers, node, parents, shift, update):
        for name, value in list(vars(module).items()):
            if hasattr(value, "py_func"):
                monkeypatch.setattr(module, name, value.py_func)


WARM = [
    (2, "anywhere", True, {}),
    (1, "rest", False, {}),
    (2, "anywhere", True, {"hidden": 2}),
    (1, "rest", False, {"hidden": 1, "normalised": True}),
]


@pytest.fixture(scope="module", params=WARM, ids=str)
def warm(request):
    """A chain with a -> b -> c, a delay, shocks, inputs and interventions, after some sweeps."""
    order, begin, offsets, terms = request.param
    table = experiment(np.random.default_rng(0), [(1, 0, 0), (1, 1, 0.5)], TIMES[:5])
    table.loc[2, "b"] = np.nan
    data = pgnet.read(table, series="run", inputs=["egf", "ko", "drug"])
    options = {"targets": TARGETS, "begin": begin, "offsets": offsets}
    network = pgnet.GPNetwork(data, order, True, [("a", "b"), ("b", "c"), ("d", "b")], **options)
    network._model.belief[:] = 1
    space = ParameterSpace(replace(network._model, **terms))
    found = Chain(
        space, grids.lay_out(space, 2, 2 * (begin == "rest")), np.random.default_rng(1), 20, 0
    )
    found.warm_up()
    return found


def whitening(grid, own, i):
    decay, rate = np.exp(own[k.DECAY]), np.exp(own[k.RATE]) if grid.smooth else np.inf
    out = np.empty((2, len(grid.step)))
    density = 2 * decay * (1 + decay / rate) * np.exp(2 * own[k.DRIVE])
    node.whiten(grid.step, grid.clamp[i], rate, density, out)
    return out


def residuals(grid, state, paths, weights, own):
    """(P, G) from the kernel's stated equations, without its columns for the sources."""
    step, before = np.where(grid.step, grid.step, 1), np.roll(paths, 1, axis=1)
    passed = (paths + before) / 2 - state.delay[0] * (paths - before) / step
    passed = grid.gain * np.where(np.isnan(grid.clamp), passed, paths)
    sources, raw = len(grid.sources), grid.link.shape[1]
    errors = (paths - before) / step + np.exp(own[:, [k.DECAY]]) * (paths + before) / 2
    errors -= weights[:, :sources] @ passed[grid.sources]
    errors -= weights[:, sources:raw] @ state.design[:, sources:raw].T
    now, last = np.array([whitening(grid, own[i], i) for i in range(len(own))]).swapaxes(0, 1)
    factors = slice(raw, raw + len(state.factor_size))
    common = weights[:, factors] @ state.design[:, factors].T
    return (now * errors - last * np.roll(errors, 1, axis=1) - common) * (now != 0), now


def driven(state, weights):
    """(P, G) what the hidden drivers add to the readings."""
    columns = slice(-1 - len(state.driver_own), -1)
    return weights[:, columns] @ state.design[:, columns].T


def log_marginal(grid, state, i, own_i, chosen):
    """The log density with node i's path, weights and offsets out, by a dense integral."""
    own, size, series = state.own.copy(), len(grid.step), np.cumsum(grid.step == 0) - 1
    own[i] = own_i
    decay, noise = np.exp(own_i[[k.DECAY, k.NOISE]])
    slabs = state.choice[[0] * len(grid.sources) + [1] * (grid.link.shape[1] - len(grid.sources))]
    on_readings = [grid.priors.driver_loading] * len(state.driver_own) + [grid.priors.level]
    centres = np.pad(decay * slabs[:, 1], (0, len(state.factor_size) + len(on_readings)))[chosen]
    widths = np.r_[decay * slabs[:, 2], state.loading_variance[i] ** 0.5, on_readings][chosen]
    seen, held, first = grid.counts[i] > 0, ~np.isnan(grid.clamp[i]), grid.step == 0
    start = np.exp(own_i[k.START if grid.priors.start_level else k.DRIVE])

    def standardised(free):
        paths, weights = state.paths.copy(), state.weights.copy()
        weights[i] = 0
        paths[i], weights[i, chosen], offsets = np.split(free, [size, size + len(chosen)])
        level, offset = weights[i, -1], offsets[series] if len(offsets) else 0
        away = level - state.start[i] if grid.priors.start_level else 0
        return np.concatenate([
            residuals(grid, state, paths, weights, own)[0].ravel(),
            (level + offset + paths[i] + driven(state, weights)[i] - grid.sums[i])[seen] / noise,
            100 * (level + paths[i] - grid.clamp[i])[held],
            (paths[i, first] + away) / start,
            (weights[i, chosen] - centres) / widths,
            offsets / grid.priors.offset,
        ])  # fmt: skip

    count = size + len(chosen) + len(grid.spans)
    constant = standardised(np.zeros(count))
    matrix = np.column_stack([standardised(unit) - constant for unit in np.eye(count)])
    left = constant - matrix @ np.linalg.lstsq(matrix, constant)[0]
    now = whitening(grid, own_i, i)[0]
    jacobian = np.log(now[now > 0] * (1 / grid.step[now > 0] + decay / 2)).sum()
    scales = seen.sum() * np.log(noise) + first.sum() * np.log(start) + np.log(widths).sum()
    return jacobian - scales - (left @ left + np.linalg.slogdet(matrix.T @ matrix)[1]) / 2


def test_the_residuals_stay_in_line_with_the_paths(warm):
    grid, state = warm._grid, warm.state
    assert state.delay[0] > 0
    assert state.weights[1, 0] != 0
    wanted = residuals(grid, state, state.paths, state.weights, state.own)[0]
    np.testing.assert_allclose(state.residuals, wanted, atol=1e-8)


@pytest.mark.parametrize("i", [0, 1, 2])
def test_a_node_is_integrated_out_exactly(warm, i):
    """The kernel leaves out constants, so it is compared across parameters and sets of parents."""
    grid, state, rng = warm._grid, warm.state, np.random.default_rng(i)
    one = update.node_of(grid, state, i, np.zeros(3), rng)
    one.signs[:] = 1
    used, gaps = np.flatnonzero(state.active[i]), []
    for chosen in (used, used[1:], np.union1d(used, len(grid.sources))):
        own = state.own[i] + 0.3 * rng.normal(size=5)
        if len(chosen) > len(state.factor_size) + len(state.driver_own):
            band = node.band_of(grid, state, i, own, one.outside)
            room = np.empty((2, len(band.pulled) + 2, len(chosen)))
            columns = update.Columns(chosen, state.design[:, chosen], room)
            regression = update._regress(grid, state, one, own, band, columns)
            found = band.value + parents.project(regression, np.arange(len(chosen)))[1]
            gaps.append(found - log_marginal(grid, state, i, own, chosen))
    assert len(gaps) > 1
    assert np.ptp(gaps) < 1e-6


def test_the_energy_of_a_shift_is_that_of_the_stated_equations(warm):
    grid, state, rng = warm._grid, warm.state, np.random.default_rng(0)
    loadings, levels = rng.normal(size=4), state.weights[:, [-1]]
    falls = shift.falls_of(grid, loadings * rng.random(4))
    anywhere = bool(grid.priors.start_level)

    def dense(curve):
        paths = state.paths - falls * curve
        fitted = levels + state.offset + paths + driven(state, state.weights)
        errors = fitted + np.outer(loadings, curve) - grid.sums
        errors *= grid.counts * np.exp(-state.own[:, [k.NOISE]])
        starts = paths[:, grid.step == 0] + anywhere * (levels - state.start[:, None])
        starts *= np.exp(-state.own[:, [k.START if anywhere else k.DRIVE]])
        held = 100 * np.nan_to_num(levels + paths - grid.clamp)
        equations = residuals(grid, state, paths, state.weights, state.own)[0]
        return sum((part**2).sum() for part in (errors, starts, held, equations)) / 2

    energy = shift.shift_energy(grid, state, loadings, falls)
    for curve in rng.normal(size=(3, len(grid.step))):
        found = curve @ precision_of(energy) @ curve / 2 - energy[:, 3] @ curve
        assert found == pytest.approx(dense(curve) - dense(0 * curve), rel=1e-8)


def precision_of(energy):
    below = np.diag(energy[1:, 1], -1) + np.diag(energy[2:, 2], -2)
    return np.diag(energy[:, 0]) + below + below.T


@pytest.mark.parametrize(
    ("decay", "rate"),
    [(0.05, 0.2), (1.0, 1.0), (3.0, 0.4), (200.0, 900.0), (0.7, driver_law.WHITE)],
)
def test_the_law_of_a_driver_is_exact_at_any_speed(decay, rate):
    """Two series with uneven steps. The fastest rate stands for order 1."""
    rng, step = np.random.default_rng(0), np.array([0, 0.5, 0.5, 0.1, 2, 0, 0.3, 0.3])
    energy, order = np.zeros((8, 4)), 1 if rate == driver_law.WHITE else 2
    for g in range(2, 8):
        node.add_row(energy, g, *rng.normal(size=4))
    lone = {"coupling": np.zeros((1, 1)), "decay": np.array([decay]), "rate": rate}
    (drift, rest), times, series = state_space(lone, order), step.cumsum(), (step == 0).cumsum()
    prior = (linalg.expm(abs(times[:, None] - times)[..., None, None] * drift) @ rest)[..., 0, 0]
    prior *= 1.3**2 / rest[0, 0] * (series[:, None] == series)
    covariance = np.linalg.inv(np.linalg.inv(prior) + precision_of(energy))
    mean = covariance @ energy[:, 3]

    band, value = driver_law.driver_law(step, decay, rate, 1.3, energy)
    wanted = mean @ energy[:, 3] + np.log(np.linalg.det(covariance) / np.linalg.det(prior))
    assert value == pytest.approx(wanted / 2, abs=1e-6)
    centre, *others = (  # a draw is linear in its random numbers
        driver_law.draw_driver(band, SimpleNamespace(standard_normal=iter(numbers).__next__))
        for numbers in np.eye(17, 16, -1)
    )
    np.testing.assert_allclose(centre, mean, atol=1e-6)
    np.testing.assert_allclose((others - centre).T @ (others - centre), covariance, atol=1e-6)


@pytest.mark.parametrize("smooth", [False, True])
def test_the_parameters_of_a_driver_against_weighted_draws_from_the_prior(smooth):
    """Two readings of the driver's part, a step apart. Only the loadings' common size moves."""
    rng, step, seen = np.random.default_rng(0), np.array([0, 1.0]), np.array([1.6, 1.5])
    laws = np.array([[1.5, 0, 1.5], [0, 0, 2]])
    priors = SimpleNamespace(drivers=laws, driver_loading=0.6)
    grid = SimpleNamespace(step=step, smooth=smooth, power=1.0, priors=priors)
    own, loadings, found = np.zeros(2), np.ones(3), []
    for _ in range(6000):
        energy = np.zeros((2, 4))
        energy[:, 0], energy[:, 3] = 25 * loadings @ loadings, 25 * np.linalg.norm(loadings) * seen
        loadings *= drivers._update_own(grid, own, loadings, energy, rng)[1]
        found.append([*own, np.linalg.norm(loadings)])

    logs = rng.normal(laws[:, 0], laws[:, 2], (100_000, 2)).T
    (rate, decay), size = np.exp(logs), 0.6 * np.sqrt(rng.chisquare(3, 100_000))
    alike = np.exp(-decay) + smooth * decay * (np.exp(-decay) - np.exp(-rate)) / (rate - decay)
    signs = np.array([[1], [-1]])  # the readings' sum and difference are independent
    variances = size**2 * (1 + signs * alike) + 1 / 25
    weights = stats.norm.pdf((seen[0] + signs * seen[1]) / 2**0.5, 0, variances**0.5).prod(axis=0)
    wanted = np.average([*logs, size], axis=1, weights=weights)
    assert (abs(np.mean(found, axis=0) - wanted) < [0.25, 0.25, 0.05]).all()


@pytest.mark.parametrize("rate", [0.3, 2.0, 50.0])
def test_whitening_matches_the_spectrum_of_the_steps_means(rate):
    out, h = np.empty((2, 6)), 0.5
    node.whiten(np.r_[0, [h] * 5], np.full(6, np.nan), rate, 1.7, out)
    z, lags = rate * h, np.arange(1, 5000)
    variance = 1.7 * rate * (z - 1 + np.exp(-z)) / z**2
    later = 1.7 * rate * (np.cosh(z) - 1) / z**2 * np.exp(-z * lags)
    for angle in (0.0, 0.1):
        found = abs(out[0, -1] - out[1, -1] * np.exp(1j * angle)) ** -2
        assert found == pytest.approx(variance + 2 * later @ np.cos(angle * lags), rel=1e-3)


@pytest.mark.parametrize("lag", [0.0, 0.45])
@pytest.mark.parametrize("length", [2, 3])
def test_loops_give_the_jacobian_of_the_rule(table, lag, length):
    space = ParameterSpace(pgnet.GPNetwork(table[:30], directed=True)._model)
    layout = grids.lay_out(space, 2, 0)
    grid, state = layout.grid, Chain(space, layout, np.random.default_rng(0), 0, 0).state
    ring = np.arange(length)
    state.weights[ring, ring - 1 + length * (ring == 0)] = 0.4
    state.active[:, :4] = state.weights[:, :4] != 0
    coupling, decay = state.weights[:4, :4], np.exp(state.own[:, k.DECAY])
    steps = grid.step[1:, None, None]
    rule = np.eye(4) - (steps / 2 - lag) * coupling / (1 + steps * decay[:, None] / 2)
    fall = delay.loops(grid, state, 0, delay.loop_factors(grid, state, lag))
    found = -fall @ state.weights[0] * delay.response(grid, state.own[0])
    assert found == pytest.approx(np.linalg.slogdet(rule)[1].sum(), rel=0.02)


@pytest.mark.parametrize("power", [1.0, 0.25])
def test_the_choice_of_parents_against_all_subsets(power):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(12, 4)) + rng.normal(size=(12, 1))
    response, odds = 0.5 * columns[:, 0] + rng.normal(size=12), np.array([-1.0, 0.0, 0.5])
    centre, width = np.array([0.4, 0.4, 0, 0]), np.array([0.3, 0.3, 1, 2])
    logs, patterns = [], np.array([[*s, 1] for s in itertools.product([-1, 0, 1], repeat=3)])
    for signs in patterns:
        covariance = np.eye(12) / power + columns * (signs * width) ** 2 @ columns.T
        density = stats.multivariate_normal.logpdf(response, columns @ (signs * centre), covariance)
        logs.append(density + (odds - np.log(2)) @ abs(signs[:3]))
    wanted = special.softmax(logs) @ abs(patterns[:, :3])

    both, precision = np.array([columns, 0 * columns]), width**-2.0
    fields = (
        np.zeros((0, 0)),
        power,
        power * response @ columns,
        precision,
        precision,
        centre * precision,
        np.ones(4),
    )
    regression = parents.Regression(both, *fields, np.empty((4, 4)), np.zeros(4, bool))
    active, chances, states = np.arange(4) == 3, np.empty((4000, 3)), []
    for row in chances:
        parents.choose(regression, odds, active, rng.random() < 0.5, rng, row)
        states.append(active[:3].copy())
    np.testing.assert_allclose(chances.mean(axis=0), wanted, atol=0.02)
    np.testing.assert_allclose(np.mean(states, axis=0), wanted, atol=0.03)
