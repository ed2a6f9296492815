"""The tables for the htERGM's benchmarks, and `pgnet rewire` on the real ones."""

import tempfile

import numpy as np
import pandas as pd
from commands import run

import pgnet

EGG = "E01hunfertilized"


def true_parameters(seed, size, epochs):
    """Edges last about half the series, and a node has about two."""
    density = np.log(max(size - 3, 3) / 2) / 2
    rng = np.random.default_rng([seed, size])
    return {
        "bias": rng.normal(0, 0.3, size),
        "density": density,
        "stability": density + np.log(epochs / 2),
        "transitivity": rng.uniform(0, 0.5),
    }


def simulated(seed, size, epochs, samples):
    given = true_parameters(seed, size, epochs)
    return pgnet.simulate_rewiring(size, epochs, samples, **given, seed=100 + seed)


def edge_set(table):
    table = table[table["selected"]] if "selected" in table else table
    return set(zip(table["source"], table["target"], table["epoch"], strict=True))


def wrong(table, truth):
    """False and missed edge-epochs. With probabilities, an edge is what is likelier than not."""
    if table["probability"].notna().any():
        table = table.assign(selected=table["probability"] > 0.5)
    return len(edge_set(table) ^ edge_set(truth.edges()))


def senate(data):
    return pgnet.read(data / "senate/votes_binary.csv", "date", ignore="rollcall")


def fly(data, genes):
    table = pgnet.read(data / "drosophila/expression.csv", layout="rows", ignore=EGG, in_order=True)
    return table.keep_nodes(np.arange(len(table.nodes)) < genes)


def rewire(*arguments):
    """A row with the command's time and peak memory, and the edges that it selects."""
    with tempfile.TemporaryDirectory() as folder:
        done = run("rewire", *arguments, "--out", folder)
        edges = pd.read_csv(f"{folder}/edges.csv").query("selected")
    row = {"seconds": f"{done.seconds:.0f}", "peak MB": f"{done.peak:.0f}"}
    return row | {
        "converged": "yes" if done.converged else "no",
        "selected": f"{len(edges):,}",
    }, edges


def real_tables(data):
    """Yield one row for each command."""
    if not data:
        return
    votes = (
        data / "senate/votes_binary.csv",
        *["--time", "date", "--ignore", "rollcall", "--epochs", "12"],
    )
    party = pd.read_csv(data / "senate/legislators.csv", index_col="legislator")["party"]
    for method in ("relax", "gibbs"):
        row, edges = rewire(*votes, "--method", method)
        positive, ends = edges[edges["weight"] > 0], edges.melt("epoch", ["source", "target"])
        seats = [
            ends[ends["value"].str.startswith(name)]["epoch"] for name in ("CORZINE", "MENENDEZ")
        ]
        alike = positive["source"].map(party) == positive["target"].map(party)
        yield (
            {"table": f"Senate, {method}"}
            | row
            | {
                "nodes with an edge": ends["value"].nunique(),
                "positive edges within a party": f"{alike.mean():.1%}",
                "epochs of Corzine, Menendez": ", ".join(f"{s.min()} to {s.max()}" for s in seats),
            }
        )
    genes = [data / "drosophila/expression.csv", "--layout", "rows", "--in-order", "--ignore", EGG]
    row, edges = rewire(*genes, "--sparsity", "0.1", "--fusion", "1")
    yield (
        {"table": "4,028 genes, relax"}
        | row
        | {"nodes with an edge": len({*edges["source"], *edges["target"]})}
    )


def muscle(data):
    """Yield what one sample an epoch tells of 11 genes, by default and with constant biases."""
    if not data:
        return
    table = pd.read_csv(data / "drosophila/muscle.csv").query("label != @EGG")
    for name, bias in (("may drift (chosen)", None), ("constant", "each")):
        result = pgnet.HTERGM(pgnet.read(table, "label", in_order=True), bias=bias).sample()
        edges = result.edges()
        chosen = edges[edges["selected"]]
        yield {
            "biases": name,
            "converged": "yes" if result.converged else "no",
            "edges an epoch": f"{result.changes()['edges'].mean():.1f}",
            "selected pairs": len(chosen.groupby(["source", "target"])),
            "selected of 3,630": len(chosen),
            "probability 0.1 to 0.9": edges["probability"].between(0.1, 0.9).sum(),
            "likeliest change": f"{edges[['appears', 'vanishes']].max(axis=None):.2f}",
        }
