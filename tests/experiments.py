"""A small perturbation experiment, simulated without pgnet."""

import numpy as np
import pandas as pd

CASCADE = np.array([[0, 0, 0, 0], [0.9, 0, 0, 0], [0, -0.8, 0, 0], [0, 0, 0, 0.0]])


def arrows(table, source="source"):
    return set(zip(*table.query("selected")[[source, "target"]].to_numpy().T, strict=True))


def experiment(rng, conditions, times, level=0.0):
    """CASCADE by small Euler steps. `egf` drives a, `ko` holds b at -2, and `drug` blocks b."""
    parts = []
    for number, (egf, ko, drug) in enumerate(conditions):
        x, rows, offset = np.zeros(4), [], level * rng.normal() * np.ones(4)
        for time, gap in zip(times, np.diff(times, append=times[-1]), strict=True):
            on = time < times[-1] / 2
            rows.append(
                [number, time, egf * on, ko, drug, *(x + offset + 0.1 * rng.normal(size=4))]
            )
            for _ in range(50):
                x[1] = -2 if ko else x[1]
                x = x + gap / 50 * (
                    CASCADE @ (x * [1, 1 - drug, 1, 1]) - x + [2 * egf * on, 0, 0, 0]
                )
                x += 0.3 * np.sqrt(gap / 50) * rng.normal(size=4)
        parts.append(pd.DataFrame(rows, columns=["run", "time", "egf", "ko", "drug", *"abcd"]))
    return pd.concat(parts, ignore_index=True)


TIMES = np.array([0, 0.5, 1, 2, 3, 4, 4.5, 5, 6, 8])
