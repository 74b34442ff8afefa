"""Users' own models: a class in a file, an entry point, or a class object."""

import hashlib
import importlib
import pkgutil
import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from polycast.core.errors import PolycastError, SettingError, suggest

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from polycast.core.model import Model

GROUP = "polycast.models"


@cache
def installed() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {normal(point.name): point for point in entry_points(group=GROUP)}


def normal(name: str) -> str:
    return name.lower().replace("-", "_")


def split(reference: str) -> tuple[Path, str] | None:
    """The file and the class of `file.py:Class`, or None for any other name."""
    file, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        raise SettingError(f"Name the class too, as in {reference}:MyNetwork.")
    return (Path(file), name) if file.endswith(".py") else None


def from_file(path: Path, name: str) -> Any:
    try:
        module = _run_file(path.resolve(), path.read_bytes())
    except (OSError, ValueError) as error:
        raise SettingError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    if not hasattr(module, name):
        own = [key for key, found in vars(module).items() if getattr(found, "__module__", "") == module.__name__]
        raise SettingError(f"{path} has no class '{name}'. {suggest(name, own) if own else 'It defines none.'}")
    return getattr(module, name)


def from_entry_point(name: str) -> Any:
    with blaming(f"The installed model '{name}'"):
        return installed()[name].load()


def name_of(kind: type) -> str:
    """The class's name, or its file's where the class is just `Model`, as in Time-Series-Library."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return normal(Path(file).stem if file and kind.__name__ == "Model" else kind.__name__)


def as_model(kind: Any) -> "type[Model]":
    from polycast.core.model import Model

    if isinstance(kind, type) and issubclass(kind, Model):
        if kind.__abstractmethods__:
            raise SettingError(f"{kind.__name__} must define {' and '.join(sorted(kind.__abstractmethods__))}.")
        return kind
    if any(base.__module__ == "torch.nn.modules.module" for base in getattr(kind, "__mro__", ())):
        return pkgutil.resolve_name("polycast.neural.plugins:adapt")(kind)
    found = kind.__name__ if isinstance(kind, type) else f"an object of type {type(kind).__name__}"
    raise SettingError(
        f"A model is a name, or a subclass of torch.nn.Module or polycast.core.model.Model, not {found}."
    )


def search_path(file: Path) -> list[Path]:
    """Where a file's own imports are found: above its package or its `models` folder, and beside it."""
    root = file.parent
    while root != root.parent and ((root / "__init__.py").is_file() or root == file.parent.with_name("models")):
        root = root.parent
    return list(dict.fromkeys([root, file.parent]))


@contextmanager
def blaming(who: str, kind: type[PolycastError] = SettingError) -> Iterator[None]:
    """Turn a fault in users' code into one line that says where it is."""
    try:
        yield
    except (PolycastError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        others = (str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<")
        theirs = [frame for frame in frames if not frame.filename.startswith(others)]
        place = f" at {Path(theirs[-1].filename).name}, line {theirs[-1].lineno}" if theirs else ""
        raise kind(f"{who} failed{place}: {type(error).__name__}: {error!s:.500}") from error


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Users' code often draws from Python's and NumPy's shared generators. Seed them, and put them back."""
    import numpy as np

    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@cache
def _run_file(path: Path, source: bytes) -> ModuleType:
    roots = search_path(path)
    package = ".".join(path.parent.relative_to(roots[0]).parts)
    name = f"_polycast_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    module = ModuleType(f"{package}.{name}" if package else name)
    module.__file__, module.__package__ = str(path), package
    sys.modules[module.__name__] = module
    with _importing_from(roots, keep=module.__name__), blaming(f"Importing {path.name}"):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


@contextmanager
def _importing_from(roots: list[Path], keep: str) -> Iterator[None]:
    """Helpers are forgotten afterwards, so that two forks can each have their own `layers`."""
    folders, before = [str(root) for root in roots], set(sys.modules)
    others = [folder for folder in sys.path if folder not in folders]
    restored = list(dict.fromkeys([*sys.path, *folders]))  # the folders stay, last, for imports made later
    sys.path[:] = [*folders, *others]
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in [name for name in set(sys.modules) - before - {keep} if _lies_in(name, roots)]:
            del sys.modules[name]
        sys.path[:] = restored


def _lies_in(name: str, roots: list[Path]) -> bool:
    top = name.partition(".")[0]
    module = vars(sys.modules[top]) if top in sys.modules and top != "polycast" else {}
    places = module.get("__path__") or [module.get("__file__") or ""]
    return any(Path(place).parent in roots for place in places)
