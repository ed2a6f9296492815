"""Independent pieces of work, on this machine or on a Dask cluster, and resumed if interrupted."""

import contextlib
import functools
import importlib.metadata
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from pgnet.errors import InputError
from pgnet.progress import Progress

type Arrays = Sequence[Any]

_PATIENCE = 30  # seconds for which a Dask scheduler may have no workers, as while they restart


class Workers(NamedTuple):
    """Where work runs, and where finished pieces are kept."""

    jobs: int  # as joblib takes it
    checkpoint: Path | None
    progress: Progress
    threads: bool  # whether the work releases the interpreter's lock
    client: Any = None  # of a Dask cluster, which then does the work
    deadline: float = np.inf  # of `time.monotonic`, by which chains are to stop

    def map(
        self, stage: str, function: Callable[..., Any], items: Sequence[Any], *shared: Any
    ) -> Iterator[Any]:
        """`function(item, *shared)` for each item, in order.

        A checkpoint keeps only arrays. It knows a function by its name and pgnet's version, so
        work that calls a user's function must run without one.
        """
        tick, files = self.progress.stage(stage, len(items)), [None] * len(items)
        if self.checkpoint:
            code = importlib.metadata.version("pgnet"), function.__module__, function.__name__
            folder = self.checkpoint / joblib.hash((code, items, shared))
            files = [folder / f"{at}.npz" for at in range(len(items))]
        kept = [file and _read(file) for file in files]
        calls = [
            functools.partial(function, item, *shared)
            for item, result in zip(items, kept, strict=True)
            if result is None
        ]
        if self.client:
            futures = [self.client.submit(call, pure=False) for call in calls]
            results = (_result(self.client, future) for future in futures)
        else:
            prefer = "threads" if self.threads else "processes"
            parallel = joblib.Parallel(self.jobs, prefer=prefer, return_as="generator")
            results = parallel(joblib.delayed(call)() for call in calls)
        for file, result in zip(files, kept, strict=True):
            if result is None:
                result = next(results)
                if file:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    np.savez(file, *result)
            tick()
            yield result
        list(results)  # lets joblib end its workers' jobs


def _read(file: Path) -> Arrays | None:
    """The arrays in a checkpoint's file, or None if it is absent, unfinished or damaged."""
    try:
        with file.open("rb") as stream:
            return list(np.load(stream).values())
    except (OSError, EOFError, ValueError, BadZipFile):
        return None


def _result(client: Any, future: Any) -> Any:
    """Wait for a Dask task. joblib's Dask back end would wait for ever on one that was lost."""
    from distributed import KilledWorker

    idle = 0
    try:
        while idle < _PATIENCE:
            with contextlib.suppress(TimeoutError):
                future.exception(timeout=1)
            if future.done():
                return future.result()
            idle = 0 if client.nthreads() else idle + 1
    except KilledWorker as error:
        lost = "A task killed each Dask worker that ran it, perhaps for want of memory."
        raise BrokenExecutor(lost) from error
    except (OSError, CancelledError) as error:
        if future.status == "error":  # the task's own
            raise
        raise InputError("The connection to the Dask scheduler was lost.") from error
    raise InputError(f"The Dask scheduler at {client.scheduler.address} has no workers.")


@contextlib.contextmanager
def open_workers(
    workers: int,
    cluster: str | None,
    checkpoint: str | os.PathLike[str] | None,
    progress: bool | None,
    threads: bool,
    max_minutes: float | None = None,
) -> Iterator[Workers]:
    """A pool of `workers` cores on this machine, or of the Dask scheduler at `cluster`."""
    if not (max_minutes is None or (isinstance(max_minutes, Real) and float(max_minutes) > 0)):
        raise InputError(f"`max_minutes` must be a positive number, not {max_minutes!r}.")
    deadline = time.monotonic() + 60 * (max_minutes or np.inf)
    with contextlib.ExitStack() as stack:
        client = None
        if cluster is not None:
            from distributed import Client

            try:
                client = stack.enter_context(Client(cluster, timeout=10))
            except (OSError, ValueError, TypeError) as error:
                message = f"Cannot reach a Dask scheduler at {cluster!r}: {error}"
                raise InputError(message) from error
        stack.enter_context(threadpool_limits(1))
        folder = None if checkpoint is None else Path(checkpoint).expanduser()
        bar = stack.enter_context(Progress(progress))
        yield Workers(workers, folder, bar, threads, client, deadline)
