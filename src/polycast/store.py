"""Model files: one safetensors file of arrays, with everything else as JSON in its header."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from polycast.core import limits
from polycast.core.errors import FileError
from polycast.core.files import PathLike, atomic
from polycast.core.model import State

FORMAT, VERSION = "polycast-model", 1
ARRAY = "$array"


def write_model(state: State, path: PathLike) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[key := str(len(arrays))] = np.array(value, order="C")
        return {ARRAY: key}

    text = json.dumps(state, default=set_aside)
    header = {"format": FORMAT, "version": str(VERSION), "state": text, "checksum": _checksum(text, arrays)}
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, header))


def read_model(path: PathLike) -> State:
    try:
        if Path(path).stat().st_size > limits.MODEL_FILE_BYTES:
            raise FileError(f"{path} is larger than a model file may be ({limits.MODEL_FILE_BYTES >> 30} GB).")
        with Path(path).open("rb") as file:
            opening = file.read(9)
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            _check_format(header, path)
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (SafetensorError, TypeError) as error:  # TypeError: a type of array that NumPy lacks
        raise FileError(f"{path} {_what_it_is(opening)}") from error
    if header.get("checksum") != _checksum(header.get("state", ""), arrays):
        raise FileError(f"{path} is damaged: its checksum does not match. Save the model again.")
    return json.loads(
        header["state"], object_hook=lambda found: arrays[found[ARRAY]] if found.keys() == {ARRAY} else found
    )


def _check_format(header: dict[str, str], path: PathLike) -> None:
    if header.get("format") != FORMAT or not header.get("version", "").isdecimal():
        raise FileError(f"{path} is a safetensors file, but not a Polycast model.")
    if int(header["version"]) > VERSION:
        raise FileError(
            f"{path} has the newer format {header['version']}; this release reads up to {VERSION}. Upgrade Polycast."
        )


def _what_it_is(opening: bytes) -> str:
    if opening[8:] == b"{":
        return "is cut short or damaged. Copy or save the model again."
    if opening.startswith((b"\x80", b"PK")):
        return "is a pickle or a zip archive, not a Polycast model. Polycast never loads pickles, as they can run code."
    return f"is {'not a Polycast model' if opening else 'empty'}. Make one with `polycast forecast --save FILE`."


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> str:
    checksum = zlib.crc32(text.encode())
    for key in sorted(arrays):
        array = arrays[key]
        checksum = zlib.crc32(f"{key} {array.dtype.str} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return f"{checksum:08x}"
