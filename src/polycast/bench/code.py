"""A model's code: its fingerprint, and the files that a worker with no shared disk needs."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import decode_source
from pathlib import Path

import msgspec

from polycast.core import catalog, plugins
from polycast.core.errors import FileError

SOURCE_ROOT = Path(__file__).parents[2]
SCORING = ("compose/bounded.py", "evaluate/plan.py", "evaluate/score.py")
NO_BEARING = {f"polycast/{name}.py" for name in ("__init__", "core/catalog", "core/errors", "core/plugins")}

Files = dict[str, bytes]  # by path from a root


class Code(msgspec.Struct, frozen=True):
    name: str
    reference: str  # a name, or `file.py:Class` from `root`
    digest: str
    root: str = ""
    files: Files = {}

    @classmethod
    def of(cls, reference: str) -> "Code":
        name, kind = catalog.lookup(reference)
        modules = [sys.modules.get(base.__module__) for base in kind.__mro__]
        paths = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
        ours = _polycast_digest(tuple(path for path in paths if path.is_relative_to(SOURCE_ROOT / "polycast")))
        if in_file := plugins.split(reference):
            file, roots = in_file[0].resolve(), plugins.search_path(in_file[0].resolve())
            files = _with_imports([file], roots, lambda top: top != "polycast")
            inside = f"{file.relative_to(roots[0]).as_posix()}:{in_file[1]}"
            return cls(name, inside, _digest(files, ours, in_file[1]), str(roots[0]), files)
        files = {}
        if name not in catalog.CATALOG:  # an entry point, whose package is part of its code
            parts = kind.__module__.split(".")
            root = paths[0].parents[len(parts) - (paths[0].stem != "__init__")]
            files = _with_imports(paths[:1], [root], lambda top: top == parts[0])
        return cls(name, name, _digest(files, ours))

    def reach(self, scratch: Path) -> str:
        """The reference by which this machine finds the code: where it was, or else copied into `scratch`."""
        if not self.files:
            return self.reference
        root = Path(self.root)
        if not all((root / name).is_file() and (root / name).read_bytes() == self.files[name] for name in self.files):
            root = scratch / self.digest
            for name, content in self.files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(content)
        return str(root / self.reference)


@cache
def _polycast_digest(paths: tuple[Path, ...]) -> str:
    """Of the part of Polycast that a model runs on, so that a change to one network reruns no other."""
    starts = [*paths, *(SOURCE_ROOT / "polycast" / name for name in SCORING)]
    if any(path.parent.name == "compose" for path in paths):  # it may be made of any other model
        modules = (entry.path.partition(":")[0].replace(".", "/") for entry in catalog.CATALOG.values())
        starts += [SOURCE_ROOT / "polycast" / f"{module}.py" for module in modules]
    return _digest(_with_imports(starts, [SOURCE_ROOT], lambda top: top == "polycast"))


def _digest(files: Files, *more: str) -> str:
    """Comments and layout do not count."""
    texts = [_parsed(files[name])[0] for name in sorted(files)]
    return hashlib.sha256(msgspec.json.encode([texts, more])).hexdigest()[:16]


def _with_imports(starts: Iterable[Path], roots: list[Path], follows: Callable[[str], bool]) -> Files:
    """These files, and those under the roots that they import, at any depth."""
    files: Files = {}
    waiting = list(starts)
    while waiting:
        path = waiting.pop()
        name = path.relative_to(roots[0]).as_posix()
        if name in files or name in NO_BEARING or path.suffix != ".py" or not path.is_file():
            continue
        try:
            files[name] = path.read_bytes()
        except OSError as error:
            raise FileError(f"Cannot read {path}: {error.strerror}.") from None
        waiting += [roots[0] / folder / "__init__.py" for folder in Path(name).parents[:-1]]
        for level, module in _parsed(files[name])[1]:
            if level:
                bases = [base for base in path.parents[level - 1 : level] if base.is_relative_to(roots[0])]
            else:
                bases = roots if follows(module[0]) else []
            for place in (base.joinpath(*module) for base in bases):
                waiting += [place / "__init__.py", *([place.with_name(f"{place.name}.py")] if module else [])]
    return files


@cache
def _parsed(content: bytes) -> tuple[str, list[tuple[int, list[str]]]]:
    """The code in a standard form, and each module that it may import, with its number of leading dots."""
    try:
        tree = ast.parse(decode_source(content))
    except (SyntaxError, ValueError):  # a file that is named, and never imported
        return content.hex(), []
    return ast.unparse(tree), list(_imports(tree))


def _imports(tree: ast.AST) -> Iterator[tuple[int, list[str]]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            yield node.level, module
            yield from ((node.level, [*module, alias.name]) for alias in node.names)
