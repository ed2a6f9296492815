"""What surrounds every command: early checks, the writing of files, and errors as one sentence."""

import contextlib
import hashlib
import re
import shlex
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import typer

import pgnet
from pgnet.cli.printing import fail

if TYPE_CHECKING:
    from pgnet.output.result import Result

_LOCAL = ("files", "out", "cluster", "workers")  # options that do not change a result
_PAIR_FILES = ("prior", "required", "forbidden", "start")


@contextlib.contextmanager
def checked(context: typer.Context) -> Iterator[Callable[["Result"], list[Path]]]:
    """Check the options before any long work, give a writer, and make bad input one sentence."""
    from pgnet.output import edges, folder

    out, fdr, seed = Path(context.params["out"]), context.params["fdr"], context.params["seed"]

    def write(result: "Result") -> list[Path]:
        from pgnet.output import files

        return files.write(result, out, fdr, seed, _settings(context))

    try:
        with plain_errors(context):
            edges.check_fdr(fdr)
            for file in context.params["files"]:
                folder.check(out, Path(file).expanduser())
            yield write
    except BrokenExecutor:
        fail("A worker was lost, perhaps for want of memory. Run the same command again.")
    except OSError as error:
        fail(f"Cannot write to {out}: {error.strerror or error}.")


@contextlib.contextmanager
def plain_errors(context: typer.Context) -> Iterator[None]:
    """End the command on bad input, with the message in terms of the command's own options."""
    try:
        with warnings.catch_warnings():
            for kind in (pgnet.FitWarning, pgnet.ReadWarning):  # the printed notes say the same
                warnings.simplefilter("ignore", kind)
            yield
    except pgnet.InputError as error:
        flags = {f"`{name}`": _flag(name) for name in context.params}
        fail(re.sub(r"`\w+`", lambda found: flags.get(found[0], found[0]), str(error)))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _settings(context: typer.Context) -> dict[str, str]:
    """What a reader of the report needs to repeat the run. It names no local folder."""
    files, words = [Path(file).expanduser() for file in context.params["files"]], []
    for name, given in context.params.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if name not in _LOCAL and value is not None and value is not False:
                shown = Path(value).name if name in _PAIR_FILES else str(value)
                words += [_flag(name), *([] if value is True else [shown])]
    words = ["pgnet", str(context.info_name), *(file.name for file in files), *words]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return {"command": shlex.join([*words, "--out", "results"]), "SHA-256 of the table": digest}
