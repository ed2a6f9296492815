"""The result of a search over graphs."""

from dataclasses import dataclass

import pandas as pd

from pgnet.gp.results.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Search(Estimate):
    """What `GPNetwork.search` returns: a ranking, and the estimate on its best graph.

    Attributes:
        ranking: One row for each graph that was fitted, best first: `edges`, a list of
            (source, target) names, then `score`, `loglik` and `converged`. With inputs,
            `inputs` lists (input, target) names.
        strategy: "greedy" or "exhaustive".
        score: "ebic", "bic" or "loglik".
    """

    ranking: pd.DataFrame
    strategy: str
    score: str

    @property
    def best(self) -> list[tuple[str, str]]:
        """The edges of the best graph."""
        return list(self.ranking["edges"].iloc[0])

    def edges(self, fdr: float = 0.1) -> pd.DataFrame:
        """Every pair of nodes, strongest evidence first. `in_best` marks the best graph."""
        table, best = super().edges(fdr), set(self.best)
        pairs = zip(table["source"], table["target"], strict=True)
        table.insert(5, "in_best", [pair in best for pair in pairs])
        return table

    def tables(self, fdr: float = 0.1) -> dict[str, pd.DataFrame]:
        """What the command line writes, by the name of each file."""
        joint = " -> " if self.directed else " -- "
        ranking, names = self.ranking.copy(), pd.Series(self.unmatched, dtype=str)
        for column in ranking.filter(["edges", "inputs"]):
            join = (joint if column == "edges" else " -> ").join
            ranking[column] = ["; ".join(map(join, pairs)) for pairs in ranking[column]]
        own = {"ranking.csv": ranking, "unmatched.csv": names.to_frame("name")}
        return super().tables(fdr) | own

    def summary(self) -> str:
        """The search and its best graph, in one sentence."""
        return (
            f"{self.strategy.capitalize()} search, graphs fitted: {len(self.ranking):,}. Edges in "
            f"the best: {len(self.best)}, with {self.score} {self.ranking['score'].iloc[0]:.2f}."
        )
