"""A result store: a folder of JSON files, each written whole or not at all, so that runs can share it.

store.json              the format and its version
jobs/KEY.json           a finished job
jobs/KEY.failed.json    a failed one, apart so that it can never replace a finished one
grids/NAME.json         which jobs make up a grid's table
"""

import hashlib
import re
import zlib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from polycast.bench.job import Result
from polycast.core.errors import FileError, listing
from polycast.core.files import atomic

FORMAT, VERSION = "polycast-results", 1

Content = TypeVar("Content")
Key = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{24}\Z")]


class Variant(msgspec.Struct, frozen=True):
    settings: str  # those that tell it from the model's other variants
    keys: tuple[Key, ...]  # a job for each seed


class Row(msgspec.Struct, frozen=True):
    """One model on one data set and horizon. It has no variants until its tuning has ended."""

    data: str
    horizon: int
    model: str
    variants: tuple[Variant, ...]
    published_as: str | None = None  # TFB's name for the data, if the rows and windows are TFB's


class Sheet(msgspec.Struct, frozen=True):
    """A grid as it was last run, so that its table needs neither the data nor the models' code."""

    name: str
    metric: str
    split: str
    rows: tuple[Row, ...]


class _Envelope(msgspec.Struct):
    format: str
    version: int
    checksum: int = 0
    content: msgspec.Raw = msgspec.Raw(b"null")


class Store:
    def __init__(self, folder: Path) -> None:
        """Nothing is written until `create`. A folder that is absent or empty is an empty store."""
        self.folder, self._marker = folder, folder / "store.json"
        try:
            if folder.is_file():
                raise FileError(f"{folder} {_what_it_is(folder, 'is a file, and a result store is a folder.')}")
            used = folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
        except OSError as error:
            raise FileError(f"Cannot read {folder}: {error.strerror}.") from None
        if used and not self._marker.exists():
            raise FileError(f"{folder} is not a result store: it has other files, and no store.json.")
        if used:
            _read(self._marker, type(None), "Restore it from another store.")

    def create(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if not self._marker.exists():
                _write(self._marker, None)
            for part in ("jobs", "grids"):
                (self.folder / part).mkdir(exist_ok=True)
        except OSError as error:
            raise FileError(f"Cannot write {self.folder}: {error.strerror}.") from None

    def get(self, key: str) -> Result | None:
        for path in (self._path(key, failed=False), self._path(key, failed=True)):
            if path.exists():
                return _read(path, Result, "Delete it, and its job will run again.")
        return None

    def put(self, result: Result) -> None:
        _write(self._path(result.job.key, failed=bool(result.failure)), result)

    def put_sheet(self, sheet: Sheet) -> None:
        plain = re.sub(r"[^\w-]", "_", sheet.name, flags=re.ASCII)[:60]
        apart = "" if plain == sheet.name else f"-{hashlib.sha256(sheet.name.encode()).hexdigest()[:8]}"
        _write(self.folder / "grids" / f"{plain}{apart}.json", sheet)

    def sheet(self, name: str | None = None) -> Sheet:
        paths = sorted(self.folder.glob("grids/*.json"))
        sheets = [_read(path, Sheet, "Delete it, and run its grid again.") for path in paths]
        found = [sheet for sheet in sheets if name in (None, sheet.name)]
        if len(found) > 1:
            raise FileError(f"{self.folder} holds the grids {listing(s.name for s in found)}. Pick one with --grid.")
        if not found:
            which = f" of the grid '{name}'" if name else ""
            raise FileError(f"{self.folder} holds no results{which}. Run `polycast bench` first.")
        return found[0]

    def _path(self, key: str, failed: bool) -> Path:
        return self.folder / "jobs" / f"{key}{'.failed' * failed}.json"


def _write(path: Path, content: Any) -> None:
    encoded = msgspec.json.encode(content, enc_hook=lambda value: value.tolist())
    envelope = _Envelope(FORMAT, VERSION, zlib.crc32(encoded), msgspec.Raw(encoded))
    with atomic(path) as scratch:
        scratch.write_bytes(msgspec.json.encode(envelope) + b"\n")


def _read(path: Path, kind: type[Content], remedy: str) -> Content:
    try:
        envelope = msgspec.json.decode(path.read_bytes(), type=_Envelope)
        if envelope.format != FORMAT:
            raise msgspec.ValidationError
        if envelope.version > VERSION:
            raise FileError(
                f"{path} has the newer format {envelope.version}, and this release reads up to {VERSION}. "
                "Upgrade Polycast."
            )
        if zlib.crc32(envelope.content) != envelope.checksum:
            raise FileError(f"{path} is damaged: its checksum does not match. {remedy}")
        return msgspec.json.decode(envelope.content, type=kind)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    except (msgspec.ValidationError, RecursionError):
        raise FileError(f"{path} is not a file of a Polycast result store. {remedy}") from None
    except ValueError:
        raise FileError(f"{path} {_what_it_is(path, 'is cut short or damaged.')} {remedy}") from None


def _what_it_is(path: Path, or_else: str) -> str:
    with path.open("rb") as file:
        pickled = file.read(2).startswith((b"\x80", b"PK"))
    return "is a pickle or a zip archive. Polycast never loads pickles, as they can run code." if pickled else or_else
