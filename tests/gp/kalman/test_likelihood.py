"""Both filters against the joint Gaussian, and their gradients against finite differences."""

import numpy as np
import pandas as pd
import pytest
import reference
import reference_inputs
from hypothesis import given, settings
from hypothesis import strategies as st

import pgnet
from pgnet import InputError
from pgnet.gp.kalman import layout
from pgnet.gp.kalman.likelihood import Parameters, evaluate
from pgnet.gp.kalman.problem import COLOUR, GRADIENT, VALUE, WHITEN
from pgnet.gp.model import inputs

orders = pytest.mark.parametrize("order", [1, 2, 3, 4])
# A symmetric coupling that is declared directed takes the dense filter.
both_filters = pytest.mark.parametrize("directed", [False, True], ids=["modal", "dense"])


class Case:
    """Readings and parameters, with the fast and the slow likelihood."""

    drive = None

    def __init__(self, times, coupling, order=2, directed=False, series=None, seed=0, **given):
        nodes = len(coupling)
        self.times, self.order, self.directed = np.asarray(times, float), order, directed
        self.series = np.zeros(len(times), int) if series is None else np.asarray(series)
        self.rng = np.random.default_rng(seed)
        self.values = self.rng.normal(size=(len(times), nodes))
        scale = self.rng.uniform(0.5, 2, nodes)
        self.given = {
            "coupling": np.asarray(coupling, float),
            "decay": np.full(nodes, 1.3),
            "rate": np.array([0.9]),
            "mean": self.rng.normal(size=nodes),
            "scale": scale,
            "noise": 0.3 * scale,
        } | {name: np.asarray(value, float) for name, value in given.items()}

    def run(self, task=VALUE, cells=None, values=None, **changed):
        seen = ~np.isnan(self.values)
        plan = layout.plan(self.times, self.series, seen, self.order, drive=self.drive)
        named = (self.given | changed).items()
        parameters = Parameters(**{n: v if n == "start_mean" else v[None] for n, v in named})
        values = self.values if values is None else values
        cells = np.zeros((0, 0)) if cells is None else cells
        return evaluate(plan, values, parameters, self.order, self.directed, task, cells)

    def slow(self, values=None, **changed):
        values = self.values if values is None else values
        named = self.given | changed
        return reference.loglik(self.times, values, series=self.series, order=self.order, **named)

    def check(self, steep=(), step=1e-4, tolerance=1e-6, oracle=None):
        """The value, and the gradient in each parameter along a random direction.

        The differences in the `steep` parameters take `step`.
        """
        oracle = oracle or self.slow
        cells = np.zeros(self.values.shape)
        value, gradient = self.run(GRADIENT, cells)
        assert value == pytest.approx(oracle(), abs=1e-8, rel=1e-11)
        assert self.run()[0] == pytest.approx(value, rel=1e-14)
        for name, point in (self.given | {"values": self.values}).items():
            move = self.rng.normal(size=point.shape)
            if name in ("shocks", "start_cov") or (name == "coupling" and not self.directed):
                move += move.T
            if name == "coupling":
                np.fill_diagonal(move, 0)
            found = cells if name == "values" else getattr(gradient, name)
            along = lambda h: oracle(**{name: point + h * move})  # noqa: B023, E731
            slack = tolerance * max(1, np.abs(found * move).sum())
            expected = reference.slope(along, step if name in steep else 1e-4)
            assert (found * move).sum() == pytest.approx(expected, abs=slack), name


def random_coupling(rng, nodes, symmetric=True):
    coupling = rng.uniform(-1, 1, (nodes, nodes))
    coupling = coupling + coupling.T if symmetric else coupling
    np.fill_diagonal(coupling, 0)
    return 0.8 * coupling / max(np.abs(coupling).sum(axis=1).max(), 1)


def covariance(rng, nodes):
    root = rng.normal(size=(nodes, nodes))
    return root @ root.T / nodes + 0.3 * np.eye(nodes)


def drivers(rng, nodes, count=2):
    speeds = {name: rng.uniform(0.3, 3, count) for name in ("driver_decay", "driver_rate")}
    return speeds | {"drivers": rng.normal(size=(nodes, count))}


UNEVEN = np.random.default_rng(1).exponential(0.6, 12).cumsum()
TRIANGLE = random_coupling(np.random.default_rng(2), 3)


@orders
@both_filters
def test_uneven_times(order, directed):
    Case(UNEVEN, TRIANGLE, order, directed, decay=[1.0, 1.5, 2.0]).check()


@orders
@both_filters
@pytest.mark.parametrize("weight", [0.0, 0.3], ids=["empty graph", "complete graph"])
def test_repeated_eigenvalues(order, directed, weight):
    """Fault 2. On the empty graph the decay also equals the rate."""
    Case(UNEVEN, weight * (1 - np.eye(4)), order, directed, rate=[1.3]).check()


@pytest.mark.parametrize("distance", 10.0 ** np.arange(-12, -2))
def test_nearly_repeated_eigenvalues(distance):
    modal, dense = (Case(UNEVEN, distance * TRIANGLE, directed=d) for d in (False, True))
    expected = dense.run(GRADIENT)[1].coupling[0]
    found = modal.run(GRADIENT)[1].coupling[0]
    np.testing.assert_allclose(found, (expected + expected.T) / 2, atol=1e-6 * abs(expected).max())


@pytest.mark.parametrize("order", [1, 2])
def test_long_gaps(order):
    """Fault 1: after a gap of 200 the state is stationary again."""
    coupling, decay = [[0, 1.2242], [0.533302, 0]], [3.3228, 4.04844]
    joined = Case([0, 5, 205, 210], coupling, order, True, decay=decay)
    joined.check()
    apart = Case([0, 5, 205, 210], coupling, order, True, series=[0, 0, 1, 1], decay=decay)
    assert joined.run()[0] == pytest.approx(apart.run()[0], abs=1e-12)


@orders
@both_filters
def test_gaps_from_tiny_to_huge(order, directed):
    Case(np.cumsum([0, 1e-9, 1e-4, 0.3, 40, 1e4, 1e-6, 1e9, 2]), TRIANGLE, order, directed).check()


def test_missing_cell_with_a_mean():
    """Fault 3."""
    case = Case(UNEVEN, TRIANGLE, mean=[50.0, -3.0, 8.0])
    case.values += case.given["mean"]
    case.values[4, 0] = case.values[0] = case.values[7] = np.nan
    case.check()


@both_filters
def test_two_rows_at_one_time(directed):
    """Fault 4: the limit of a gap that goes to 0."""
    together = Case([0, 1, 1, 1, 2.5], TRIANGLE, directed=directed)
    together.check()
    near = Case([0, 1, 1 + 1e-11, 1 + 2e-11, 2.5], TRIANGLE, directed=directed)
    assert together.run()[0] == pytest.approx(near.run()[0], abs=1e-8)


@orders
def test_defective_drift(order):
    Case(UNEVEN, 0.9 * np.eye(4, k=-1), order, True, rate=[1.3]).check()


@both_filters
def test_close_to_unstable(directed):
    Case(UNEVEN, 0.4332 * (1 - np.eye(4)), directed=directed).check(
        ["coupling", "decay"], 2e-7, 1e-5
    )


@both_filters
@pytest.mark.parametrize("rate", [1e-2, 1e3])
def test_rate_far_from_decay(directed, rate):
    Case(UNEVEN, TRIANGLE, directed=directed, rate=[rate]).check(["rate"], rate * 1e-3, 1e-5)


@orders
@both_filters
def test_settled_covariances(order, directed):
    """An even grid in tenths, long enough to settle both ways, with one break."""
    times = np.delete(np.arange(130) * 0.7, [60, 61])
    case = Case(times, TRIANGLE[:2, :2].copy(), order, directed)
    assert case.run()[0] == pytest.approx(case.slow(), abs=1e-8)
    case.check(oracle=lambda **changed: case.run(**changed)[0])


def test_rounded_gaps_count_as_one():
    plan = layout.plan(np.arange(1000) * 0.1, np.zeros(1000, int), np.ones((1000, 2), bool), 2)
    np.testing.assert_allclose(plan.gaps, [0, 0.1])


@pytest.mark.parametrize("missing", [0.0, 0.2])
@both_filters
def test_checkpoints_change_nothing(monkeypatch, directed, missing):
    times = np.concatenate([np.arange(150) * 0.5] * 2 + [UNEVEN])
    case = Case(times, TRIANGLE, directed=directed, series=np.repeat([0, 1, 2], [150, 150, 12]))
    case.values[case.rng.random(case.values.shape) < missing] = np.nan
    whole = case.run(GRADIENT)
    monkeypatch.setattr(layout, "_TAPE_BYTES", 1)
    planned = layout.plan(times, case.series, ~np.isnan(case.values), 2)
    assert len(planned.steps) > 10 * planned.segments[0, 4]  # the covariances to a tape
    pieces = case.run(GRADIENT)
    assert pieces[0] == pytest.approx(whole[0], rel=1e-13)
    for found, expected in zip(pieces[1], whole[1], strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("nodes", [7, 8, 9, 17, 26])
@pytest.mark.parametrize("order", [1, 3])
@both_filters
def test_sizes_around_a_vector(nodes, order, directed):
    Case(UNEVEN[:4], random_coupling(np.random.default_rng(nodes), nodes), order, directed).check()


FEATURES = ["missing", "own noise", "own rate", "offset", "shocks", "start_mean", "start_cov"]
FEATURES += ["row_noise", "delay"]


@settings(max_examples=80)
@given(
    seed=st.integers(0, 10**6),
    nodes=st.integers(1, 5),
    order=st.integers(1, 4),
    directed=st.booleans(),
    lengths=st.lists(st.integers(1, 4), min_size=1, max_size=4),
    shared_times=st.booleans(),
    features=st.sets(st.sampled_from(FEATURES), max_size=4),
)
def test_any_model(seed, nodes, order, directed, lengths, shared_times, features):
    rng = np.random.default_rng(seed)
    times = [UNEVEN[:n] if shared_times else rng.exponential(1, n).cumsum() for n in lengths]
    options = {
        "own noise": ("noise", rng.uniform(0.2, 1, nodes)),
        "own rate": ("rate", rng.uniform(0.5, 2, nodes)),
        "row_noise": ("row_noise", rng.normal(size=nodes)),
        "offset": ("offset", rng.uniform(0.2, 2, nodes)),
        "shocks": ("shocks", covariance(rng, nodes)),
        "start_mean": ("start_mean", rng.normal(size=(len(lengths), nodes))),
        "start_cov": ("start_cov", covariance(rng, nodes)),
        "delay": ("delay", [0.4]),
    }
    chosen = dict(options[feature] for feature in sorted(features - {"missing"}))
    coupling = random_coupling(rng, nodes, not directed)
    series = np.repeat(np.arange(len(lengths)), lengths)
    decay = rng.uniform(1, 3, nodes)
    case = Case(
        np.concatenate(times), coupling, order, directed, series, seed, decay=decay, **chosen
    )
    if "missing" in features:
        case.values[rng.random(case.values.shape) < 0.35] = np.nan
    case.check()


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    nodes=st.integers(2, 4),
    order=st.integers(1, 3),
    directed=st.booleans(),
    copies=st.integers(1, 2),
    features=st.sets(st.sampled_from(["offset", "shocks", "start_mean", "start_cov"])),
)
def test_any_experiment(seed, nodes, order, directed, copies, features):
    check_experiment(seed, nodes, order, directed, copies, features)


@orders
@pytest.mark.parametrize("seed", range(4))
def test_experiments_with_a_delay(order, seed):
    features = ["delay", "offset", "shocks", "start_mean", "start_cov"][: 5 if seed else 1]
    check_experiment(seed, 4, order, seed != 1, 1 + seed % 2, features)


@orders
@pytest.mark.parametrize("seed", range(3))
def test_experiments_with_hidden_drivers(order, seed):
    features = ["drivers", "start_cov", "start_mean", "offset", "shocks", "delay"]
    check_experiment(seed, 4, order, seed != 1, 1 + seed % 2, features[: (1, 3, 6)[seed]])


def check_experiment(seed, nodes, order, directed, copies, features):
    """A dose, two knock-outs and an inhibitor come and go, also at rows without readings."""
    rng = np.random.default_rng(seed)
    picked = np.sort(rng.integers(0, 6, (2, 5))).repeat(copies, axis=0).ravel()  # with repeats
    series = np.arange(2 * copies).repeat(5)
    options = {
        "offset": rng.uniform(0.2, 2, nodes),
        "shocks": covariance(rng, nodes),
        "start_mean": rng.normal(size=(2 * copies, nodes)),
        "start_cov": covariance(rng, nodes),
        "delay": [0.45],
    }
    given = {name: options[name] for name in features if name != "drivers"}
    given |= {"effects": rng.normal(size=(nodes, 4))}
    given |= drivers(rng, nodes) if "drivers" in features else {}
    coupling = random_coupling(rng, nodes, not directed)
    case = Case(UNEVEN[picked] / 2, coupling, order, directed, series, seed, **given)
    missing = rng.random((2, 5, nodes)) < rng.choice([0, 0.3, 1], (2, 5, 1))
    case.values[missing.repeat(copies, axis=0).reshape(-1, nodes)] = np.nan

    blocks = rng.choice([0, 1, 1], (2, 6, 3)) * rng.choice([0, 1], (2, 6, 3)) * [1, 1, 0.6]
    doses = rng.normal(size=(2 * copies, 6))[series, picked]
    done = np.column_stack([doses, blocks[series // copies, picked]])
    ends, levels = rng.integers(nodes, size=3), rng.normal(size=nodes)
    gain, held = np.ones(case.values.shape), np.full(case.values.shape, np.nan)
    gain[:, ends[2]] -= done[:, 3]
    for column in (1, 2):
        held[done[:, column] == 1, ends[column - 1]] = levels[ends[column - 1]]

    names, kinds = tuple(map(str, range(nodes))), ("knockout", "knockout", "inhibitor")
    table = case.times, case.values.copy(), names, series, (), done, tuple("uvwx")
    data = pgnet.Data(*table, pd.RangeIndex(len(done)), "")
    targets = tuple(map(inputs.Target, "vwx", map(str, ends), kinds))
    case.drive = inputs.drive(data, targets, levels)

    def slow(values=case.values, **changed):
        named = case.given | changed
        return reference_inputs.loglik(
            case.times, values, series, done, gain, held, order=order, **named
        )

    case.check(oracle=slow)


@orders
@pytest.mark.parametrize(("nodes", "hidden"), [(1, 0), (3, 0), (9, 0), (1, 2), (8, 1)])
def test_delay_with_every_option_and_one_start_for_all_series(order, nodes, hidden):
    rng = np.random.default_rng(nodes)
    given = {name: rng.uniform(0.9, 2, nodes) for name in ("decay", "rate", "offset", "row_noise")}
    given |= {name: covariance(rng, nodes) for name in ("shocks", "start_cov")}
    given |= {"start_mean": rng.normal(size=(1, nodes)), "delay": [0.6]}
    given |= drivers(rng, nodes, hidden) if hidden else {}
    coupling, series = random_coupling(rng, nodes, False), np.repeat([0, 1, 2], 4)
    case = Case(UNEVEN, coupling, order, True, series, **given)
    case.values[rng.random(case.values.shape) < 0.2] = np.nan
    case.check()


@orders
def test_delay_rules_out_the_modal_filter(order):
    Case(UNEVEN, TRIANGLE, order, delay=[0.5]).check()


@orders
def test_hidden_drivers_rule_out_the_modal_filter(order):
    Case(UNEVEN, TRIANGLE, order, **drivers(np.random.default_rng(0), 3)).check()


@orders
def test_a_fast_driver_is_an_error_that_a_row_shares(order):
    sizes, case = np.array([1.0, -2.0, 0.5]), Case(UNEVEN, TRIANGLE, order)
    fast = {"driver_decay": np.array([1e4]), "driver_rate": np.array([3e4])}
    found = case.run(drivers=sizes[:, None].copy(), **fast)[0]
    assert found == pytest.approx(case.run(row_noise=sizes)[0], abs=1e-7)


def test_hidden_drivers_with_settled_covariances():
    case = Case(np.arange(120) * 0.7, TRIANGLE, **drivers(np.random.default_rng(0), 3))
    case.check(oracle=lambda **changed: case.run(**changed)[0])


@pytest.mark.parametrize("name", ["drivers", "driver_decay", "driver_rate"])
def test_impossible_drivers_have_no_density(name):
    case = Case(UNEVEN, TRIANGLE, **drivers(np.random.default_rng(0), 3))
    for factor in (np.nan, np.inf) if name == "drivers" else (np.nan, np.inf, 0.0, -1.0):
        assert case.run(**{name: factor * case.given[name]})[0] == -np.inf


def test_delay_whose_mass_matrix_needs_pivoting():
    """The leading 2 x 2 block of M is singular, and the system is stable."""
    coupling = np.array([[0, 1, 0], [1, 0, 1], [-1, -2, 0.0]])
    Case(UNEVEN, coupling, 1, True, decay=[3.0, 3.0, 3.0], delay=[1.0]).check()


def test_delay_of_zero_changes_nothing_and_has_a_slope():
    case = Case(UNEVEN, TRIANGLE, directed=True)
    value, gradient = case.run(GRADIENT, delay=np.zeros(1))
    assert value == pytest.approx(case.run()[0], rel=1e-14)
    assert gradient.delay[0, 0] == pytest.approx(reference.slope(lambda h: case.slow(delay=h)))


@orders
@pytest.mark.parametrize("delay", [-0.1, np.nan, np.inf, 1e308, 2.0, 2.5])
def test_impossible_delays_have_no_density(order, delay):
    """M is singular at 2, and the system unstable beyond."""
    case = Case(UNEVEN, 0.5 * (1 - np.eye(2)), order, True)
    value, gradient = case.run(GRADIENT, delay=np.array([delay]))
    assert value == -np.inf
    assert not any(part.any() for part in gradient)


def test_series_with_the_same_times_share_their_steps():
    seen, series = np.ones((120, 2), bool), np.repeat(np.arange(10), 12)
    assert len(layout.plan(np.tile(UNEVEN, 10), series, seen, 2).steps) == 12


def test_each_group_has_its_own_parameters():
    series, group = np.repeat([0, 1, 2], 12), np.array([1, 0, 1])
    case = Case(np.tile(UNEVEN, 3), TRIANGLE, series=series)
    couplings = np.stack([TRIANGLE, -0.5 * TRIANGLE])
    plan = layout.plan(case.times, series, ~np.isnan(case.values), 2, group)
    shared = Parameters(**{name: value[None] for name, value in case.given.items()})
    value, gradient = evaluate(plan, case.values, shared._replace(coupling=couplings), 2, False)

    parts = []
    for number, coupling in enumerate(couplings):
        alone = Case(case.times, coupling, series=series)
        alone.values[group[series] != number] = np.nan
        parts.append((alone.slow(), alone.run(GRADIENT)[1]))
    assert value == pytest.approx(parts[0][0] + parts[1][0], abs=1e-9)
    np.testing.assert_allclose(gradient.coupling, [part.coupling[0] for _, part in parts])
    np.testing.assert_allclose(gradient.noise, parts[0][1].noise + parts[1][1].noise)


@pytest.mark.parametrize("hidden", [{}, drivers(np.random.default_rng(0), 3)], ids=len)
def test_terms_innovations_and_draws(hidden):
    """All three follow from the Cholesky factor of the joint covariance."""
    case = Case(UNEVEN, TRIANGLE, 3, offset=[0.5, 1.0, 0.2], row_noise=[1.0, 2.0, 0.5], **hidden)
    case.values[[2, 5, 5], [0, 1, 2]] = case.values[8] = np.nan
    seen = ~np.isnan(case.values)
    mean, joint = reference.joint(case.times, order=3, **case.given)
    factor = np.linalg.cholesky(joint[np.ix_(seen.ravel(), seen.ravel())])

    cells = np.zeros((12, 4))
    case.run(WHITEN, cells)
    white = np.linalg.solve(factor, case.values[seen] - mean[seen.ravel()])
    np.testing.assert_allclose(cells[:, :3][seen], white, atol=1e-10)
    growing = [
        case.slow(np.where(np.arange(12)[:, None] < n, case.values, np.nan)) for n in range(13)
    ]
    np.testing.assert_allclose(cells[:, 3], np.diff(growing), atol=1e-10)

    drawn = np.zeros((12, 3))
    case.run(COLOUR, drawn)
    np.testing.assert_allclose(drawn[seen], mean[seen.ravel()] + factor @ case.values[seen])


@both_filters
@pytest.mark.parametrize(
    "changed",
    [
        {"coupling": 0.66 * (1 - np.eye(3))},
        {"coupling": 0.65 * (1 - np.eye(3))},
        {"coupling": 1e200 * (1 - np.eye(3))},
        {"coupling": np.where(np.eye(3), 0, np.nan)},
        {"decay": np.zeros(3), "coupling": np.zeros((3, 3))},
        {"rate": np.array([-1.0])},
        {"scale": np.array([1.0, 0.0, 1.0])},
        {"noise": np.full(3, -0.1)},
        {"mean": np.full(3, np.nan)},
        {"values": np.full((12, 3), np.nan)},
    ],
)
def test_impossible_parameters_have_no_density(directed, changed):
    value, gradient = Case(UNEVEN, TRIANGLE, directed=directed).run(GRADIENT, **changed)
    assert value == -np.inf
    assert not any(part.any() for part in gradient)


def test_coupling_of_the_wrong_form_is_refused():
    with pytest.raises(InputError, match="symmetric"):
        Case(UNEVEN, np.triu(TRIANGLE)).run()
    with pytest.raises(InputError, match="diagonal"):
        Case(UNEVEN, TRIANGLE + 0.1 * np.eye(3), directed=True).run()
