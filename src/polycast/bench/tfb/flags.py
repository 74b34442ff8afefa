"""TFB's flags. They take several values each, so argparse reads them, as it does in TFB."""

import argparse
import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import msgspec

from polycast.bench import machine
from polycast.bench.runner import Resources
from polycast.core.errors import SettingError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingError(f"{message[0].upper()}{message[1:]}. See `polycast tfb --help`.")


def parse_flags(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="polycast tfb", description="Run a command line of TFB's run_benchmark.py.")
    add = parser.add_argument
    add("--config-path", required=True, metavar="FILE", help="in config/, or the name of a stock config")
    add("--data-name-list", nargs="+", metavar="FILE", help="in dataset/forecasting/")
    add("--data-set-name", nargs="+", metavar="NAME", help="large_forecast, small_forecast or user_forecast")
    add("--model-name", nargs="+", required=True, metavar="NAME", help="TFB's name, ours, or FILE.py:CLASS")
    add("--model-hyper-params", nargs="+", default=[], type=_object, metavar="JSON", help="one for each model")
    add("--adapter", nargs="+", default=[], metavar="NAME", help="accepted; no model needs one")
    add("--strategy-args", default={}, type=_object, metavar="JSON", help="replace those of the config")
    add("--metrics", nargs="+", type=_metric, metavar="NAME|JSON", help="replace those of the config")
    add("--seed", type=int, metavar="N", help="default: the config's, or 2021")
    add("--deterministic", choices=["full", "efficient", "none"], help="accepted; a seed always repeats a run")
    add("--eval-backend", choices=["sequential", "ray"], default="sequential", help="ray: several workers")
    add("--num-workers", type=_count, metavar="N", help="jobs at once, with ray")
    add("--num-cpus", type=_count, metavar="N", help="the cores to share out")
    add("--gpus", nargs="+", type=int, metavar="N", help="the GPUs to share out")
    add("--timeout", type=float, metavar="SECONDS", help="for each job")
    add("--max-tasks-per-child", type=_count, metavar="N", help="accepted; a worker lasts until it fails")
    add("--aggregate_type", choices=["mean", "median", "max"], help="over data sets, in the report")
    add("--report-method", choices=["csv", "dash"], default="csv", help="the report is always CSV")
    add("--save-path", default="", metavar="FOLDER", help="under result/")
    add("--save-true-pred", nargs="?", const=True, type=_truth, metavar="BOOL", help="keep forecasts as .npz")
    if re.search(r"[\x00\ud800-\udfff]", " ".join(words)):
        parser.error("an argument holds bytes that are not text")
    flags = parser.parse_args(words)
    for name in ("model_hyper_params", "adapter"):
        if len(getattr(flags, name)) > len(flags.model_name):
            parser.error(f"--{name.replace('_', '-')} has more values than --model-name, with which it pairs up")
    return flags


def resources(flags: argparse.Namespace) -> Resources:
    present = machine.gpus()
    asked = None if flags.gpus is None else [present[n] for n in flags.gpus if 0 <= n < len(present)]
    if present and flags.gpus and len(asked or ()) < len(flags.gpus):
        raise SettingError(f"--gpus takes numbers from 0 to {len(present) - 1} on this machine.")
    workers = flags.num_workers if flags.eval_backend == "ray" else 1
    return Resources(workers, cores=flags.num_cpus, gpus=asked, timeout=flags.timeout)


def flag_notes(flags: argparse.Namespace) -> Iterator[str]:
    if flags.gpus and not machine.gpus():
        yield "--gpus is ignored, as there is no GPU here. Running on the CPU."
    if flags.eval_backend == "sequential" and (flags.num_workers or 1) > 1:
        yield "--num-workers is ignored without --eval-backend ray, as in TFB."
    if flags.max_tasks_per_child:
        yield "--max-tasks-per-child is ignored: a worker is replaced only if it fails."
    if flags.report_method == "dash":
        yield "--report-method dash is ignored, and the report is CSV. `polycast leaderboard` writes HTML."


def _object(text: str) -> dict[str, Any]:
    try:
        found = {} if text == "None" else msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"{text:.80} is not JSON ({error!s:.100})") from None
    if not isinstance(found, dict):
        raise argparse.ArgumentTypeError(f"{text:.80} is not a JSON object")
    return found


def _metric(text: str) -> Any:
    return _object(text) if text.lstrip().startswith("{") else text.strip('"')


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError(f"{text:.80} is not a whole number from 1 to 1,000,000")
    return int(text)


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0", "yes", "no"):
        raise argparse.ArgumentTypeError(f"{text:.80} is neither true nor false")
    return text.lower() in ("true", "1", "yes")
