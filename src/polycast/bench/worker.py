"""A process that runs jobs one after another, so that a crash or a timeout costs only that job.

It talks over its standard input and output, listens on no port, and ends when its parent does.
"""

import gc
import os
import pickle
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from polycast.bench import machine
from polycast.bench.code import Code
from polycast.bench.job import Failure, Order, Result
from polycast.core import catalog
from polycast.core.errors import PolycastError, TrainingError
from polycast.core.plugins import blaming, seeded

STARTED = "started"
SECONDS_TO_LEAVE = 1


class Worker:
    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self.environment = {**os.environ, **(environment or {})}
        self._process: subprocess.Popen[bytes] | None = None
        self._data: str | None = None  # the fingerprint of the panel that the process holds
        self._digests: dict[str, str] = {}  # of the code that it has imported, which it cannot forget
        self._starting, self._dismissed = threading.Lock(), False

    def run(self, order: Order, panel: Callable[[], bytes]) -> Result:
        """`panel` gives the pickled data, which is sent only when it changes."""
        with self._starting:
            if self._dismissed:
                return Result(order.job, Failure("worker", "The run was stopped."))
            code = order.code
            stale = self._digests.get(code.reference, code.digest) != code.digest
            if stale or self._process is None or self._process.poll() is not None:
                self._start()
            self._digests[code.reference] = code.digest
        process: Any = self._process
        late = threading.Event()

        def stop() -> None:
            late.set()
            process.kill()

        alarm = threading.Timer(min(order.timeout or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX), stop)
        alarm.daemon = True
        try:
            _send(process.stdin, (order, None if self._data == order.job.data else panel()))
            self._data = order.job.data
            if (answer := pickle.load(process.stdout)) == STARTED:  # imports do not count against a job
                alarm.start()
                answer = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._reap()
            died = Failure("worker", f"Its process ended with status {process.returncode}. Was memory short?")
            failure = Failure("timeout", f"Timed out after {order.timeout:g} s.") if late.is_set() else died
            return Result(order.job, failure, machine=machine.describe())
        finally:
            alarm.cancel()
        if late.is_set():
            self._reap()
        return answer

    def dismiss(self) -> None:
        """End the process for good, from any thread, whatever it is doing."""
        with self._starting:
            self._dismissed, process = True, self._process
        if process and process.stdin:
            with suppress(OSError):
                process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_TO_LEAVE)
            process.kill()

    def _reap(self) -> None:
        process, self._process, self._data = self._process, None, None
        self._digests = {}
        if process:
            with suppress(OSError), process:
                process.kill()
            process.wait()

    def _start(self) -> None:
        self._reap()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
            start_new_session=True,  # Ctrl-C is the parent's to answer
        )


def serve() -> None:
    gc.set_threshold(200_000)  # importing torch makes many objects and no garbage
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a model prints is no answer
    scratch = Path(tempfile.gettempdir()) / f"polycast-{os.urandom(8).hex()}"
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(questions, inbox, scratch), daemon=True).start()
    kinds: dict[tuple[str, str], Any] = {}
    panel = None
    while True:
        order, new_panel = inbox.get()
        panel = pickle.loads(new_panel) if new_panel else panel
        try:
            kind = kinds.get(key := (order.code.name, order.code.digest)) or _load(order.code, scratch)
        except PolycastError as error:
            result = Result(order.job, Failure("worker", str(error)))
        else:
            kinds[key], result = kind, _attempt(order, kind, panel, answers)
        _send(answers, replace(result, machine=machine.describe()))


def _listen(questions: IO[bytes], inbox: "queue.SimpleQueue[Any]", scratch: Path) -> None:
    try:
        while True:
            inbox.put(pickle.load(questions))
    finally:  # the parent has gone, and nobody waits for the job in hand
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _load(code: Code, scratch: Path) -> Any:
    reference = code.reach(scratch)
    if Code.of(reference).digest != code.digest:
        raise TrainingError(
            f"The worker has other code for {code.name}. Give it the same versions of Polycast and Python."
        )
    return catalog.lookup(reference)[1]


def _attempt(order: Order, kind: Any, panel: Any, answers: IO[bytes]) -> Result:
    from polycast.bench.execute import execute

    _send(answers, STARTED)
    memory = machine.MemoryGauge()
    if torch := sys.modules.get("torch"):  # a user's network may draw numbers as it forecasts
        torch.manual_seed(order.job.seed)
    try:
        with blaming(order.job.model, TrainingError), seeded(order.job.seed):
            return replace(execute(order.job, kind, panel, order.device), memory_bytes=memory.rise())
    except (PolycastError, MemoryError) as error:
        return Result(order.job, Failure("error", str(error) or "There was not enough memory."))


def _send(stream: IO[bytes], message: Any) -> None:
    pickle.dump(message, stream)
    stream.flush()
