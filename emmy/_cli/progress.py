"""Progress on standard error, once the work has lasted a moment."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from emmy._cli import streams

BAR_AFTER = 1.0
LINE_EVERY = 10.0  # seconds between plain lines, where standard error is a file or a pipe


class Meter:
    """The `progress` callback. A thread of its own draws it, as compiling makes no call for a long time."""

    def __init__(self, stage: str) -> None:
        self._state = (stage, 0, 1)
        self._start = time.monotonic()
        self.finished = threading.Event()

    def __call__(self, stage: str, done: int, total: int) -> None:
        self._state = (stage, done, total)

    def __str__(self) -> str:
        stage, done, total = self._state
        count = f": {done:,} of {total:,}" * (total > 1)
        return f"{stage}{count} ({time.monotonic() - self._start:.0f} s)"

    def draw(self) -> None:
        console = Console(stderr=True)
        if not console.is_interactive:
            while not self.finished.wait(LINE_EVERY):
                streams.tell(str(self))
        elif not self.finished.wait(BAR_AFTER):
            self._bar(console)

    def _bar(self, console: Console) -> None:
        columns = BarColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(str(self))
            while not self.finished.wait(0.1):
                _, done, total = self._state
                bar.reset(task, total=total, completed=done, description=str(self))


@contextmanager
def meter(stage: str) -> Iterator[Meter]:
    shown = Meter(stage)
    thread = threading.Thread(target=shown.draw, daemon=True)
    thread.start()
    try:
        yield shown
    finally:
        shown.finished.set()
        thread.join()
