"""`polycast bench`."""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from polycast.cli.leaderboard import show_leaderboard
from polycast.cli.model_flags import Device
from polycast.cli.terminal import show_table, tell
from polycast.core.errors import SettingError

if TYPE_CHECKING:
    from polycast.bench.entries import Entry
    from polycast.bench.job import Job
    from polycast.bench.runner import Run


def bench(
    file: Annotated[Path, Argument(metavar="GRID.toml", help="The data sets, horizons, models and seeds.")],
    store: Annotated[Path | None, Option(metavar="FOLDER", help="Where results go. [default: GRID.results]")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the jobs that are missing, and stop.")] = False,
    retry: Annotated[bool, Option("--retry", help="Also run the jobs that failed before.")] = False,
    workers: Annotated[
        int | None, Option(min=1, max=4096, metavar="N", help="Jobs at once. [default: one for each GPU or core]")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, max=4096, metavar="N", help="For each worker. [default: its share of the cores]")
    ] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="The longest that a job may take.")] = None,
    device: Device = "auto",
) -> None:
    """Run a grid of backtests. A second run does only what is missing."""
    from polycast.bench.entries import expand
    from polycast.bench.grid import grid_name, read_grid
    from polycast.bench.leaderboard import Leaderboard
    from polycast.bench.runner import Resources, Run
    from polycast.bench.store import Sheet, Store

    if cluster and (workers or threads):
        raise SettingError("--workers and --threads are for local workers. A cluster's are set where it starts.")
    grid = read_grid(file)
    results = Store(store or grid.store_beside(file))
    resources = Resources(
        workers, threads, cluster=cluster, device=device, timeout=grid.timeout if timeout is None else timeout
    )
    run = Run(expand(grid, file.parent), results, resources, retry)
    tell(dict.fromkeys(note for entry in run.entries for note in entry.cell.notes))
    if dry_run:
        _list_work(run)
        return

    def save_sheet() -> Sheet:
        sheet = Sheet(grid_name(file), grid.metric, grid.split, tuple(entry.row() for entry in run.entries))
        results.put_sheet(sheet)
        return sheet

    results.create()
    save_sheet()
    work_through(run, after_tuning=save_sheet)
    board = Leaderboard.of(results, save_sheet())
    show_leaderboard(board)
    tell([f"Results are in {results.folder}."])
    if any(contest.failures for contest in board.contests):
        tell(["Some jobs failed. Pass --retry to run them again."])
        raise Exit(1)


def work_through(run: "Run", after_tuning: Callable[[], object] = lambda: None) -> None:
    """Run the missing jobs, with a line for each as it ends, and on a terminal a bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    tell([_state(run)])
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Jobs", total=run.left)
        for done, (entry, result) in enumerate(run.work(lambda line: tell([line])), 1):
            seconds = result.fit_seconds + result.predict_seconds
            outcome = f"failed. {result.failure.reason}" if result.failure else f"{seconds:.1f} s"
            data, horizon, model, settings, seed = _describe(entry, result.job)
            what = " ".join(filter(None, [model, settings]))
            tell([f"[{run.left:,} left] {data}, horizon {horizon}, {what}, seed {seed}: {outcome}"])
            bar.update(task, completed=done, total=done + run.left)
            if result.job.scored_on == "validation" and entry.variants:
                after_tuning()


def _state(run: "Run") -> str:
    counts = Counter("failed" if result.failure else "finished" for result in run.results.values())
    failed = f", {counts['failed']:,} failed" * bool(counts["failed"])
    return f"Jobs: {counts['finished']:,} finished{failed}, {run.left:,} to run."


def _list_work(run: "Run") -> None:
    rows = []
    for job, (entry, *_) in run.waiting.values():
        data, horizon, model, settings, seed = _describe(entry, job)
        later = f", and {entry.jobs_to_come} more jobs" * bool(entry.jobs_to_come)
        rows.append([data, model, settings + later or "-", horizon, seed])
    if rows:
        show_table(["data", "model", "settings", "horizon", "seed"], rows, left=3)
    tell([_state(run)])


def _describe(entry: "Entry", job: "Job") -> tuple[str, int, str, str, int]:
    settings = next((text for text, jobs in entry.variants.items() if job in jobs), "tuning trial")
    return entry.cell.name, entry.cell.horizon, entry.entrant.label, settings, job.seed
