"""The kernels of the path sampler, run as plain Python, against dense algebra."""

import itertools

import numpy as np
import pytest
from experiments import TIMES, experiment
from scipy import special, stats

import pgnet
from pgnet.gp.engines.paths import grid as grids
from pgnet.gp.engines.paths.chain import Chain
from pgnet.gp.engines.paths.kernel import delay, node, parents, update
from pgnet.gp.engines.paths.kernel import state as k
from pgnet.gp.model.parameters import ParameterSpace

TARGETS = {"ko": ("b", "knockout"), "drug": ("a", "inhibitor")}


@pytest.fixture(autouse=True)
def plain_python(monkeypatch):
    """Only other kernels can call a compiled one, so these tests take the functions behind them."""
    for module in (delay, node, parents, update):
        for name, value in list(vars(module).items()):
            if hasattr(value, "py_func"):
                monkeypatch.setattr(module, name, value.py_func)


@pytest.fixture(scope="module", params=[(2, "anywhere", True), (1, "rest", False)], ids=str)
def warm(request):
    """A chain with a -> b -> c, a delay, shocks, inputs and interventions, after some sweeps."""
    order, begin, offsets = request.param
    table = experiment(np.random.default_rng(0), [(1, 0, 0), (1, 1, 0.5)], TIMES[:5])
    table.loc[2, "b"] = np.nan
    data = pgnet.read(table, series="run", inputs=["egf", "ko", "drug"])
    options = {"targets": TARGETS, "begin": begin, "offsets": offsets}
    network = pgnet.GPNetwork(data, order, True, [("a", "b"), ("b", "c"), ("d", "b")], **options)
    network._model.belief[:] = 1
    space = ParameterSpace(network._model)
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
    common = weights[:, raw:-1] @ state.design[:, raw:-1].T
    return (now * errors - last * np.roll(errors, 1, axis=1) - common) * (now != 0), now


def log_marginal(grid, state, i, own_i, chosen):
    """The log density with node i's path, weights and offsets out, by a dense integral."""
    own, size, series = state.own.copy(), len(grid.step), np.cumsum(grid.step == 0) - 1
    own[i] = own_i
    decay, noise = np.exp(own_i[[k.DECAY, k.NOISE]])
    slabs = state.choice[[0] * len(grid.sources) + [1] * (grid.link.shape[1] - len(grid.sources))]
    centres = np.pad(decay * slabs[:, 1], (0, len(state.factor_size) + 1))[chosen]
    widths = np.r_[decay * slabs[:, 2], state.loading_variance[i] ** 0.5, grid.priors.level][chosen]
    seen, held, first = grid.counts[i] > 0, ~np.isnan(grid.clamp[i]), grid.step == 0
    start = np.exp(own_i[k.START if grid.priors.start_level else k.DRIVE])

    def standardised(free):
        paths, weights = state.paths.copy(), state.weights.copy()
        weights[i] = 0
        paths[i], weights[i, chosen], offsets = np.split(free, [size, size + len(chosen)])
        level, shift = weights[i, -1], offsets[series] if len(offsets) else 0
        away = level - state.start[i] if grid.priors.start_level else 0
        return np.concatenate([
            residuals(grid, state, paths, weights, own)[0].ravel(),
            (level + shift + paths[i] - grid.sums[i])[seen] / noise,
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
        if len(chosen) > len(state.factor_size):
            band = node.band_of(grid, state, i, own, one.outside)
            room = np.empty((2, len(band.pulled) + 2, len(chosen)))
            columns = update.Columns(chosen, state.design[:, chosen], room)
            regression = update._regress(grid, state, one, own, band, columns)
            found = band.value + parents.project(regression, np.arange(len(chosen)))[1]
            gaps.append(found - log_marginal(grid, state, i, own, chosen))
    assert len(gaps) > 1
    assert np.ptp(gaps) < 1e-6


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
    fields = power, power * response @ columns, precision, precision, centre * precision, np.ones(4)
    regression = parents.Regression(both, *fields, np.empty((4, 4)), np.zeros(4, bool))
    active, chances, states = np.arange(4) == 3, np.empty((4000, 3)), []
    for row in chances:
        parents.choose(regression, odds, active, rng.random() < 0.5, rng, row)
        states.append(active[:3].copy())
    np.testing.assert_allclose(chances.mean(axis=0), wanted, atol=0.02)
    np.testing.assert_allclose(np.mean(states, axis=0), wanted, atol=0.03)
