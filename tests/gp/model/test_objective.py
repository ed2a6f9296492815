from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

import pgnet
from pgnet.gp.model.objective import Objective

forms = ["shared", "each", None, 1.2, [0.8, 1.0, 1.5]]


@given(
    st.fixed_dictionaries(
        {
            "rate": st.sampled_from(forms),
            "decay": st.sampled_from([*forms, "rate"]),
            "mean": st.sampled_from(forms),
            "scale": st.sampled_from(forms),
            "noise": st.sampled_from([*forms, "proportional"]),
        }
    ),
    st.integers(1, 4),
    st.tuples(*[st.booleans()] * 8),
    st.integers(0, 2),
)
def test_gradient_for_every_form(chosen, order, switches, hidden):
    rng = np.random.default_rng(order)
    frame = pd.DataFrame(rng.normal(size=(18, 3)) * [1, 2, 3]).assign(u=rng.random(18))
    frame = frame.assign(time=np.arange(18) % 6, s=np.arange(18) // 6)
    directed, anywhere, inputs, prior, *options = switches
    data = pgnet.read(frame, series="s", nodes=[0, 1, 2], inputs=["u"] * inputs)
    chosen |= dict(
        zip(("offsets", "shared_response", "shocks", "normalised"), options, strict=True)
    )
    begin = "anywhere" if anywhere else "rest"
    model = pgnet.GPNetwork(data, order, directed, [(0, 1), (1, 2)], begin=begin, **chosen)
    objective = Objective(replace(model._model, hidden=hidden), prior)
    z, move = 0.2 * rng.normal(size=(2, objective.space.size))
    expected = reference.slope(lambda h: objective(z + h * move)[0])
    assert objective(z)[1] @ move == pytest.approx(expected, rel=1e-6, abs=1e-6)
