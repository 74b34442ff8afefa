"""`polycast tfb`."""

from typer import Context, Exit

from polycast.cli.bench import work_through
from polycast.cli.terminal import number, show_table, tell

# Typer hands every word on, --help too.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def tfb(context: Context) -> None:
    """Run a command line of the TFB benchmark, with its flags and its files."""
    from polycast.bench.runner import Run
    from polycast.bench.store import Store
    from polycast.bench.tfb.flags import parse_flags, resources
    from polycast.bench.tfb.results import prepare_folder, write_results
    from polycast.bench.tfb.script import STORE, Script

    flags = parse_flags(context.args)
    script, store = Script.of(flags), Store(STORE)
    tell(script.notes)
    run = Run([entry for _, entries in script.runs for entry in entries], store, resources(flags), retry=True)
    prepare_folder(script.folder)
    store.create()
    work_through(run)
    report, paths = write_results(script, store)
    scores = report.iloc[:, 1:]
    show_table(
        ["metric", *(name.partition(";")[0] for name in scores.columns[1:])],
        ([cell if isinstance(cell, str) else number(cell) for cell in row] for row in scores.to_numpy()),
    )
    tell(f"Wrote {path}" for path in paths)
    if any(result.failure for result in run.results.values()):
        raise Exit(1)
