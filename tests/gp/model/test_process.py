import numpy as np
import pytest
import reference
from scipy import integrate

import pgnet

COUPLING = np.array([[0, 0.2, 0], [0.9, 0, -0.4], [0, 0.5, 0]])
SHOCKS = np.array([[1, 0.5, 0], [0.5, 1.5, 0], [0, 0, 0.7]])
OWN = {
    "rate": [1.0, 2.0, 1.5],
    "decay": [1.0, 1.3, 0.8],
    "mean": [5.0, 0, -1],
    "scale": [1, 3, 0.5],
}
OWN = {name: np.array(value) for name, value in OWN.items()} | {"shocks": SHOCKS}


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("delay", [0.0, 0.4])
def test_covariance_and_spectrum(order, delay):
    process = pgnet.Process(COUPLING, order, delay=delay, **OWN)
    joint = reference.joint([0.0, 0.8], COUPLING, order=order, noise=0.0, delay=delay, **OWN)[1]
    expected = [joint[:3, 3:], joint[:3, :3], joint[3:, :3]]
    np.testing.assert_allclose(process.covariance([-0.8, 0, 0.8]), expected, atol=1e-10)
    lags = np.linspace(-30, 30, 2401)
    waves = process.covariance(lags).to_numpy() * np.exp(-0.7j * lags)[:, None, None]
    transform = integrate.simpson(waves, x=lags, axis=0)
    np.testing.assert_allclose(process.spectrum(0.7)[0], transform, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("order", "delay"), [(1, 0), (2, 0), (4, 0), (1, 0.4), (2, 0.4)])
def test_draws_follow_the_joint_gaussian(order, delay):
    own = OWN | {"delay": delay}
    times, noise, count = np.array([1.0, 0.0, 1.0, 1.01, 40.0]), np.array([0.5, 1, 0.1]), 20_000
    drawn = pgnet.Process(COUPLING, order, noise=noise, **own).simulate(times, count, seed=0)
    for table, error in zip(drawn, (0.0, noise), strict=True):
        mean, covariance = reference.joint(times, COUPLING, order=order, noise=error, **own)
        values, spread = (
            table[["x1", "x2", "x3"]].to_numpy().reshape(count, -1),
            covariance.diagonal() ** 0.5,
        )
        assert (abs(values.mean(0) - mean) < 4.5 * spread / count**0.5).all()
        assert (
            abs(np.cov(values.T) - covariance) < 6 * np.outer(spread, spread) / count**0.5
        ).all()
    assert len(pgnet.read(drawn.readings, series="series").series_names) == count


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("gap", [1e-2, 1e-4])
def test_a_fine_grid_has_the_right_increments(order, gap):
    process = pgnet.Process(COUPLING, order, **OWN)
    path = (
        process.simulate(gap * np.arange(300), 400, seed=1).paths["x2"].to_numpy().reshape(400, -1)
    )
    at_once, later = process.covariance([0, gap])[:, 1, 1].to_numpy()
    assert (np.diff(path) ** 2).mean() == pytest.approx(2 * (at_once - later), rel=0.25)


def test_from_a_model_and_from_a_fit(table, chain):
    fixed = pgnet.GPNetwork(table, rate=1, decay=1, mean=0, scale=1, noise=0.2).process(chain)
    assert fixed.simulate([0, 1], seed=2).readings.equals(fixed.simulate([0, 1], seed=2).readings)
    long = pgnet.GPNetwork(fixed.simulate(np.arange(4000) * 0.75, seed=0).readings)
    for result in (long.fit(), long.search()):
        found = result.process.covariance(0.5)
        np.testing.assert_allclose(found, fixed.covariance(0.5), atol=0.6)
        assert found.sel(node="a", other="b") > 0.5
    with pytest.raises(pgnet.InputError, match="these are free"):
        pgnet.GPNetwork(table).process(chain)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pgnet.Process([[0, 2], [2, 0]]), "unstable"),
        (lambda: pgnet.Process([[0, 0.5], [0.5, 0]], delay=2), "unstable"),
        (lambda: pgnet.Process([[0, -2], [2, 0]], delay=0.3), "shorten `delay`"),
        (lambda: pgnet.Process(COUPLING, delay=-1), "`delay` must be"),
        (lambda: pgnet.Process(COUPLING, delay=np.nan), "`delay` must be"),
        (lambda: pgnet.Process(COUPLING, delay=[1, 2, 3]), "`delay` must be"),
        (lambda: pgnet.Process(COUPLING, delay="long"), "`delay` must be"),
        (lambda: pgnet.Process(np.eye(2)), "zero diagonal"),
        (lambda: pgnet.Process(COUPLING, noise="each"), "must be a number"),
        (lambda: pgnet.Process(COUPLING, shocks=-SHOCKS), "covariance matrix"),
        (lambda: pgnet.Process(COUPLING, nodes="aab"), "different names"),
        (lambda: pgnet.Process(COUPLING).simulate([0, np.nan]), "finite numbers"),
        (lambda: pgnet.Process(COUPLING, nodes=["time", "a", "b"]).simulate([0]), "named 'time'"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(pgnet.InputError, match=message):
        make()
