"""From a grid to its jobs: an entry is one model in one cell."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polycast.api.request import Request
from polycast.bench.cells import Cell, cells
from polycast.bench.code import Code
from polycast.bench.grid import MOST_JOBS, Grid, ModelSpec
from polycast.bench.job import BASELINE, Job, Result, loss_behind
from polycast.bench.spaces import search_space
from polycast.bench.store import Row, Variant
from polycast.bench.tuning import Search
from polycast.core import catalog, plugins
from polycast.core.errors import SettingError, suggest

Settings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Entrant:
    """A model, and how it is run in every cell."""

    label: str
    model: Any  # a name, or a class, which stays as it is if its file is edited in mid-run
    code: Code
    settings: Settings
    seeds: tuple[int, ...]
    choices: dict[str, list[Any]] = field(default_factory=dict)  # the settings that have several values
    space: dict[str, Any] = field(default_factory=dict)
    preset: str | None = None
    levels: tuple[float, ...] = ()
    job_options: dict[str, Any] = field(default_factory=dict)

    def job(self, cell: Cell, varied: Settings, seed: int, scored_on: str) -> Job:
        request = Request.parse(
            [self.model], cell.horizon, settings=self.settings | varied, preset=self.preset, levels=self.levels
        )
        model = request.build(self.model, cell.stem)
        facts = (cell.fingerprint, cell.plan, model.task, model.name, self.code.digest, model.config.to_dict())
        options: dict[str, Any] = {"guarded": model.guarded, "separately": cell.separately, "scored_on": scored_on}
        return Job(*facts, seed, **(options | self.job_options))


class Entry:
    def __init__(self, cell: Cell, entrant: Entrant, search: Search | None = None) -> None:
        self.cell, self.entrant, self.search = cell, entrant, search
        self.variants: dict[str, list[Job]] = {}
        if search is None:
            combinations = itertools.product(*entrant.choices.values())
            self._settle([dict(zip(entrant.choices, values, strict=True)) for values in combinations])

    @property
    def jobs_to_come(self) -> int:
        """Those that cannot be named until the trial in hand has ended."""
        return self.search.trials_left - 1 + len(self.entrant.seeds) if self.search and not self.variants else 0

    def missing(self, known: Callable[[Job], Result | None]) -> list[Job]:
        """The jobs that it is waiting for now. Tuning moves on as far as the known results take it."""
        while self.search and not self.variants:
            if not self.search.trials_left:
                self._settle([self.search.best])
                break
            try:
                trial = self.entrant.job(self.cell, self.search.proposal, self.entrant.seeds[0], "validation")
            except SettingError:
                if self.search.proposal is self.search.best:  # the user's own settings
                    raise
                self.search.tell(None)  # values that clash, such as more heads than width
                continue
            if (result := known(trial)) is None:
                return [trial]
            self.search.tell(result)
        return [job for jobs in self.variants.values() for job in jobs if known(job) is None]

    def row(self) -> Row:
        variants = tuple(Variant(text, tuple(job.key for job in jobs)) for text, jobs in self.variants.items())
        return Row(self.cell.name, self.cell.horizon, self.entrant.label, variants, self.cell.published_as)

    def _settle(self, variants: list[Settings]) -> None:
        # Validation is cheap beside a fit, except where each series has a model of its own.
        scored_on = "test" if self.cell.separately and len(variants) == 1 else "both"
        for varied in variants:
            jobs = [self.entrant.job(self.cell, varied, seed, scored_on) for seed in self.entrant.seeds]
            self.variants[" ".join(f"{key}={value}" for key, value in varied.items())] = jobs


def expand(grid: Grid, folder: Path) -> list[Entry]:
    """Every setting is checked here, before any job runs. Seasonal naive is always added."""
    entrants = [_entrant(spec, grid, folder) for spec in grid.models]
    _check_names(grid, entrants)
    if all(entrant.label != BASELINE for entrant in entrants):
        entrants.append(_entrant(ModelSpec(BASELINE), grid, folder))
    _check_size(grid, entrants)
    return [Entry(cell, entrant, _search(grid, cell, entrant)) for cell in cells(grid, folder) for entrant in entrants]


def _entrant(spec: ModelSpec, grid: Grid, folder: Path) -> Entrant:
    in_file = plugins.split(spec.name)
    reference = f"{folder / in_file[0]}:{in_file[1]}" if in_file else spec.name
    code, settable = Code.of(reference), _settable(reference)
    given = {key: value for key, value in grid.settings.items() if key in settable} | spec.settings
    if empty := [key for key, value in given.items() if value == []]:
        raise SettingError(f"The list of values for {empty[0]} is empty.")
    if spec.space and not grid.tune:
        raise SettingError(f"{code.name} has a space, but the grid has no [tune] with its number of trials.")
    return Entrant(
        label=spec.label or code.name,
        model=catalog.lookup(reference)[1] if in_file else reference,
        code=code,
        settings={key: value for key, value in given.items() if not isinstance(value, list)},
        seeds=tuple(dict.fromkeys(grid.seeds)),
        choices={key: value for key, value in given.items() if isinstance(value, list)},
        space=spec.space,
        preset=grid.preset,
        levels=grid.levels,
    )


def _settable(model: Any) -> tuple[str, ...]:
    name, kind = catalog.lookup(model)
    return () if name in ("naive", BASELINE) else ("lookback", *kind.Config.__struct_fields__)


def _search(grid: Grid, cell: Cell, entrant: Entrant) -> Search | None:
    if not grid.tune or not _settable(entrant.model):
        return None
    asked = entrant.choices | entrant.space
    space = search_space(entrant.model, cell, asked, pinned=entrant.settings)
    return Search(space, asked, grid.tune.trials, loss_behind(grid.metric), entrant.seeds[0]) if space else None


def _check_names(grid: Grid, entrants: list[Entrant]) -> None:
    labels = [entrant.label for entrant in entrants]
    for entrant in entrants:
        if labels.count(entrant.label) > 1 or (entrant.label == BASELINE != entrant.code.name):
            raise SettingError(f"Two models are called '{entrant.label}'. Give one of them a label = \"...\".")
    settable = sorted({"lookback", *(key for entrant in entrants for key in _settable(entrant.model))})
    for key in grid.settings:
        if key not in settable:
            raise SettingError(f"'{key}' is not a setting of any model in the grid. {suggest(key, settable)}")


def _check_size(grid: Grid, entrants: Iterable[Entrant]) -> None:
    cell_count = sum(len(spec.horizons or grid.horizons) for spec in grid.data)
    jobs = cell_count * sum(
        grid.tune.trials + len(grid.seeds)
        if grid.tune
        else len(grid.seeds) * math.prod(map(len, entrant.choices.values()))
        for entrant in entrants
    )
    if jobs > MOST_JOBS:
        count = f"{jobs:,}" if jobs < 10**12 else "over a trillion"
        raise SettingError(f"The grid has {count} jobs, and the limit is {MOST_JOBS:,}. Split it, or use [tune].")
