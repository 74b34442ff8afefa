"""The `polycast` command."""

import gc
import os
import signal
import sys
from typing import Annotated

import typer

from polycast.cli.audit import audit
from polycast.cli.backtest import backtest
from polycast.cli.bench import bench
from polycast.cli.export import export
from polycast.cli.forecast import forecast, predict
from polycast.cli.inspect import inspect
from polycast.cli.leaderboard import leaderboard
from polycast.cli.models import models
from polycast.cli.score import score
from polycast.cli.terminal import tell
from polycast.cli.tfb import PASS_THROUGH, tfb
from polycast.core.errors import PolycastError

MANY_VALUED = {"--time", "--id", "--target", "--past", "--known", "--missing", "--set", "--level"}
TORCH_OUT_OF_MEMORY = ("DefaultCPUAllocator", "out of memory", "bad_alloc")

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (forecast, predict, score, export, backtest, inspect, models, bench, leaderboard, audit):
    app.command()(command)
app.command(context_settings=PASS_THROUGH)(tfb)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"polycast {version('polycast')}")
        raise typer.Exit


@app.callback()
def polycast(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Forecast many related time series, and prove how good the forecast is."""


def repeat_flags(words: list[str]) -> list[str]:
    """`--target a b` as `--target a --target b`, the only form that Typer reads. A file ends the list."""
    result: list[str] = []
    flag = None
    for word in words:
        if word.startswith("-") and not word[1:2].isdigit():
            flag = word if word in MANY_VALUED else None
        elif flag and result[-1] != flag:
            flag = None if word == "demo" or os.path.isfile(word) else flag  # noqa: PTH113
            result += [flag] if flag else []
        result.append(word)
    return result


def run(words: list[str]) -> None:
    """Always ends in SystemExit."""
    try:
        app(repeat_flags(words), prog_name="polycast")
    except PolycastError as error:
        tell([f"Error: {error}"])
        sys.exit(2)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in TORCH_OUT_OF_MEMORY):
            raise
        tell(["Error: there is not enough memory. Try fewer series, a shorter look-back or a smaller model."])
        sys.exit(2)


def main() -> None:
    gc.set_threshold(200_000)  # importing torch makes many objects and no garbage
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that scratch files are removed
    try:
        run(sys.argv[1:])
    finally:
        gc.freeze()  # nor is there a reason to search them all on the way out
