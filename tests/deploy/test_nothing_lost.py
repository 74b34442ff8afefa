import os
import signal
from pathlib import Path

import numpy as np
import pytest

from polycast.store import read_model

FORECAST = "forecast data.csv --horizon 48 --model ridge"
TRAINING = "forecast data.csv --horizon 6 --model mlp --lookback 24 --device cpu --set num_epochs=4 d_model=16"

# The signal arrives when the new content is on disk and has not yet taken the old file's place.
SIGNAL_WHILE_WRITING = "os.fsync = lambda _: (os.kill(os.getpid(), {0}), __import__('time').sleep(60))"
HANDLE_CTRL_C = "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
COUNT_WRITES = "os.fsync = lambda _: os.write(2, b'fsync')"
KILL_AT_THIRD_WRITE = """
writes = iter(range(100))
os.fsync = lambda _: next(writes) == 2 and os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(autouse=True)
def data(in_own_folder, make_table):
    make_table().to_csv("data.csv", index=False)


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr("polycast.compose.bounded.Bounded.fit", lambda *_: pytest.fail("training began"))


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "output",
    [
        *(f"--out old.{ending}" for ending in ("csv", "csv.gz", "parquet", "xlsx", "json")),
        "--save old.polycast",
        "--report old.html",
    ],
)
def test_a_full_disk_leaves_the_older_file(process, output):
    Path(output.split()[1]).write_text("last night's")
    before = files()
    done = process(f"{FORECAST} {output}", "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))")
    assert done.refused("Cannot write old.")
    assert files() == before


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_older_file_and_nothing_else(process, sent):
    Path("old.csv").write_text("last night's")
    before = files()
    done = process(f"{FORECAST} --out old.csv", HANDLE_CTRL_C + SIGNAL_WHILE_WRITING.format(int(sent)))
    assert done.status == 128 + sent and "Traceback" not in done.err
    assert files() == before


def test_a_kill_while_a_model_replaces_itself_leaves_it_whole(cli, process, make_table):
    cli(f"{FORECAST} --save m.polycast")
    make_table(450).to_csv("data.csv", index=False)
    before, update = files(), "predict m.polycast data.csv --update --save m.polycast"
    assert process(update, SIGNAL_WHILE_WRITING.format(int(signal.SIGKILL))).status == -signal.SIGKILL
    assert {name: content for name, content in files().items() if not name.endswith(".part")} == before
    assert cli(update).status == 0 and files()["m.polycast"] != before["m.polycast"]


def test_a_killed_training_resumes_and_ends_with_the_same_weights(process):
    whole = process(f"{TRAINING} --save whole.polycast --checkpoint undisturbed", COUNT_WRITES)
    resumable = f"{TRAINING} --save resumed.polycast --checkpoint progress"
    assert process(resumable, KILL_AT_THIRD_WRITE).status == -signal.SIGKILL
    assert not Path("resumed.polycast").exists()
    resumed = process(resumable, COUNT_WRITES)
    assert resumed.err.count("fsync") == whole.err.count("fsync") - 2  # two epochs were not repeated
    np.testing.assert_equal(read_model("resumed.polycast"), read_model("whole.polycast"))


def test_a_damaged_checkpoint_is_named(cli):
    assert cli(f"{TRAINING} --checkpoint progress").status == 0
    for path in Path("progress").iterdir():
        path.write_bytes(path.read_bytes()[:-100])
    assert cli(f"{TRAINING} --checkpoint progress").refused("checkpoint", "damaged")


@pytest.mark.parametrize(
    "line",
    [
        f"{FORECAST} --out data.csv",
        f"{FORECAST} --out ./folder/../data.csv",
        f"{FORECAST} --out link.csv",
        f"{FORECAST} --save data.csv",
        f"{FORECAST} --report data.csv",
        f"{FORECAST} --out same.csv --save same.csv",
        "backtest data.csv --horizon 6 --model naive --report data.csv",
        "predict m.csv data.csv --out m.csv",
        "predict m.csv data.csv --update --save data.csv",
        "export m.csv m.csv",
    ],
)
def test_an_output_never_replaces_an_input(cli, line):
    cli("forecast data.csv --horizon 6 --model naive --save m.csv")
    Path("folder").mkdir()
    Path("link.csv").symlink_to("data.csv")
    before = files()
    assert cli(line).refused("of this run")
    assert files() == before


@pytest.mark.parametrize(
    "output",
    [
        "--out absent/f.csv",
        "--out f.docx",
        "--save folder",
        "--report data.csv/r.html",
        "--checkpoint data.csv",
        f"--save {'n' * 300}",
    ],
    ids=lambda output: output[:25],
)
def test_a_path_that_cannot_be_written_is_refused_before_training(cli, no_training, output):
    Path("folder").mkdir()
    assert cli(f"{FORECAST} {output}").refused(output.split()[1])


@pytest.mark.parametrize("output", ["--out locked/f.csv", "--checkpoint locked"])
def test_a_locked_folder_is_refused_before_training(cli, no_training, monkeypatch, output):
    Path("locked").mkdir()
    opener = os.open

    def guarded(path, *rest, **keywords):  # chmod would not stop a test that runs as root
        if "locked" in Path(path).parts:
            raise PermissionError(13, "Permission denied")
        return opener(path, *rest, **keywords)

    monkeypatch.setattr(os, "open", guarded)
    assert cli(f"{FORECAST} {output}").refused("locked", "Permission denied")
