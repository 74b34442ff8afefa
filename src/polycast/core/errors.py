"""One family of exceptions. Each message names the cause and what to do about it."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class PolycastError(Exception):
    """Anything that a user can put right. The command line prints it and exits with status 2."""


class DataError(PolycastError):
    """The data cannot be read, is ambiguous, or does not suit the task."""


class SettingError(PolycastError):
    """A model, option or setting is unknown or out of range."""


class FileError(PolycastError):
    """A model file, result store or output path cannot be used."""


class TrainingError(PolycastError):
    """A model failed to learn, or gave values that are not numbers."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentence that follows 'unknown name': the nearest choice, or else the choices."""
    choices = list(choices)
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.75)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {listing(choices, 24)}."


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SettingError(
            f'This needs {module.partition(".")[0]}. In Polycast\'s folder, run: pip install ".[{extra}]"'
        ) from error
