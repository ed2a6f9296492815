"""The command line. It parses, calls and prints; the heavy imports wait until a command runs."""

import contextlib
import hashlib
import re
import shlex
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer
from typer import Argument, Option

import pgnet

if TYPE_CHECKING:
    from pgnet.htergm.results.rewiring import Rewiring

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_SHOWN = 10
_CHECKPOINT = ".unfinished-nodes"
_BAD_INPUT, _NOT_CONVERGED = 1, 3
_LOCAL = ("file", "out", "cluster", "workers")  # options that do not change a result
_PAIR_FILES = ("prior", "required", "forbidden", "start")

File = Annotated[Path, Argument(help="A table: CSV, TSV, Excel or Parquet.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Time = Annotated[str, Option(metavar="COL", help="The column of times or dates.")]
Series = Annotated[
    str | None, Option(metavar="COL", help="The column that names people or experiments.")
]
Nodes = Annotated[str | None, Option(metavar="A,B", help="Use only these columns.")]
Ignore = Annotated[str | None, Option(metavar="A,B", help="Leave these columns out.")]
Directed = Annotated[bool, Option("--directed", help="Give edges a direction.")]
Transform = Annotated[Literal["sqrt", "log"] | None, Option(help="Transform the readings first.")]
Inputs = Annotated[
    str | None, Option(metavar="A,B", help="Columns of what was done to the system.")
]
Targets = Annotated[
    str | None, Option(metavar="MAP", help="Known targets, like drug=MEK:inhibitor,egf=EGFR.")
]
Regulators = Annotated[str | None, Option(metavar="A,B", help="The only sources of arrows.")]
Begin = Annotated[Literal["rest", "anywhere"] | None, Option(help="Where each series begins.")]
Order = Annotated[int | None, Option(metavar="N", help="Smoothness, 1 to 4. By default, chosen.")]
Prior = Annotated[
    Path | None, Option(metavar="FILE", help="Believed pairs: source, target, probability.")
]
Required = Annotated[Path | None, Option(metavar="FILE", help="Pairs that must be edges.")]
Forbidden = Annotated[Path | None, Option(metavar="FILE", help="Pairs that must not be edges.")]
Layout = Annotated[
    Literal["wide", "long", "rows"], Option(help="Rows: each node has one. Long: each reading.")
]
InOrder = Annotated[bool, Option("--in-order", help="The times are labels, in the order of time.")]
Draws = Annotated[int, Option(metavar="N", help="The least for each of four chains.")]
Penalty = Annotated[float | None, Option(metavar="X", help="For relax. By default, chosen.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
Workers = Annotated[int, Option(metavar="N", help="Threads; -1 for all cores.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="For the random numbers.")]
Fdr = Annotated[
    float, Option(metavar="SHARE", help="The share of selected edges that may be false.")
]


@app.callback()
def main() -> None:
    """Find the network behind a set of time series, and how sure it is."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # names are in any script


@app.command()
def fit(
    context: typer.Context,
    file: File,
    out: Out,
    time: Time = "time",
    series: Series = None,
    nodes: Nodes = None,
    ignore: Ignore = None,
    layout: Layout = "wide",
    in_order: InOrder = False,
    directed: Directed = False,
    transform: Transform = None,
    inputs: Inputs = None,
    targets: Targets = None,
    regulators: Regulators = None,
    begin: Begin = None,
    order: Order = None,
    fdr: Fdr = 0.1,
    seed: Seed = 1,
    method: Annotated[
        Literal["auto", "exact", "laplace", "paths"], Option(help="Which sampler runs.")
    ] = "auto",
    draws: Draws = 250,
    prior: Prior = None,
    required: Required = None,
    forbidden: Forbidden = None,
    workers: Workers = -1,
    cluster: Cluster = None,
) -> None:
    """Give each edge its probability, and write edges.csv, report.html and more."""
    with _checked(context, out, fdr) as write:
        result = _network(context.params).sample(
            draws,
            seed,
            method=method,
            prior=prior,
            required=required,
            forbidden=forbidden,
            workers=workers,
            cluster=cluster,
            progress=True,
        )
        written = write(result, seed)
    _show(result, fdr, written)


@app.command()
def search(
    context: typer.Context,
    file: File,
    out: Out,
    time: Time = "time",
    series: Series = None,
    nodes: Nodes = None,
    ignore: Ignore = None,
    layout: Layout = "wide",
    in_order: InOrder = False,
    directed: Directed = False,
    transform: Transform = None,
    inputs: Inputs = None,
    targets: Targets = None,
    regulators: Regulators = None,
    begin: Begin = None,
    order: Order = None,
    strategy: Annotated[
        Literal["greedy", "exhaustive"], Option(help="Exhaustive suits up to six nodes.")
    ] = "greedy",
    score: Annotated[
        Literal["ebic", "bic", "loglik"], Option(help="What ranks the graphs.")
    ] = "ebic",
    prior: Prior = None,
    required: Required = None,
    forbidden: Forbidden = None,
    start: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A graph to start from; may be repeated.")
    ] = None,
    restarts: Annotated[int, Option(metavar="N", min=0, help="Random restarts.")] = 4,
    workers: Workers = -1,
    fdr: Fdr = 0.1,
    seed: Seed = 1,
) -> None:
    """Rank graphs by a score, and write ranking.csv beside the files of `fit`."""
    with _checked(context, out, fdr) as write:
        result = _network(context.params).search(
            strategy,
            score,
            seed,
            prior=prior,
            required=required,
            forbidden=forbidden,
            starts=start or (),
            restarts=restarts,
            workers=workers,
            progress=True,
        )
        written = write(result, seed)
    _show(result, fdr, written)


@app.command()
def rewire(
    context: typer.Context,
    file: File,
    out: Out,
    time: Time = "time",
    series: Series = None,
    nodes: Nodes = None,
    ignore: Ignore = None,
    layout: Layout = "wide",
    in_order: InOrder = False,
    codes: Annotated[
        str | None, Option(metavar="MAP", help="What values mean, like 1=yes,6=no,9=missing.")
    ] = None,
    threshold: Annotated[
        str | None, Option(metavar="X", help="Split measurements at a number, median or mean.")
    ] = None,
    epochs: Annotated[
        int | None, Option(metavar="N", help="Equal spans of time. By default, each time is one.")
    ] = None,
    method: Annotated[
        Literal["auto", "relax", "gibbs"], Option(help="By default, gibbs if it takes minutes.")
    ] = "auto",
    formulation: Annotated[
        Literal["regression", "edges"], Option(help="For relax: the paper's eq. 3 or eq. 4.")
    ] = "regression",
    sparsity: Penalty = None,
    fusion: Penalty = None,
    norm: Annotated[int, Option(metavar="1|2", help="For relax: the norm of a change.")] = 1,
    criterion: Annotated[
        Literal["bic", "cv"], Option(help="For relax: what chooses the penalties.")
    ] = "bic",
    cluster: Cluster = None,
    draws: Draws = 1000,
    workers: Workers = -1,
    fdr: Fdr = 0.1,
    seed: Seed = 1,
) -> None:
    """Find a network for each epoch behind binary data, and write edges.csv and report.html."""
    with _checked(context, out, fdr) as write:
        model = pgnet.HTERGM(_read(context.params), epochs, threshold=_number_or_word(threshold))
        usual = formulation == "regression" and norm == 1 and criterion == "bic"
        plain = usual and sparsity is None and fusion is None and cluster is None
        if method == "gibbs" and not plain:
            raise pgnet.InputError("Penalties and the other options for relax need --method relax.")
        if method == "gibbs" or (method == "auto" and plain and model.samples_quickly):
            result: Rewiring = model.sample(draws, seed, workers=workers, progress=True)
        else:
            result = model.relax(
                formulation,
                sparsity,
                fusion,
                norm,
                criterion=criterion,
                workers=workers,
                cluster=cluster,
                checkpoint=out / _CHECKPOINT,
                progress=True,
            )
        written = write(result, seed)
        shutil.rmtree(out / _CHECKPOINT, ignore_errors=True)
    from pgnet.output.plot import when

    changes = result.changes().reset_index().head(_SHOWN // 2).drop(columns="end")
    if changes["start"].dtype == float:
        changes["start"] = changes["start"].map(when)
    typer.echo(f"{result}\nThe epochs in which most changes:\n")
    typer.echo(changes.to_string(index=False, float_format="{:.4g}".format) + "\n")
    _finish(result, written)


@contextlib.contextmanager
def _checked(
    context: typer.Context, out: Path, fdr: float
) -> Iterator[Callable[["pgnet.Estimate | Rewiring", int], list[Path]]]:
    """Check the options before any long work, give a writer, and make bad input one sentence."""
    from pgnet.output import edges, folder

    def write(result: "pgnet.Estimate | Rewiring", seed: int) -> list[Path]:
        from pgnet.output import files

        return files.write(result, out, fdr, seed, _settings(context))

    try:
        edges.check_fdr(fdr)
        folder.check(out, Path(context.params["file"]).expanduser())
        with warnings.catch_warnings(action="ignore", category=pgnet.FitWarning):  # notes say it
            yield write
    except pgnet.InputError as error:
        flags = {f"`{name}`": _flag(name) for name in context.params}
        _fail(re.sub(r"`\w+`", lambda found: flags.get(found[0], found[0]), str(error)), _BAD_INPUT)
    except BrokenExecutor:
        _fail(
            "A worker was lost, perhaps for want of memory. Run the same command again.", _BAD_INPUT
        )
    except OSError as error:
        _fail(f"Cannot write to {out}: {error.strerror or error}.", _BAD_INPUT)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _settings(context: typer.Context) -> dict[str, str]:
    """What a reader of the report needs to repeat the run. Folders are no business of theirs."""
    file, words = Path(context.params["file"]), []
    for name, given in context.params.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if name not in _LOCAL and value is not None and value is not False:
                shown = Path(value).name if name in _PAIR_FILES else str(value)
                words += [_flag(name), *([] if value is True else [shown])]
    words = ["pgnet", str(context.info_name), file.name, *words]
    digest = hashlib.sha256(file.expanduser().read_bytes()).hexdigest()
    return {"command": shlex.join([*words, "--out", "results"]), "SHA-256 of the table": digest}


def _read(given: Mapping[str, Any]) -> "pgnet.Data":
    """The table, by the options that any command has for it."""
    from pgnet.data.codes import parse_codes

    options = {name: given[name] for name in ("time", "series", "layout", "in_order")}
    options |= {name: _names(given.get(name)) for name in ("nodes", "inputs", "ignore")}
    codes = None if given.get("codes") is None else parse_codes(given["codes"])
    data = pgnet.read(given["file"], **options, codes=codes)
    return data.transform(given["transform"]) if given.get("transform") else data


def _network(given: Mapping[str, Any]) -> "pgnet.GPNetwork":
    """The model, by the options that `fit` and `search` share."""
    from pgnet.gp.model.inputs import parse_targets

    plain = {name: given[name] for name in ("order", "directed", "begin")}
    targets = None if given["targets"] is None else parse_targets(given["targets"])
    regulators = _names(given["regulators"])
    return pgnet.GPNetwork(_read(given), **plain, regulators=regulators, targets=targets)


def _show(result: "pgnet.Estimate", fdr: float, written: list[Path]) -> None:
    table, data = result.edges(fdr), result.data
    typer.echo(
        f"{len(result.nodes)} nodes, {len(data.times):,} rows, {len(data.series_names)} series. "
        f"Order {result.order}."
    )
    typer.echo(
        f"{table['selected'].sum()} of {len(table):,} possible edges selected at fdr={fdr:g}."
    )
    typer.echo(
        f"The strongest evidence (weights are per {result.time_unit}; strengths have no unit):\n"
    )
    shown = table[["source", "target", "weight", "strength", "probability", "selected"]]
    typer.echo(shown.head(_SHOWN).to_string(index=False, float_format="{:.3g}".format) + "\n")
    typer.echo("\n".join([result.summary(), *result.notes()]))
    _finish(result, written)


def _finish(result: "pgnet.Estimate | Rewiring", written: list[Path]) -> None:
    from pgnet.output.folder import earlier_files

    folder = written[0].parent
    typer.echo(f"Wrote to {folder}: {', '.join(path.name for path in written)}")
    if others := [path.name for path in earlier_files(folder) if path not in written]:
        typer.echo(f"Not from this run, and left as they were: {', '.join(others)}")
    if not result.converged:
        _fail("The fit has not converged, so do not rely on these edges.", _NOT_CONVERGED)


def _number_or_word(text: str | None) -> float | str | None:
    try:
        return text and float(text)
    except ValueError:
        return text


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else [name for name in listed.split(",") if name.strip()]


def _fail(message: str, code: int) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(code)
