"""Running whatever the store lacks."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from msgspec.structs import replace

from polycast.bench import machine
from polycast.bench.entries import Entry
from polycast.bench.job import Job, Order, Result
from polycast.bench.pools import ClusterPool, LocalPool, Pool
from polycast.bench.store import Store
from polycast.core.errors import SettingError
from polycast.core.runtime import Runtime


@dataclass(frozen=True)
class Resources:
    workers: int | None = None
    threads: int | None = None  # of each worker
    cores: int | None = None
    gpus: list[str] | None = None  # None: all
    cluster: str | None = None
    device: str = "auto"
    timeout: float | None = None  # seconds for each job

    def __post_init__(self) -> None:
        Runtime(device=self.device)  # checks its name
        if self.timeout is not None and not self.timeout > 0:
            raise SettingError(f"A timeout is a number of seconds above 0, not {self.timeout:g}.")


class Run:
    def __init__(self, entries: list[Entry], store: Store, resources: Resources, retry: bool = False) -> None:
        """With `retry`, jobs that failed in an earlier run count as missing."""
        self.entries, self.store, self.resources, self.retry = entries, store, resources, retry
        self.results: dict[str, Result] = {}  # without their arrays, which stay in the store
        self.waiting: dict[str, tuple[Job, list[Entry]]] = {}
        self._tuning = [entry for entry in entries if entry.search]
        for entry in entries:
            self._queue(entry)

    @property
    def left(self) -> int:
        return len(self.waiting) + sum(entry.jobs_to_come for entry in self._tuning)

    def work(self, tell: Callable[[str], None]) -> Iterator[tuple[Entry, Result]]:
        """Yield each job's result once it is safe in the store."""
        if not self.waiting:
            return
        with closing(self._pool()) as pool:
            tell(f"Running on {pool.summary}.")
            self._submit(pool, list(self.waiting))
            while self.waiting:
                result = pool.next_result()
                self.store.put(result)
                self._remember(result)
                _, entries = self.waiting.pop(result.job.key)
                for entry in entries:
                    if entry.jobs_to_come:
                        self._submit(pool, self._queue(entry))
                yield entries[0], result

    def _queue(self, entry: Entry) -> list[str]:
        """Note the jobs that an entry waits for, and return the keys of those that nobody else does."""
        jobs = {job.key: job for job in entry.missing(self._known)}
        new = [key for key in jobs if key not in self.waiting]
        for key, job in jobs.items():
            self.waiting.setdefault(key, (job, []))[1].append(entry)
        return new

    def _known(self, job: Job) -> Result | None:
        if job.key not in self.results and job.key not in self.waiting and (result := self._stored(job)):
            self._remember(result)
        return self.results.get(job.key)

    def _stored(self, job: Job) -> Result | None:
        result = self.store.get(job.key)
        again = result and result.failure and (self.retry or result.failure.kind == "worker")
        return None if again else result

    def _remember(self, result: Result) -> None:
        self.results[result.job.key] = replace(result, losses={}, forecasts=b"")

    def _submit(self, pool: Pool, keys: list[str]) -> None:
        for job, (entry, *_) in map(self.waiting.__getitem__, keys):
            pool.submit(Order(job, entry.entrant.code, self.resources.device, self.resources.timeout), entry.cell.panel)

    def _pool(self) -> Pool:
        asked = self.resources
        if asked.cluster:
            return ClusterPool(asked.cluster)
        gpus = machine.gpus() if asked.gpus is None else asked.gpus
        if asked.device == "cuda" and not gpus:
            raise SettingError("There is no GPU here. Use --device cpu.")
        return LocalPool(
            lambda order: self._stored(order.job),
            self.left,
            asked.workers,
            asked.threads,
            gpus if asked.device in ("auto", "cuda") else [],
            asked.cores or machine.cores(),
        )
