"""A progress bar for work that turns out to be long."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Self

import rich.console
import rich.progress

_PATIENCE = 1.5  # seconds of work before a bar appears
_BETWEEN_LINES = 15.0  # seconds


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
        self._in_lines = show and not (console.is_terminal or console.is_jupyter)
        self._began, self._ended = time.monotonic(), threading.Event()
        self._timer = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._timer.join()
        if self._bar.live.is_started:
            self._bar.stop()

    def _watch(self) -> None:
        """Start the bar if the work lasts. A file or a pipe cannot redraw one, and gets lines."""
        if self._ended.wait(_PATIENCE):
            return
        self._bar.start()
        while self._in_lines and not self._ended.wait(_BETWEEN_LINES):
            minutes, seconds = divmod(round(time.monotonic() - self._began), 60)
            for task in self._bar.tasks:
                share = f", {task.percentage:.0f}%" if task.total else ""
                print(
                    f"{minutes}:{seconds:02} {task.description}{share}", file=sys.stderr, flush=True
                )

    def stage(self, description: str, total: int | None) -> Callable[[], None]:
        """Start a stage of `total` steps, if that is known. Call the result after each step."""
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        task = self._bar.add_task(description, total=total)
        return lambda: self._bar.advance(task)
