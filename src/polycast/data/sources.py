"""From anything that a user can pass to a table of cells."""

import json
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from polycast.core import limits
from polycast.core.errors import DataError
from polycast.data.content import ZIP, Content, as_utf8, read_within, unpack
from polycast.data.delimited import read_delimited
from polycast.data.demo import demo
from polycast.data.frames import from_arrow, from_json, from_memory
from polycast.data.public import locate
from polycast.data.table import Reading, Table, check_size
from polycast.data.tsf import read_tsf
from polycast.data.workbook import read_workbook

OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
NEXT_DOCUMENT = re.compile(r"\S")
FOREIGN = {
    rb"(?is)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|table)\b": (
        "It is a web page, not a table. The download may have failed: fetch the file again."
    ),
    rb"\x80[\x02-\x05]": "It is a pickle, which could run code. Save it as Parquet or CSV.",
    rb"version https://git-lfs": "It is a Git LFS pointer, not the data. Run git lfs pull.",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|\x89HDF|\x93NUMPY|SQLite format|\s*<\?xml": (
        "It is not a kind of table that Polycast reads. Save it as CSV, Excel, Parquet or JSON lines."
    ),
}
ENDINGS = r"(?i)(\.(csv|tsv|txt|tab|dat|xls[xmb]?|ods|parquet|pq|feather|arrow|jsonl?|ndjson|tsf|gz|bz2|xz|zip))+$"
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, RuntimeError)


def name_of(source: Any) -> str:
    """A file's name without its endings."""
    if not isinstance(source, str | os.PathLike) or source == "-":
        return "table"
    return re.sub(ENDINGS, "", Path(source).name) or "table"


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Start the message of any fault in the data with the name of its file."""
    try:
        yield
    except DataError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise DataError(f"{'Standard input' if source == '-' else source}: {error}") from None


def load(source: Any, reading: Reading) -> Table:
    if isinstance(source, str) and source == "demo":
        table = from_memory(demo())
    elif isinstance(source, str | os.PathLike):
        table = _from_file(locate(source) if isinstance(source, str) else source, reading)
    else:
        table = from_memory(source)
    if not len(table) or not table.columns:
        raise DataError("The table has no rows of data.")
    return table


def _from_file(source: str | os.PathLike[str], reading: Reading) -> Table:
    try:
        return _parse(unpack(_content(source), reading), reading)
    except UnicodeError:
        raise DataError("Its text is not all in one encoding that could be told. Pass --encoding.") from None
    except (OSError, *DAMAGE) as error:
        if isinstance(error, OSError) and error.errno:
            raise DataError(f"{os.strerror(error.errno)}.") from None
        raise DataError(f"The file is damaged or cut short: {str(error)[:200].rstrip('.')}.") from None


def _content(source: str | os.PathLike[str]) -> Content:
    if source == "-":
        return Content("-", read_within(sys.stdin.buffer, limits.UNPACKED_BYTES))
    if re.match(r"\w\w+://|.*\0", str(source), re.DOTALL):
        raise DataError("It is not a file's path. Polycast fetches nothing: download the file first.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111  Path.expanduser raises for an unknown user
    with path.open("rb") as stream:
        return Content(path.name, path if path.is_file() else read_within(stream, limits.UNPACKED_BYTES))


def _parse(content: Content, reading: Reading) -> Table:
    """The first bytes tell the format, since names often lie."""
    start = content.head(1024)
    if not start:
        raise DataError("The file is empty.")
    for signature, complaint in FOREIGN.items():
        if re.match(signature, start):
            raise DataError(complaint)
    if start.startswith((ZIP, OLD_WORKBOOK)):
        return read_workbook(content, reading)
    if start.startswith(b"PAR1\x15"):
        return _read_parquet(content)
    if start.startswith(b"ARROW1\0"):
        return from_arrow(pa.ipc.open_file(content.open()).read_all())
    content = as_utf8(content, reading)
    text = content.head(2**16).decode("utf-8-sig", errors="ignore")
    if content.name.lower().endswith(".tsf") or re.search(r"^@attribute .*^@data\s+[^\n]*:", text, re.M | re.S):
        return read_tsf(content.whole().decode("utf-8-sig"), reading)
    if re.match(r'\s*(\{\s*["}]|\[\s*[\[\]{])', text) or content.name.lower().endswith((".json", ".jsonl")):
        return _read_json(content.whole().decode("utf-8-sig"))
    if text.count("\0") > len(text) // 50 + 1:
        raise DataError("It is neither text nor a kind of table that Polycast reads.")
    return read_delimited(content, reading)


def _read_parquet(content: Content) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(content.open())
    check_size(file.metadata.num_rows, file.metadata.num_columns)
    if b"period[" in (file.schema_arrow.metadata or {}).get(b"pandas", b""):
        return from_memory(pd.read_parquet(content.open()))  # only pandas knows what its periods' numbers mean
    return from_arrow(file.read())


def _read_json(text: str) -> Table:
    """One document, or one to a line."""
    decoder, documents, place = json.JSONDecoder(), [], 0
    try:
        while start := NEXT_DOCUMENT.search(text, place):
            document, place = decoder.raw_decode(text, start.start())
            documents.append(document)
    except ValueError as error:
        raise DataError(f"It is not valid JSON: {error}.") from None
    flat = len(documents) == 1 and isinstance(documents[0], dict)
    lone_record = flat and not any(isinstance(value, list | dict) for value in documents[0].values())
    return from_json(documents[0] if len(documents) == 1 and not lone_record else documents)
