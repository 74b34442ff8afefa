"""A file's bytes: unpacked within limits, and turned into UTF-8."""

import bz2
import gzip
import lzma
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from polycast.core import limits
from polycast.core.errors import DataError, SettingError, listing, suggest
from polycast.data.table import Reading

COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
ZIP = b"PK\x03\x04"
# Of two that fit equally well, the earlier is taken
ENCODINGS = ["utf_8", "utf_32", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030", "cp932", "cp949", "cp1251"]
ENCODING_SAMPLE = 2**22


@dataclass(frozen=True)
class Content:
    name: str  # without the ending of a compression that has been undone
    data: Path | bytes  # a plain file stays on disk, since it may be large

    @property
    def size(self) -> int:
        return self.data.stat().st_size if isinstance(self.data, Path) else len(self.data)

    def open(self) -> Any:
        if isinstance(self.data, Path):
            return pa.OSFile(bytes(self.data))
        return pa.BufferReader(self.data)

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(min(size, self.size))

    def whole(self) -> bytes:
        return self.data.read_bytes() if isinstance(self.data, Path) else self.data


def unpacked_limit(packed: int) -> int:
    return min(limits.UNPACKED_BYTES, max(limits.FREELY_UNPACKED_BYTES, limits.UNPACKED_RATIO * packed))


def too_large(limit: int) -> DataError:
    return DataError(f"It holds more than {limit // 2**20:,} MB, which is past the limit. Pass it as a plain file.")


def read_within(stream: Any, limit: int) -> bytes:
    blocks: list[bytes] = []
    size = 0
    while block := stream.read(2**24):
        if (size := size + len(block)) > limit:
            raise too_large(limit)
        blocks.append(block)
    return b"".join(blocks)


def unpack(content: Content, reading: Reading) -> Content:
    """What is inside a compressed file or an archive. Anything else, a workbook too, comes back as it is."""
    start, limit = content.head(8), unpacked_limit(content.size)
    for magic, opener in COMPRESSIONS.items():
        if start.startswith(magic):
            with content.open() as packed, opener(packed) as stream:
                return Content(Path(content.name).stem, read_within(stream, limit))
    if not start.startswith(ZIP):
        return content
    with content.open() as packed, zipfile.ZipFile(packed) as archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return content
        member = _member(archive, reading)
        if archive.getinfo(member).file_size > limit:
            raise too_large(limit)
        with archive.open(member) as stream:
            return Content(PurePosixPath(member).name, read_within(stream, limit))


def _member(archive: zipfile.ZipFile, reading: Reading) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    wanted = reading.options.sheet
    if wanted in names:
        return wanted
    asides = (".", "readme", "license", "licence", "metadata")
    tables = [name for name in names if not PurePosixPath(name).name.lower().startswith(asides)]
    if len(tables) == 1:
        return tables[0]
    if wanted:
        raise DataError(f"The archive has no file '{wanted}'. {suggest(wanted, names)}")
    raise DataError(f"The archive holds {listing(tables) or 'no table'}. Choose a file with --sheet.")


def as_utf8(content: Content, reading: Reading) -> Content:
    encoding = reading.options.encoding or _encoding(content)
    if encoding == "utf_8":
        return content
    try:
        text = content.whole().decode(encoding)
    except LookupError:
        raise SettingError(f"'{encoding}' is not a text encoding. Use one such as utf-8 or cp1252.") from None
    reading.note(f"Read the text as {encoding} (--encoding).")
    return Content(content.name, text.encode())


def _encoding(content: Content) -> str:
    import charset_normalizer

    head = content.head(ENCODING_SAMPLE)
    if len(head) == ENCODING_SAMPLE and b"\0" not in head:
        head = head[: head.rfind(b"\n") + 1]  # so as not to end inside a character
    # Tables are not prose, so no reading is refused for looking odd, and valid UTF-8 wins outright.
    fits = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    chaos = {name: fit.chaos for fit in fits for name in fit.could_be_from_charset}
    if not chaos:
        raise DataError("It is neither text nor a kind of table that Polycast reads.")
    if "utf_8" in chaos and 0 not in head[:4]:
        return "utf_8"
    return min((name for name in ENCODINGS if name in chaos), key=chaos.__getitem__)
