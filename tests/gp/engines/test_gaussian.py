import numpy as np
import pandas as pd
import reference

from pgnet import GPNetwork
from pgnet.gp.engines.curvature import expected_curvature
from pgnet.gp.model.objective import Objective
from pgnet.progress import Progress


def test_expected_curvature_against_the_exact_fisher_information(table):
    """The reference is tr(S^-1 dS S^-1 dS) / 2 + dm S^-1 dm, on the joint Gaussian."""
    frame = table[["time", "a", "b"]][:40].assign(time=0.5 * np.arange(40))
    objective = Objective(GPNetwork(frame, scale="shared", decay="shared")._model, prior=False)
    z = np.full(objective.space.size, 0.2)

    def joint(z):
        return np.column_stack(reference.joint(frame["time"], order=2, **objective.values(z)))

    inverse = np.linalg.inv(joint(z)[:, 1:])
    slopes = [(joint(z + move) - joint(z - move)) / 2e-5 for move in 1e-5 * np.eye(len(z))]
    exact = np.array(
        [
            [
                np.trace(inverse @ a[:, 1:] @ inverse @ b[:, 1:]) / 2 + a[:, 0] @ inverse @ b[:, 0]
                for a in slopes
            ]
            for b in slopes
        ]
    )
    size = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    found = expected_curvature(objective, z, Progress(False))
    np.testing.assert_allclose(found / size, exact / size, atol=0.1)


def test_short_tables_keep_the_error_rate():
    coupling, times, shares = np.kron(np.eye(4), [[0, 0.45], [0.45, 0]]), 0.7 * np.arange(30), []
    for seed in range(25):
        values = reference.simulate(np.random.default_rng(seed), times, coupling, rate=1.5)
        chosen = GPNetwork(pd.DataFrame(values).assign(time=times)).fit().edges().query("selected")
        false = coupling[chosen["source"].astype(int), chosen["target"].astype(int)] == 0
        shares.append(false.sum() / max(len(false), 1))
    assert np.mean(shares) <= 0.12
