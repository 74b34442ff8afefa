"""How a model runs, as against what it is."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polycast.core.errors import SettingError, suggest

DEVICES = ("auto", "cpu", "cuda", "mps")


@dataclass(frozen=True)
class Runtime:
    seed: int = 2021
    device: str = "auto"
    progress: bool = True  # drawn only on a terminal
    checkpoint: Path | None = None  # a folder from which an interrupted training resumes
    deadline: float | None = None  # on time.monotonic()'s clock
    classes: tuple[Any, ...] = ()  # the user's own models, which a saved model may be made from

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise SettingError(f"Unknown device '{self.device}'. {suggest(str(self.device), DEVICES)}")
        if type(self.seed) is not int or not 0 <= self.seed < 2**32:
            raise SettingError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {self.seed!r}.")

    @property
    def out_of_time(self) -> bool:
        return self.deadline is not None and time.monotonic() > self.deadline

    @contextmanager
    def bar(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        """Yield the function that advances a progress bar by one."""
        if not (self.progress and sys.stderr.isatty()):
            yield lambda: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
            task = progress.add_task(escape(label), total=total)
            yield lambda: progress.advance(task)
