import numpy as np
import pandas as pd
import pytest
import reference
from scipy import integrate, special, stats

import pgnet
from pgnet import GPNetwork, InputError

FIXED = {"rate": 0.8, "decay": [1, 1.2, 1.4, 1], "mean": [5, 0, -2, 1], "scale": 1.1, "noise": 0.3}


@pytest.mark.parametrize("directed", [False, True])
def test_loglik_and_its_gradient(table, chain, directed):
    data = pgnet.read(table[:15])
    coupling = np.triu(chain) if directed else chain
    model = GPNetwork(data, order=3, directed=directed, **FIXED)
    fixed = {name: np.array(value) for name, value in FIXED.items()}

    def slow(coupling):
        return reference.loglik(data.times, data.values, coupling, order=3, **fixed)

    value, gradient = model.loglik_and_grad(coupling)
    assert value == pytest.approx(slow(coupling), abs=1e-9)
    assert model.loglik(coupling.tolist()) == pytest.approx(value, abs=1e-12)
    move = np.triu(np.arange(16.0).reshape(4, 4), 1) / 10
    move = move if directed else move + move.T
    expected = reference.slope(lambda h: slow(coupling + h * move))
    assert (gradient * move).sum() == pytest.approx(expected, rel=1e-7)
    assert not gradient.diagonal().any()


@pytest.mark.parametrize("order", [1, 2, 3])
def test_paper_model_against_its_spectrum(order):
    """Equations 8 to 13: covariances by Fourier transform of the paper's frequency response."""
    weights, rate, magnitude, noise = np.array([[0, 0.7], [0.7, 0]]), 3.0, 1.5, 0.3
    times, values = np.array([0, 0.2, 0.9]), np.array([[0.3, -1], [0.5, -0.4], [-0.2, 0.8]])
    power = 2 * magnitude**2 * np.sqrt(np.pi) * rate ** (2 * order - 1) / 2
    power *= special.gamma(order) / special.gamma(order - 0.5)

    def spectrum(frequency, i, j):
        pole = rate + 1j * frequency
        response = np.linalg.inv(pole**order * np.eye(2) + pole ** (order - 1) * weights)
        return power * (response @ response.conj().T)[i, j].real / np.pi

    def covariance(lag, i, j):
        wave = {"weight": "cos", "wvar": lag} if lag else {}
        return integrate.quad(spectrum, 0, np.inf, (i, j), **wave)[0]

    cells = [(time, node) for time in times for node in range(2)]
    joint = np.array([[covariance(abs(s - t), i, j) for t, j in cells] for s, i in cells])
    expected = stats.multivariate_normal(cov=joint + noise**2 * np.eye(6)).logpdf(values.ravel())
    frame = pd.DataFrame(values).assign(time=times)
    model = GPNetwork.paper(frame, order, rate=rate, scale=magnitude / np.sqrt(2), noise=noise)
    assert model.loglik(-weights) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": 5}, "order must be 1, 2, 3 or 4"),
        ({"decay": [1, 2]}, "`decay` must be a number, 4 numbers"),
        ({"rate": "proportional"}, "`rate` must be a number"),
        ({"scale": 0}, "`scale` must be positive"),
        ({"noise": -1}, "`noise` must not be negative"),
        ({"mean": np.nan}, "`mean` must be finite"),
        ({"edges": [("a", "z")]}, "names 'z', which is not a node"),
        ({"edges": [("a", "a")]}, "joins a node to itself"),
        ({"edges": ["ab"]}, "must be a .source, target. pair"),
        ({"offsets": True}, "need several series"),
    ],
)
def test_bad_settings(table, settings, message):
    with pytest.raises(InputError, match=message):
        GPNetwork(table, **settings)


def test_bad_calls(table, chain):
    with pytest.raises(InputError, match="free: `rate`, `decay`, `scale`, `noise`"):
        GPNetwork(table, mean=0).loglik(chain)
    with pytest.raises(InputError, match=r"shape \(4, 4\)"):
        GPNetwork(table, **FIXED).loglik(chain[:3, :3])
    with pytest.raises(InputError, match="'map' or 'ml'"):
        GPNetwork(table).fit("bayes")
    with pytest.raises(InputError, match="no inputs"):
        GPNetwork(table).fit().inputs()
    with pytest.raises(InputError, match="Too few rows: a fit needs 5"):
        GPNetwork(table[:4]).fit()
    with pytest.raises(InputError, match="two different times"):
        GPNetwork(table.assign(time=1)).fit()
    with pytest.raises(InputError, match="two nodes that vary, but column 'b' is constant"):
        GPNetwork(table[["time", "a"]].assign(b=1)).fit()
    assert GPNetwork(table, **FIXED).loglik(5 * chain) == -np.inf


def test_too_many_edges_are_refused_at_once():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 120))).assign(time=range(20))
    with pytest.raises(InputError, match="at most 5,000 candidate edges, and this has 7,140"):
        GPNetwork(frame).fit()


@pytest.mark.parametrize("copy", [lambda b: b, lambda b: 32 - 1.8 * b, lambda b: b.where(b > -1)])
def test_a_copied_column_is_named(table, copy):
    """Fault 7."""
    data = pgnet.read(table.assign(twin=copy(table["b"])))
    with pytest.raises(InputError, match="'twin' is a copy of column 'b'"):
        GPNetwork(data)


def test_a_total_column_is_named(table):
    with pytest.raises(InputError, match="'total' is a weighted sum of 'a', 'c':"):
        GPNetwork(table.assign(total=table["a"] + 3 * table["c"]))
