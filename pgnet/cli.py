"""The command line. It parses, calls and prints; the heavy imports wait until a command runs."""

import warnings
from pathlib import Path
from typing import Annotated, Literal, NoReturn

import typer
from typer import Argument, Option

import pgnet

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_SHOWN = 10
_BAD_INPUT, _NOT_CONVERGED = 1, 3


@app.callback()
def main() -> None:
    """Find the network behind a set of time series, and how sure it is."""


@app.command()
def fit(
    file: Annotated[Path, Argument(help="A table with one column for each node.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    time: Annotated[str, Option(metavar="COL", help="The column of times or dates.")] = "time",
    series: Annotated[
        str | None, Option(metavar="COL", help="The column that names people or experiments.")
    ] = None,
    nodes: Annotated[str | None, Option(metavar="A,B", help="Use only these columns.")] = None,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Leave these columns out.")] = None,
    directed: Annotated[bool, Option("--directed", help="Give edges a direction.")] = False,
    transform: Annotated[
        Literal["sqrt", "log"] | None, Option(help="Transform the readings first.")
    ] = None,
    order: Annotated[int, Option(metavar="N", help="Smoothness of the paths, from 1 to 4.")] = 2,
    fdr: Annotated[
        float, Option(metavar="SHARE", help="The share of selected edges that may be false.")
    ] = 0.1,
    seed: Annotated[int, Option(metavar="N", min=0, help="Sets the picture's layout.")] = 0,
) -> None:
    """Fit one fixed network, and write edges.csv, nodes.csv and network.png."""
    from pgnet.results import edges, files

    try:
        edges.check_fdr(fdr)
        files.check_folder(out)
        data = pgnet.read(file, time, series, _names(nodes), ignore=_names(ignore))
        data = data.transform(transform) if transform else data
        with warnings.catch_warnings(action="ignore", category=pgnet.FitWarning):  # notes say it
            result = pgnet.GPNetwork(data, order, directed).fit(progress=True)
        written = files.write(result, out, fdr, seed)
    except pgnet.InputError as error:
        _fail(str(error), _BAD_INPUT)
    except OSError as error:
        _fail(f"Cannot write to {out}: {error.strerror}.", _BAD_INPUT)

    table = result.edges(fdr)
    typer.echo(
        f"{len(data.nodes)} nodes, {len(data.times):,} rows, {len(data.series_names)} series."
    )
    typer.echo(
        f"{table['selected'].sum()} of {len(table):,} possible edges selected at fdr={fdr:g}."
    )
    typer.echo(
        f"The strongest evidence (weights are per {result.time_unit}; strengths have no unit):\n"
    )
    shown = table[["source", "target", "weight", "strength", "probability", "selected"]]
    typer.echo(shown.head(_SHOWN).to_string(index=False, float_format="{:.3g}".format) + "\n")
    typer.echo("\n".join(["Probabilities are from a Laplace approximation.", *result.notes()]))
    typer.echo(f"Wrote {', '.join(map(str, written))}")
    if not result.converged:
        _fail("The fit has not converged, so do not rely on these edges.", _NOT_CONVERGED)


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else [name for name in listed.split(",") if name.strip()]


def _fail(message: str, code: int) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(code)
