from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference
from scipy import linalg

import pgnet
from pgnet.gp.engines.information import Information, Sampling
from pgnet.gp.model.objective import Objective

DIRECTED = {"directed": True, "rate": "shared", "delay": False, "begin": "rest"}


def exact_information(space, theta, times):
    """From the joint Gaussian of all readings, which on an even grid is block Toeplitz."""

    def law(theta):
        values = space.values(theta)
        drift, rest = reference.system(
            values["coupling"],
            values["decay"],
            values["rate"],
            space.model.order,
            values.get("shocks"),
        )
        emit = np.kron(np.diag(values["scale"]), np.eye(space.model.order)[:1])
        lagged = emit @ linalg.expm(drift * times[:, None, None]) @ rest @ emit.T
        lags = np.subtract.outer(range(len(times)), range(len(times)))
        blocks = np.where(lags[..., None, None] < 0, lagged[abs(lags)].mT, lagged[abs(lags)])
        covariance = blocks.transpose(0, 2, 1, 3).reshape(3 * len(times), -1)
        covariance += reference.driver_covariance(times, space.model.order, **values)
        return np.tile(values["mean"], len(times)), covariance + np.diag(
            np.tile(values["noise"] ** 2, len(times))
        )

    mean, covariance = law(theta)
    moved = [law(theta + 1e-6 * step) for step in np.eye(len(theta))[:-1]]
    means = np.array([m - mean for m, _ in moved]) / 1e-6
    precision = np.linalg.inv(covariance)
    changes = np.array([precision @ (c - covariance) for _, c in moved]) / 1e-6
    return means @ precision @ means.T + 0.5 * np.einsum(
        "aij,bji->ab", changes, changes, optimize=True
    )


@pytest.mark.parametrize(
    ("options", "hidden"),
    [
        ({}, 0),
        ({"order": 1}, 0),
        ({"order": 3, "scale": "shared"}, 0),
        (DIRECTED, 0),
        ({}, 2),
        ({"order": 1}, 1),
    ],
)
def test_against_the_joint_gaussian(options, hidden):
    rng, times = np.random.default_rng(0), np.arange(100.0)
    frame = pd.DataFrame(rng.normal(size=(100, 3)) * [1, 2, 1.5]).assign(time=times)
    objective = Objective(replace(pgnet.GPNetwork(frame, **options)._model, hidden=hidden), False)
    space = objective.space
    theta = np.append(rng.uniform(-0.3, 0.3, space.size), 0.0)
    theta[1] = 0.0
    theta[space.slices["drivers"]] *= 4
    theta[space.slices["driver_decay"]] -= np.arange(hidden)
    information, edges = Information(Sampling(objective), theta), np.arange(len(space.model.pairs))
    found, exact = information.matrix(edges), exact_information(space, theta, times)
    np.testing.assert_allclose(information.of_each_edge(), found.diagonal()[edges])
    eye = np.eye(len(exact))  # directions that the table leaves open do not matter
    np.testing.assert_allclose(linalg.eigvalsh(found + eye, exact + eye), 1, atol=0.2)
