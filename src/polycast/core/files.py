"""Writing files so that nothing is lost."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from polycast.core.errors import FileError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has written it whole."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file of the run."""
    taken = {_identity(path): "an input" for path in inputs if path}
    for path in filter(None, outputs):
        if (identity := _identity(path)) in taken:
            raise FileError(f"{path} is {taken[identity]} of this run. Write to another path.")
        target = Path(os.path.realpath(path))
        try:
            if target.exists() and not target.is_file():
                raise FileError(f"Cannot write {path}: it is not a file. Give a file's name.")
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise FileError(f"Cannot write {path}: {error.strerror}.") from error
        taken[identity] = "another output"


def _identity(path: PathLike) -> object:
    """The same for all names of one file, such as DATA.csv and data.csv on a disk that ignores case."""
    try:
        found = Path(path).stat()
    except OSError:
        return os.path.realpath(path)
    return found.st_dev, found.st_ino or os.path.realpath(path)
