"""The commands `check`, `fit`, `search` and `rewire`."""

import shutil
import sys
from typing import TYPE_CHECKING, Any

import typer

import pgnet
from pgnet.cli import options, printing
from pgnet.cli.running import checked, plain_errors

if TYPE_CHECKING:
    from pgnet.htergm.results.rewiring import Rewiring

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_CHECKPOINT = ".unfinished-nodes"


@app.callback()
def main() -> None:
    """Find the network behind a set of time series, and how sure it is."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # names are in any script


@app.command()
def check(
    context: typer.Context,
    files: options.Files,
    time: options.Time = "time",
    series: options.Series = None,
    nodes: options.Nodes = None,
    ignore: options.Ignore = None,
    layout: options.Layout = "wide",
    in_order: options.InOrder = False,
    step: options.Step = None,
    missing: options.Missing = None,
    codes: options.Codes = None,
    transform: options.Transform = None,
    readings: options.Readings = None,
    depth: options.Depth = None,
    covariates: options.Covariates = None,
    inputs: options.Inputs = None,
) -> None:
    """Show how a table is read, and what looks wrong in it. It fits nothing."""
    with plain_errors(context):
        typer.echo(repr(options.read(context.params)))


@app.command()
def fit(
    context: typer.Context,
    files: options.Files,
    out: options.Out,
    time: options.Time = "time",
    series: options.Series = None,
    nodes: options.Nodes = None,
    ignore: options.Ignore = None,
    layout: options.Layout = "wide",
    in_order: options.InOrder = False,
    step: options.Step = None,
    missing: options.Missing = None,
    codes: options.Codes = None,
    directed: options.Directed = False,
    transform: options.Transform = None,
    readings: options.Readings = None,
    depth: options.Depth = None,
    covariates: options.Covariates = None,
    cycles: options.Cycles = None,
    hidden: options.Hidden = None,
    without: options.Without = None,
    inputs: options.Inputs = None,
    targets: options.Targets = None,
    regulators: options.Regulators = None,
    begin: options.Begin = None,
    order: options.Order = None,
    fdr: options.Fdr = 0.1,
    seed: options.Seed = 1,
    method: options.Sampler = "auto",
    draws: options.Draws = 250,
    max_minutes: options.MaxMinutes = None,
    prior: options.Prior = None,
    required: options.Required = None,
    forbidden: options.Forbidden = None,
    workers: options.Workers = -1,
    cluster: options.Cluster = None,
) -> None:
    """Give each edge its probability, and write edges.csv, report.html and more."""
    with checked(context) as write:
        data = printing.announced(options.read(context.params))
        model, shared = options.network(data, context.params), options.inference(context.params)
        shared |= {"method": method, "cluster": cluster, "max_minutes": max_minutes}
        result = model.sample(draws, **shared)
        written = write(result)
    printing.show_network(result, fdr, written)


@app.command()
def search(
    context: typer.Context,
    files: options.Files,
    out: options.Out,
    time: options.Time = "time",
    series: options.Series = None,
    nodes: options.Nodes = None,
    ignore: options.Ignore = None,
    layout: options.Layout = "wide",
    in_order: options.InOrder = False,
    step: options.Step = None,
    missing: options.Missing = None,
    codes: options.Codes = None,
    directed: options.Directed = False,
    transform: options.Transform = None,
    readings: options.Readings = None,
    depth: options.Depth = None,
    covariates: options.Covariates = None,
    cycles: options.Cycles = None,
    hidden: options.Hidden = None,
    without: options.Without = None,
    inputs: options.Inputs = None,
    targets: options.Targets = None,
    regulators: options.Regulators = None,
    begin: options.Begin = None,
    order: options.Order = None,
    strategy: options.Strategy = "greedy",
    score: options.Score = "ebic",
    prior: options.Prior = None,
    required: options.Required = None,
    forbidden: options.Forbidden = None,
    start: options.Start = None,
    restarts: options.Restarts = 4,
    workers: options.Workers = -1,
    fdr: options.Fdr = 0.1,
    seed: options.Seed = 1,
) -> None:
    """Rank graphs by a score, and write ranking.csv beside the files of `fit`."""
    with checked(context) as write:
        data = printing.announced(options.read(context.params))
        model, shared = options.network(data, context.params), options.inference(context.params)
        result = model.search(strategy, score, starts=start or (), restarts=restarts, **shared)
        written = write(result)
    printing.show_network(result, fdr, written)


@app.command()
def rewire(
    context: typer.Context,
    files: options.Files,
    out: options.Out,
    time: options.Time = "time",
    series: options.Series = None,
    nodes: options.Nodes = None,
    ignore: options.Ignore = None,
    layout: options.Layout = "wide",
    in_order: options.InOrder = False,
    step: options.Step = None,
    missing: options.Missing = None,
    codes: options.Codes = None,
    threshold: options.Threshold = None,
    epochs: options.Epochs = None,
    method: options.Method = "auto",
    formulation: options.Formulation = "regression",
    sparsity: options.Penalty = None,
    fusion: options.Penalty = None,
    norm: options.Norm = 1,
    criterion: options.Criterion = "bic",
    cluster: options.Cluster = None,
    draws: options.Draws = 1000,
    max_minutes: options.MaxMinutes = None,
    workers: options.Workers = -1,
    fdr: options.Fdr = 0.1,
    seed: options.Seed = 1,
) -> None:
    """Find a network for each epoch behind binary data, and write edges.csv and report.html."""
    with checked(context) as write:
        data = printing.announced(options.read(context.params))
        model = pgnet.HTERGM(data, epochs, threshold=options.number_or_word(threshold))
        usual = formulation == "regression" and norm == 1 and criterion == "bic"
        plain = usual and sparsity is None and fusion is None and cluster is None
        if max_minutes is not None:
            if method == "relax":
                raise pgnet.InputError("`max_minutes` stops chains. A relaxation resumes instead.")
            method = "gibbs"
        if method == "gibbs" and not plain:
            raise pgnet.InputError("Penalties and the other options for relax need --method relax.")
        pool: dict[str, Any] = {"workers": workers, "progress": True}
        if method == "gibbs" or (method == "auto" and plain and model.samples_quickly):
            result: Rewiring = model.sample(draws, seed, max_minutes=max_minutes, **pool)
        else:
            pool |= {"cluster": cluster, "checkpoint": out / _CHECKPOINT}
            result = model.relax(formulation, sparsity, fusion, norm, criterion=criterion, **pool)
        written = write(result)
        shutil.rmtree(out / _CHECKPOINT, ignore_errors=True)
    printing.show_rewiring(result, written)
