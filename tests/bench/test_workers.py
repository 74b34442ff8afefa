"""Runs that are killed, that share a store, and that use a cluster."""

import json
import os
import pickle
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from polycast.bench.entries import expand
from polycast.bench.grid import read_grid
from polycast.bench.job import Order
from polycast.bench.pools import LocalPool
from polycast.bench.worker import Worker

psutil = pytest.importorskip("psutil")

GATED = 'models = ["plain.py:Gated"]\nseeds = [1, 2, 3, 4, 5]'
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
ONE_WORKER = ("--workers", 1, "--threads", 1)


@pytest.fixture
def undisturbed(polycast, grid, scores, fits):
    grid(GATED)
    Path("open").touch()
    assert polycast("bench", "grid.toml", "--store", "undisturbed").status == 0
    Path("open").unlink()
    Path("fits.log").write_text("")
    return scores("undisturbed")


def ended(process):
    try:
        return psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_run_resumes_and_repeats_no_finished_job(undisturbed, polycast, scores, fits, start, until):
    for stop, begun in ((signal.SIGKILL, 3), (signal.SIGINT, 4)):
        run = start("polycast", "bench", "grid.toml", *ONE_WORKER, preexec_fn=hear_ctrl_c)
        until(lambda begun=begun: len(fits()) == begun and len(list(Path().glob("grid.results/jobs/*.json"))) == 2)
        run.send_signal(stop)
        run.wait(60)
        until(lambda: ended(fits()[-1][1]))
        assert set(scores().status) == {"unfinished"}
    Path("open").touch()
    assert polycast("bench", "grid.toml").status == 0
    assert Counter(seed for seed, *_ in fits()) == {1: 1, 2: 1, 3: 3, 4: 1, 5: 1}
    pd.testing.assert_frame_equal(scores(), undisturbed)


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it


def test_two_runs_on_one_store_lose_nothing(undisturbed, scores, fits, start, until):
    runs = [start("polycast", "bench", "grid.toml", *ONE_WORKER) for _ in range(2)]
    until(lambda: sum(seed == 3 for seed, *_ in fits()) == 2)
    Path("open").touch()
    assert [run.wait(120) for run in runs] == [0, 0]
    pd.testing.assert_frame_equal(scores(), undisturbed)


def start_scheduler(folder, start, until):
    file = folder / "scheduler.json"
    scheduler = start("dask", "scheduler", "--port", 0, *LOOPBACK, "--scheduler-file", file, cwd=folder)
    until(lambda: file.exists() and file.read_text().endswith("}"))
    return scheduler, json.loads(file.read_text())["address"]


def test_dask_gives_the_same_scores_with_no_shared_files_and_a_worker_killed(
    undisturbed, folder, scores, fits, start, until
):
    pytest.importorskip("distributed")
    (elsewhere := folder / "elsewhere").mkdir()
    scheduler, address = start_scheduler(elsewhere, start, until)
    run = start("polycast", "bench", "grid.toml", "--cluster", address, stderr=subprocess.PIPE, text=True)
    assert any("Running on 0 Dask workers" in line for line in run.stderr)
    for name in ("waves.csv", "plain.py", "nudge.py"):
        Path(name).unlink()

    one_thread = ("--nthreads", 1, "--no-nanny", "--local-directory", elsewhere)
    workers = [start("dask", "worker", address, *one_thread, *LOOPBACK, cwd=elsewhere) for _ in range(2)]
    until(lambda: {parent for seed, _, parent in fits() if seed >= 3} == {worker.pid for worker in workers})
    everyone = [psutil.Process(each.pid) for each in (scheduler, run, *workers)]
    listening = [link.laddr.ip for each in everyone for link in each.net_connections() if link.status == "LISTEN"]
    assert set(listening) == {"127.0.0.1"}

    lost = next(process for seed, process, parent in fits() if seed >= 3 and parent == workers[0].pid)
    os.kill(workers[0].pid, signal.SIGKILL)
    until(lambda: ended(lost))
    Path("open").touch()
    assert "Traceback" not in run.communicate(timeout=120)[1] and run.returncode == 0
    assert len(fits()) == 6
    pd.testing.assert_frame_equal(scores(), undisturbed)


def test_a_lost_scheduler_gets_one_line(grid, folder, start, until):
    pytest.importorskip("distributed")
    scheduler, address = start_scheduler(folder, start, until)
    words = ("bench", grid('models = "naive"'), "--cluster", address)
    run = start("polycast", *words, stderr=subprocess.PIPE, text=True)
    assert any("Running on" in line for line in run.stderr)
    scheduler.terminate()
    complaint = run.communicate(timeout=120)[1]
    assert run.returncode == 2 and "Lost the scheduler" in complaint and "Traceback" not in complaint


def test_a_lasting_worker_does_not_run_old_code_under_a_new_key(grid):
    def score():
        entry, _ = expand(read_grid(Path(grid('models = "plain.py:Mean"'))), Path())
        ((job,),) = entry.variants.values()
        return worker.run(Order(job, entry.entrant.code), lambda: pickle.dumps(entry.cell.panel)).metrics["mae"]

    worker = Worker()
    before = score()
    Path("nudge.py").write_text("def nudge(seed):\n    return 0\n")
    after = score()
    worker.dismiss()
    assert after < before / 5


def test_a_bad_cluster_address_gets_one_line(polycast, grid):
    pytest.importorskip("distributed")
    outcome = polycast("bench", grid('models = "naive"'), "--cluster", "nonsense://127.0.0.1")
    assert outcome.status == 2 and "No Dask scheduler answers" in outcome.err


@pytest.mark.parametrize(
    ("jobs", "workers", "gpus", "shares"),
    [
        (99, None, [], [("1", "")] * 8),
        (2, None, [], [("4", "")] * 2),
        (99, None, ["0", "3"], [("4", "0"), ("4", "3")]),
        (99, 4, ["0", "3"], [("2", "0"), ("2", "3")] * 2),
    ],
)
def test_cores_and_gpus_are_shared_out(jobs, workers, gpus, shares):
    pool = LocalPool(lambda order: None, jobs, workers, None, gpus, cores=8)
    assert [(w.environment["OMP_NUM_THREADS"], w.environment["CUDA_VISIBLE_DEVICES"]) for w in pool.workers] == shares
