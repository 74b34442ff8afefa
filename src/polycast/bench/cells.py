"""The data sets of a grid, read once: a cell is one of them at one horizon."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from polycast.bench.grid import DataSpec, Grid
from polycast.core.errors import DataError, SettingError, listing, suggest
from polycast.core.panel import Panel
from polycast.data.public import locate
from polycast.data.read import Dataset, read, read_frame
from polycast.data.sources import name_of, naming
from polycast.evaluate.plan import Plan


@dataclass(frozen=True, eq=False)
class Cell:
    name: str
    stem: str  # of its file, by which TFB's tables know it
    panel: Panel
    fingerprint: str
    plan: Plan
    horizon: int
    separately: bool = False
    notes: tuple[str, ...] = ()  # on how it was read

    @property
    def published_as(self) -> str | None:
        """Its name among the published scores, if it is scored as they were."""
        whole = self.panel.ids is None and self.panel.schema.columns == self.panel.schema.targets
        return self.stem if whole and self.plan == Plan(protocol="tfb").for_dataset(self.stem) else None


def cells(grid: Grid, folder: Path) -> Iterator[Cell]:
    """Paths are taken from `folder`."""
    seen = set()
    for spec in grid.data:
        dataset = _read(spec, folder, as_is=grid.protocol is not None)
        name = spec.name or " ".join([dataset.name, *map(str, spec.where.values())])
        plan, fingerprint = grid.plan.for_dataset(dataset.name), dataset.panel.fingerprint()
        notes = tuple(f"{name}: {note}" for note in dataset.notes)
        for horizon in dict.fromkeys(spec.horizons or grid.horizons):
            if (name, horizon) in seen:
                raise SettingError(f"Two data sets are called '{name}'. Give one of them a name = \"...\".")
            seen.add((name, horizon))
            yield Cell(name, dataset.name, dataset.panel, fingerprint, plan, horizon, grid.fits_separately, notes)


def _read(spec: DataSpec, folder: Path, as_is: bool) -> Dataset:
    path = locate(spec.path, folder)
    options = structs.replace(spec.reading, as_is=as_is or spec.reading.as_is)
    if not spec.where:
        return read(path, options)
    frame = read_frame(path)
    with naming(path):
        for column, value in spec.where.items():
            if column not in frame:
                raise DataError(f"There is no column '{column}'. {suggest(column, frame.columns)}")
            cells = frame.pop(column)
            frame = frame[(cells == value) | (cells.astype(str) == str(value))]
            if frame.empty:
                raise DataError(f"No row has '{value}' in {column}. It has {listing(cells.unique())}.")
        return replace(read(frame.reset_index(drop=True), options), name=name_of(path))
