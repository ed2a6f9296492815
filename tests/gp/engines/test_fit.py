import numpy as np
import pandas as pd
import pytest
import reference
from scipy import optimize

import pgnet
from pgnet import FitWarning, GPNetwork

TRUE = {("a", "b"), ("b", "c")}
KNOWN = {"rate": 1.0, "decay": 1.0, "mean": [5, 0, -2, 1], "scale": 1.0, "noise": 0.2}


def selected(result):
    edges = result.edges()
    return set(zip(edges["source"][edges["selected"]], edges["target"], strict=False))


def many_series(rng, coupling, times, **settings):
    frames = [pd.DataFrame(reference.simulate(rng, t, coupling, **settings)) for t in times]
    frames = [f.assign(time=t, who=n) for n, (f, t) in enumerate(zip(frames, times, strict=True))]
    return pd.concat(frames, ignore_index=True).rename(columns=dict(enumerate("abcdef")))


@pytest.mark.parametrize("method", ["map", "ml"])
def test_finds_the_network(table, chain, method):
    result = GPNetwork(table).fit(method)
    assert result.converged
    assert selected(result) == TRUE
    edges = result.edges().set_index(["source", "target"])
    for (source, target), edge in edges.iterrows():
        truth = chain["abcd".index(target), "abcd".index(source)]
        assert abs(edge["weight"] - truth) < 3 * edge["weight_se"]
        assert result.coupling.loc[source, target] == edge["weight"]
    assert (abs(result.parameters["mean"] - KNOWN["mean"]) < 3 * result.parameters["mean_se"]).all()


def test_ml_against_a_slow_fit(table):
    """The optimum and the standard errors, against Nelder-Mead and second differences."""
    data = pgnet.read(table[:25], nodes=["a", "b"])

    def slow(x):
        coupling, fixed = x[0] * (1 - np.eye(2)), {"order": 2, "rate": 1, "scale": 1, "noise": 0.2}
        if abs(x[0]) >= x[1]:
            return np.inf
        return -reference.loglik(
            data.times, data.values, coupling, decay=x[1], mean=[5, 0], **fixed
        )

    best = optimize.minimize(slow, [0.3, 1], method="Nelder-Mead", options={"xatol": 1e-6})
    moves = 1e-3 * np.eye(2)
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    curvature = [
        [sum(sign * slow(best.x + p * u + q * v) for p, q, sign in corners) / 4e-6 for u in moves]
        for v in moves
    ]
    result = GPNetwork(data, rate=1, decay="shared", mean=[5, 0], scale=1, noise=0.2).fit("ml")
    edge, node = result.edges().iloc[0], result.parameters.iloc[0]
    assert result.loglik == pytest.approx(-best.fun, abs=1e-8)
    np.testing.assert_allclose([edge["weight"], node["decay"]], best.x, atol=1e-5)
    errors = np.sqrt(np.linalg.inv(curvature).diagonal())
    np.testing.assert_allclose([edge["weight_se"], node["decay_se"]], errors, rtol=1e-3)


def test_given_edges(table):
    result = GPNetwork(table, edges=[("b", "a"), ("a", "b"), ("c", "b")]).fit("ml")
    edges = result.edges()
    assert len(edges) == 6
    assert selected(result) == TRUE
    assert not edges[["weight", "probability"]][2:].to_numpy().any()
    empty, full = (GPNetwork(table, edges=given).fit("ml") for given in ([], None))
    assert empty.loglik < result.loglik - 20 < full.loglik - 20


def test_nothing_left_to_estimate(table):
    model = GPNetwork(table, edges=[], **KNOWN)
    assert model.fit("ml").loglik == pytest.approx(model.loglik(np.zeros((4, 4))))


def test_paper_model(table):
    result = GPNetwork.paper(table - [*KNOWN["mean"], 0]).fit("ml")
    node = result.parameters.iloc[0]
    assert selected(result) == TRUE
    assert (result.parameters == node).all(axis=None)
    assert (node["decay"], node["mean"]) == (node["rate"], 0)
    np.testing.assert_allclose(node[["rate", "scale", "noise"]], [1, 1, 0.2], rtol=0.15)


@pytest.mark.parametrize(
    ("change", "speed"),
    [
        (lambda t: t.assign(a=t["a"] * 1e7, c=t["c"] * 1e-7 + 1), 1),
        (lambda t: t.assign(time=t["time"] * 24), 24),
        (lambda t: t.assign(time=1.7e9 + t["time"] * 86400), 86400),
        (lambda t: t.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(t["time"], "D")), 24),
        (lambda t: t.sample(frac=1, random_state=0), 1),
    ],
    ids=["columns", "hours", "epoch seconds", "dates", "shuffled"],
)
def test_units_and_order_do_not_matter(table, change, speed):
    """Faults 5 and 6."""
    expected, found = GPNetwork(table).fit().edges(), GPNetwork(change(table)).fit().edges()
    same = ["source", "target", "selected", "probability", "strength"]
    pd.testing.assert_frame_equal(found[same], expected[same], atol=1e-5)
    np.testing.assert_allclose(found["weight"] * speed, expected["weight"], atol=1e-5)


@pytest.mark.parametrize(
    ("filling", "why"), [(3.5, "constant"), (0, "constant"), (np.nan, "empty")]
)
def test_a_flat_node_is_named_and_set_aside(table, filling, why):
    """Fault 8."""
    wider = table.copy()
    wider.insert(1, "flat", filling)
    with pytest.warns(FitWarning, match=f"Node 'flat' is {why}"):
        result = GPNetwork(wider).fit()
    edges = result.edges()
    touches = (edges[["source", "target"]] == "flat").any(axis=1)
    assert touches.sum() == 4
    assert not edges.loc[touches, ["weight", "probability", "selected"]].to_numpy().any()
    pd.testing.assert_frame_equal(edges[~touches], GPNetwork(table).fit().edges())
    assert "'flat'" in repr(result)


def test_many_short_series_on_their_own_times(chain):
    """Fault 20."""
    rng = np.random.default_rng(1)
    times = [rng.exponential(0.7, rng.integers(1, 9)).cumsum() for _ in range(150)]
    data = pgnet.read(many_series(rng, chain, times), series="who")
    result = GPNetwork(data).fit()
    assert result.converged
    assert selected(result) == TRUE
    np.testing.assert_allclose(result.edges()["weight"][:2].abs(), 0.475, atol=0.12)
    # The offsets of such short series take some of the slow variance, which lowers the strengths.
    plain = GPNetwork(data, offsets=False).fit()
    np.testing.assert_allclose(plain.edges()["strength"][:2].abs(), 0.475, atol=0.12)


@pytest.mark.parametrize("rows", [4, 40])
def test_people_who_differ_in_their_means_give_no_edges(rows):
    rng = np.random.default_rng(rows)
    frame = many_series(rng, np.zeros((4, 4)), [2.0 * np.arange(rows)] * 40)
    levels = 2 * rng.normal(size=(40, 1)) + 0.3 * rng.normal(size=(40, 4))
    frame[list("abcd")] += levels[frame["who"]]
    data = pgnet.read(frame, series="who")
    assert not selected(GPNetwork(data).fit())
    assert selected(GPNetwork(data, offsets=False, without="all").fit())


@pytest.mark.parametrize("jitter", [0.0, 0.4], ids=["shared times", "own times"])
@pytest.mark.parametrize("count", [3, 20])
def test_a_shared_response_gives_no_edges(count, jitter):
    rng = np.random.default_rng(count)
    times = [np.arange(30) + rng.uniform(-jitter, jitter, 30) for _ in range(count)]
    frame = many_series(rng, np.zeros((4, 4)), times)
    frame[list("abcd")] += np.outer(np.sin(frame["time"] / 2), [3, 3, -3, 2])
    data = pgnet.read(frame, series="who")
    result = GPNetwork(data).fit()
    assert "shared_response" in result.adjustments
    assert not selected(result)
    assert selected(GPNetwork(data, shared_response=False, without="all").fit())


def test_a_smooth_course_is_found_in_few_series_on_their_own_times():
    """An autoregression imitates such a course, so its errors often fail to show it."""
    for rng in np.random.default_rng(0).spawn(12):
        times = [np.arange(30) + rng.uniform(-0.4, 0.4, 30) for _ in range(3)]
        frame = many_series(rng, np.zeros((4, 4)), times)
        frame[list("abcd")] += np.outer(np.sin(frame["time"] / 2), [3, 3, -3, 2])
        assert "shared_response" in GPNetwork(pgnet.read(frame, series="who")).fit().adjustments


@pytest.mark.parametrize("digits", [3, 15])
def test_normalised_rows_give_no_false_edges(chain, digits):
    rng, times = np.random.default_rng(7), np.arange(400.0)
    values = reference.simulate(rng, times, np.pad(chain, (0, 4)), scale=rng.uniform(0.7, 1.4, 8))
    centred = (values - values.mean(axis=1, keepdims=True)).round(digits)
    result = GPNetwork(pd.DataFrame(centred, columns=list("abcdefgh")).assign(time=times)).fit()
    assert (result.converged, result.adjustments) == (True, ("normalised",))
    assert selected(result) == TRUE


def test_replicates_normalised_time_by_time():
    rng = np.random.default_rng(8)
    frame = many_series(rng, np.zeros((6, 6)), [np.arange(10.0)] * 20)
    nodes = frame[list("abcdef")]
    frame[list("abcdef")] = nodes.add(3 * np.sin(frame["time"]) - nodes.mean(axis=1), axis=0)
    result = GPNetwork(pgnet.read(frame, series="who")).fit()
    assert result.converged
    assert {"normalised", "shared_response"} <= set(result.adjustments)
    assert not selected(result)


def test_plain_series_get_the_plain_model(chain):
    frame = many_series(np.random.default_rng(3), chain, [np.arange(100.0)] * 4)
    result = GPNetwork(pgnet.read(frame, series="who")).fit()
    assert result.adjustments == ()
    assert selected(result) == TRUE


def test_removing_a_response_gives_the_likelihood_of_contrasts(chain):
    times = np.array([0, 0.4, 1, 3, 3.2])
    data = pgnet.read(many_series(np.random.default_rng(4), chain, [times] * 2), series="who")
    result = GPNetwork(data, edges=[], shared_response=True, **KNOWN).fit()
    contrast = (data.values[:5] - data.values[5:]) / np.sqrt(2)
    expected = reference.loglik(times, contrast, 0 * chain, order=2, **KNOWN | {"mean": 0})
    assert result.loglik == pytest.approx(expected, abs=1e-9)


def test_directed_edges_point_the_right_way_and_a_common_shock_is_no_arrow():
    rng, times = np.random.default_rng(5), 0.3 * np.arange(1500)
    coupling = np.zeros((4, 4))
    coupling[1, 0] = 0.8
    values = reference.simulate(rng, times, coupling, order=1, noise=0)
    values[:, 3] = 0.8 * values[:, 2] + 0.6 * values[:, 3]
    frame = pd.DataFrame(values + 0.1 * rng.normal(size=values.shape), columns=list("abcd"))
    result = GPNetwork(frame.assign(time=times), order=1, directed=True).fit()
    assert len(result.edges()) == 12
    assert selected(result) == {("a", "b")}
    assert result.coupling.loc["b", "a"] > 0.5
    # A hidden driver could take any part of what c and d share.
    shocks = GPNetwork(frame.assign(time=times), order=1, directed=True, hidden=0).fit().shocks
    assert shocks.loc["c", "d"] / np.sqrt(shocks.loc["c", "c"] * shocks.loc["d", "d"]) > 0.7


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
@pytest.mark.parametrize("method", ["map", "ml"])
@pytest.mark.parametrize("directed", [False, True])
def test_stable_even_for_growing_data(method, directed):
    rng, times = np.random.default_rng(6), np.arange(60.0)
    values = np.exp(times / 12)[:, None] + rng.normal(size=(60, 3)).cumsum(axis=0)
    result = GPNetwork(pd.DataFrame(values).assign(time=times), directed=directed).fit(method)
    stiffness = np.diag(result.parameters["decay"]) - result.coupling.to_numpy()
    assert np.linalg.eigvals(stiffness).real.min() > 0
    assert np.isfinite(result.loglik)


@pytest.mark.filterwarnings("ignore::pgnet.FitWarning")
@pytest.mark.parametrize("seed", range(3))
def test_noise_free_waves_give_a_result_that_says_whether_it_converged(seed):
    rng = np.random.default_rng(seed)
    times = rng.exponential(1, 120).cumsum().round(1)
    frame = pd.DataFrame(np.sin(np.outer(times, rng.uniform(0.1, 0.5, 4)))).assign(time=times)
    result = GPNetwork(frame, order=4, noise="shared").fit()
    assert result.edges()["probability"].between(0, 1).all()
    assert result.converged == ("not converged" not in repr(result))


def test_stopping_early_is_reported(table):
    with pytest.warns(FitWarning, match="has not converged"):
        result = GPNetwork(table).fit(max_iterations=1)
    assert not result.converged
    assert "not converged" in repr(result)


def test_independent_smooth_series_seldom_give_edges():
    times, runs = 0.25 * np.arange(200), []
    for seed in range(20):
        values = reference.simulate(np.random.default_rng(seed), times, np.zeros((5, 5)))
        runs.append(bool(selected(GPNetwork(pd.DataFrame(values).assign(time=times)).fit())))
    assert sum(runs) <= 2
