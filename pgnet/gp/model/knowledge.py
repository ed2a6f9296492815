"""What is known of the edges beforehand."""

from dataclasses import replace

import numpy as np

from pgnet.arrays import Floats
from pgnet.data.pairs import PairSource, read_pairs
from pgnet.errors import InputError
from pgnet.gp.model.statement import Model

LISTED = 0.5  # the probability of a listed pair that is given none


class Knowledge:
    """Beliefs about each pair of `nodes`.

    `required` and `forbidden` overrule `prior`. Where a table has a pair twice, as a database has
    the two directions of an undirected pair, the higher probability counts.

    Attributes:
        belief: (P, P) by source and target: 1 if required, 0 if forbidden, NaN if unlisted.
        unmatched: The names that are no node's, in the order in which they came.
    """

    def __init__(
        self,
        nodes: tuple[str, ...],
        directed: bool,
        prior: PairSource | None,
        required: PairSource | None,
        forbidden: PairSource | None,
    ) -> None:
        self.nodes, self._directed = nodes, directed
        self.unmatched: dict[str, None] = {}
        self.belief = self._matrix(prior, None)
        needed, banned = self._matrix(required, 1.0), self._matrix(forbidden, 0.0)
        self._refuse_both((needed == 1) & (banned == 0))
        self.belief[needed == 1], self.belief[banned == 0] = 1.0, 0.0

    def graph(self, source: PairSource) -> np.ndarray:
        """(P, P) which pairs a table lists."""
        return self._matrix(source, 1.0) == 1

    def on_pairs(self, matrix: np.ndarray, model: Model) -> np.ndarray:
        """(pairs,) a matrix's entries for the pairs of a model, which may lack some nodes."""
        usable = np.flatnonzero(np.isin(self.nodes, model.data.nodes))
        return matrix[tuple(usable[model.pairs].T)]

    def apply(self, model: Model) -> Model:
        """The model without its forbidden pairs, and with the belief in each that is left."""
        names, pairs = model.data.nodes, model.pairs.tolist()
        for one, other in np.argwhere(self.belief == 1):
            pair = self.nodes[one], self.nodes[other]
            usable = set(pair) <= set(names) and (self._directed or one < other)
            if usable and [names.index(name) for name in pair] not in pairs:
                raise InputError(
                    f"Edge {pair!r} is required, but is not among the model's `edges`."
                )
        belief = self.on_pairs(self.belief, model)
        return replace(model, pairs=model.pairs[belief != 0], belief=belief[belief != 0])

    def _matrix(self, source: PairSource | None, value: float | None) -> Floats:
        """The table's probabilities, or `value` for each pair that it lists."""
        matrix = np.full((len(self.nodes),) * 2, np.nan)
        if source is None:
            return matrix
        ends, probability, selected, unmatched = read_pairs(source, self.nodes)
        self.unmatched |= dict.fromkeys(unmatched)
        if value is None:
            probability = np.nan_to_num(probability, nan=LISTED)
        else:
            ends = ends[selected & ((probability != 0) | (value == 0))]
            probability = np.full(len(ends), value)
        if not self._directed:
            ends, probability = np.vstack([ends, ends[:, ::-1]]), np.tile(probability, 2)
        lowest = matrix.copy()
        np.fmax.at(matrix, tuple(ends.T), probability)
        np.fmin.at(lowest, tuple(ends.T), probability)
        self._refuse_both((matrix == 1) & (lowest == 0))
        return matrix

    def _refuse_both(self, clash: np.ndarray) -> None:
        for source, target in np.argwhere(clash):
            pair = self.nodes[source], self.nodes[target]
            raise InputError(f"Edge {pair!r} is both required and forbidden.")
