"""Progress on standard error: a bar on a terminal, and a line now and then in a log or notebook."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 10

Advance = Callable[[int, float, str], None]


@contextlib.contextmanager
def show_progress(runs: int, work: float, enabled: bool) -> Iterator[Advance]:
    """Yields `advance(runs, work, news)`. Time remaining goes by work, as runs differ in cost."""
    console = Console(stderr=True, force_jupyter=False)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        "elapsed,",
        TimeRemainingColumn(),
        "left",
        console=console,
        refresh_per_second=2,
        speed_estimate_period=3600,
        disable=not (enabled and console.is_terminal),
    )
    task = bar.add_task(f"compiling for {runs:,} runs", total=work)
    done, last_line = 0, time.monotonic()

    def advance(more_runs: int, more_work: float, news: str) -> None:
        nonlocal done, last_line
        done += more_runs
        text = ", ".join(filter(None, [f"{done:,}/{runs:,} runs", news]))
        bar.update(task, advance=more_work, description=text)
        if enabled and bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            seconds, last_line = bar.tasks[0].time_remaining, time.monotonic()
            left = "" if seconds is None else f", {datetime.timedelta(seconds=seconds)} left"
            print(text + left, file=sys.stderr, flush=True)

    with contextlib.nullcontext() if bar.disable else bar:
        yield advance
