import numpy as np
import pytest
import reference_rewiring as reference
from scipy import special, stats

import pgnet
from pgnet.htergm import simulation


@pytest.mark.parametrize("exact_up_to", [63, 0])
def test_samples_follow_the_emission(exact_up_to, monkeypatch):
    monkeypatch.setattr(simulation, "MOST_NODES", exact_up_to)
    bias = np.linspace(-0.4, 0.3, 5)
    truth = pgnet.simulate_rewiring(5, 1, 6000, bias=bias, density=-0.5)
    assert truth.graphs.sum() >= 12
    counts = np.bincount(truth.table.iloc[:, 1:].to_numpy() @ 2 ** np.arange(5)[::-1], minlength=32)
    wanted = np.exp(reference.emission(truth.graphs[0] * truth.strength, bias))
    assert stats.chisquare(counts, 6000 * wanted).pvalue > 0.001


def test_graphs_follow_the_transition():
    graphs = (
        pgnet.simulate_rewiring(8, 3000, 0, density=0.7, stability=1, transitivity=1.5).graphs * 1
    )
    one, other = np.triu_indices(8, 1)
    shared, edges = (graphs @ graphs)[:-1, one, other], graphs[:, one, other]
    closing = 8 * shared / np.maximum(shared.sum(axis=1, keepdims=True), 1)
    chance = special.expit(-0.7 + (2 * edges[:-1] - 1) + 1.5 * closing)
    for feature in (1, edges[:-1], closing):
        score = (feature * (edges[1:] - chance)).sum()
        assert abs(score) < 3.5 * np.sqrt((feature**2 * chance * (1 - chance)).sum())


def test_the_first_graph_is_stationary():
    share = pgnet.simulate_rewiring(200, 1, 0, density=1, stability=0.5).graphs.sum() / (200 * 199)
    assert share == pytest.approx(special.expit(-1.5) / special.expit([-1.5, 0.5]).sum(), abs=0.01)


@pytest.mark.parametrize("bad", [{"samples": [1, 2]}, {"nodes": 1}, {"strength": "each"}])
def test_bad_settings(bad):
    with pytest.raises(pgnet.InputError, match=next(iter(bad))):
        pgnet.simulate_rewiring(**bad)
