"""A progress bar for work that turns out to be long."""

import sys
import threading
from collections.abc import Callable
from typing import Self

import rich.console
import rich.progress

_PATIENCE = 1.5  # seconds of work before a bar appears


class Progress:
    """Shows the current stage on standard error, if `show`, or by default where a person looks."""

    def __init__(self, show: bool | None) -> None:
        console = rich.console.Console(stderr=True)
        if show is None:
            show = sys.stderr.isatty() or console.is_jupyter
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}"),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeElapsedColumn(),
            console=console,
            transient=console.is_terminal or console.is_jupyter,
            disable=not show,
        )
        self._timer = threading.Timer(_PATIENCE, self._bar.start)

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._timer.join()
        if self._bar.live.is_started:
            self._bar.stop()

    def stage(self, description: str, total: int | None) -> Callable[[], None]:
        """Start a stage of `total` steps, if that is known. Call the result after each step."""
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        task = self._bar.add_task(description, total=total)
        return lambda: self._bar.advance(task)
