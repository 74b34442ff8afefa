"""Where jobs run: on this machine's cores and GPUs, or on a Dask cluster."""

import logging
import pickle
import queue
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Protocol

from polycast.bench.job import Failure, Order, Result
from polycast.bench.worker import Worker
from polycast.core.errors import PolycastError, SettingError, plural, require
from polycast.core.panel import Panel

THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
CONNECT_SECONDS = 15
RETRIES = 2

Known = Callable[[Order], Result | None]  # the result, if another run has stored it meanwhile


class Pool(Protocol):
    summary: str

    def submit(self, order: Order, panel: Panel) -> None: ...

    def next_result(self) -> Result:
        """Wait for whichever job ends first."""

    def close(self) -> None: ...


class LocalPool:
    """One worker for each GPU, or else for each core, and the cores shared out among them."""

    def __init__(
        self, known: Known, jobs: int, workers: int | None, threads: int | None, gpus: list[str], cores: int
    ) -> None:
        count = min(workers or len(gpus) or max(cores // (threads or 1), 1), jobs)
        threads = threads or max(cores // count, 1)
        self.summary = f"{plural(count, 'worker')} of {plural(threads, 'thread')}"
        self.summary += f", on GPU {', '.join(gpus[:count])}" * bool(gpus)
        limits = dict.fromkeys(THREAD_LIMITS, str(threads))
        self.workers = [
            Worker(limits | ({"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}))
            for number in range(count)
        ]
        self._known, self._threads = known, ThreadPoolExecutor(count)
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for worker in self.workers:
            self._idle.put(worker)

    def submit(self, order: Order, panel: Panel) -> None:
        self._threads.submit(self._run, order, panel).add_done_callback(self._ended.put)

    def next_result(self) -> Result:
        return self._ended.get().result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self.workers:
            worker.dismiss()

    def _run(self, order: Order, panel: Panel) -> Result:
        worker = self._idle.get()
        try:
            return self._known(order) or worker.run(order, lambda: pickle.dumps(panel))
        finally:
            self._idle.put(worker)


class ClusterPool:
    """Dask schedules the jobs, and runs those of a lost worker again. Data and code travel with them."""

    def __init__(self, address: str) -> None:
        self.dask, self.address = require("distributed", "cluster"), address
        for log in ("distributed", "distributed.client"):  # or a lost link logs tracebacks
            logging.getLogger(log).setLevel(logging.CRITICAL)
        try:
            self.client = self.dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise SettingError(f"No Dask scheduler answers at {address}: {error!s:.200}") from None
        count = len(self.client.nthreads())
        self.summary = f"{plural(count, 'Dask worker')} at {address}" + ", waiting for one" * (not count)
        self._panels: dict[str, Any] = {}
        self._orders: dict[str, Order] = {}
        self._ended = self.dask.as_completed(loop=self.client.loop)

    def submit(self, order: Order, panel: Panel) -> None:
        if self.client.status not in ("running", "connecting"):
            raise self._lost()
        if order.job.data not in self._panels:
            # A task, since data that is scattered dies with the workers that hold it.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._panels[order.job.data] = self.client.submit(bytes, pickle.dumps(panel), pure=False)
        future = self.client.submit(run_on_dask, order, self._panels[order.job.data], pure=False, retries=RETRIES)
        self._orders[future.key] = order
        self._ended.add(future)

    def next_result(self) -> Result:
        future = next(self._ended)
        job = self._orders.pop(future.key).job
        try:
            return future.result()
        except (CancelledError, self.dask.comm.CommClosedError) as error:
            raise self._lost() from error
        except Exception as error:  # Dask has tried it several times
            return Result(job, Failure("worker", f"{error!s:.300}" or type(error).__name__))

    def close(self) -> None:
        self.client.close()

    def _lost(self) -> PolycastError:
        return PolycastError(f"Lost the scheduler at {self.address}. Finished jobs are kept: run the command again.")


_dask_thread = threading.local()


def run_on_dask(order: Order, panel: bytes) -> Result:
    """Each of a Dask worker's threads has a process of its own, which a timeout can end."""
    if not hasattr(_dask_thread, "worker"):
        _dask_thread.worker = Worker()
    result = _dask_thread.worker.run(order, lambda: panel)
    if result.failure and result.failure.kind == "worker":
        raise PolycastError(result.failure.reason)  # so that Dask tries again
    return result
