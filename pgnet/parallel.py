"""Independent pieces of work, on this machine or on a Dask cluster, and resumed if interrupted."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from pgnet.errors import InputError
from pgnet.progress import Progress

type Arrays = Sequence[Any]


class Workers(NamedTuple):
    """Where work runs, and where finished pieces are kept."""

    jobs: int  # as joblib takes it
    checkpoint: Path | None
    progress: Progress
    threads: bool  # whether the work releases the interpreter's lock

    def map(
        self, stage: str, function: Callable[..., Any], items: Sequence[Any], *shared: Any
    ) -> Iterator[Any]:
        """`function(item, *shared)` for each item, in order. A checkpoint keeps only arrays."""
        tick, files = self.progress.stage(stage, len(items)), [None] * len(items)
        if self.checkpoint:
            folder = self.checkpoint / joblib.hash((function.__name__, items, shared))
            files = [folder / f"{at}.npz" for at in range(len(items))]
        finished = [file is not None and file.exists() for file in files]
        prefer = "threads" if self.threads else "processes"
        results = joblib.Parallel(self.jobs, prefer=prefer, return_as="generator")(
            joblib.delayed(function)(item, *shared)
            for item, done in zip(items, finished, strict=True)
            if not done
        )
        for file, done in zip(files, finished, strict=True):
            if file and done:
                with np.load(file) as kept:
                    result: Arrays = list(kept.values())
            else:
                result = next(results)
                if file:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    np.savez(draft := file.with_suffix(".unfinished.npz"), *result)
                    draft.replace(file)
            tick()
            yield result
        list(results)  # lets joblib end its workers' jobs


@contextlib.contextmanager
def open_workers(
    workers: int,
    cluster: str | None,
    checkpoint: str | os.PathLike[str] | None,
    progress: bool | None,
    threads: bool,
) -> Iterator[Workers]:
    """That many `workers` on this machine, or those of the Dask scheduler at `cluster`."""
    with contextlib.ExitStack() as stack:
        if cluster is not None:
            from distributed import Client

            try:
                stack.enter_context(Client(cluster, timeout=10))
            except (OSError, ValueError, TypeError) as error:
                raise InputError(
                    f"Cannot reach a Dask scheduler at {cluster!r}: {error}"
                ) from error
            stack.enter_context(joblib.parallel_config(backend="dask"))
        stack.enter_context(threadpool_limits(1))
        folder = None if checkpoint is None else Path(checkpoint).expanduser()
        yield Workers(workers, folder, stack.enter_context(Progress(progress)), threads)
