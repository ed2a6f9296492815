"""What the commands print, and their exit codes."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

import pgnet

if TYPE_CHECKING:
    from pgnet.htergm.results.rewiring import Rewiring
    from pgnet.output.result import Result

_SHOWN = 10  # edges
_BAD_INPUT, _NOT_CONVERGED = 1, 3


def announced(data: "pgnet.Data") -> "pgnet.Data":
    """Print the short form of what was read, and return the table."""
    from pgnet.data.overview import short_form

    typer.echo(short_form(data))
    return data


def show_network(result: "pgnet.Estimate", fdr: float, written: list[Path]) -> None:
    """Print the likeliest edges, the notes, and the files that were written."""
    table = result.edges(fdr)
    chosen, unit = table["selected"].sum(), result.time_unit
    selected = f"{chosen} of {len(table):,} possible edges selected at fdr={fdr:g}"
    typer.echo(f"Order {result.order}. {selected}.")
    typer.echo(f"The strongest evidence (weights are per {unit}; strengths have no unit):\n")
    shown = table[["source", "target", "weight", "strength", "probability", "selected"]]
    typer.echo(shown.head(_SHOWN).to_string(index=False, float_format="{:.3g}".format) + "\n")
    notes = [note for note in result.notes() if note not in result.data.notes]  # printed before
    typer.echo("\n".join([result.summary(), result.verdict, *notes]))
    _finish(result, written)


def show_rewiring(result: "Rewiring", written: list[Path]) -> None:
    """Print the notes, the epochs with most changes, and the files that were written."""
    from pgnet.output.plot import when

    changes = result.changes().reset_index().head(_SHOWN // 2).drop(columns="end")
    if changes["start"].dtype == float:
        changes["start"] = changes["start"].map(when)
    typer.echo(f"{result}\nThe epochs in which most changes:\n")
    typer.echo(changes.to_string(index=False, float_format="{:.4g}".format) + "\n")
    _finish(result, written)


def _finish(result: "Result", written: list[Path]) -> None:
    from pgnet.output.folder import earlier_files

    folder = written[0].parent
    typer.echo(f"Wrote to {folder}: {', '.join(path.name for path in written)}")
    if others := [path.name for path in earlier_files(folder) if path not in written]:
        typer.echo(f"Not from this run, and left as they were: {', '.join(others)}")
    if not result.converged:
        fail(
            "The fit has not converged, so read the notes before you rely on any edge.",
            _NOT_CONVERGED,
        )


def fail(message: str, code: int = _BAD_INPUT) -> NoReturn:
    """Print the error, and end the command with `code`."""
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(code)
