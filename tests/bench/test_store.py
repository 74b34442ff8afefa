import errno
import pickle
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from polycast import FileError
from polycast.bench.job import Failure
from polycast.bench.store import Store

VERSION_1 = Path(__file__).parent / "stores" / "version-1"


@pytest.fixture
def job_file():
    shutil.copytree(VERSION_1, "store")
    return min(path for path in Path("store/jobs").iterdir() if "failed" not in path.name)


def test_a_store_of_version_1_opens(scores):
    board = scores(VERSION_1)
    assert board.status.to_dict() == {"seasonal_naive": "finished", "mean": "finished", "raises": "failed"}
    assert board["mean"].round(4).dropna().to_dict() == {"seasonal_naive": 0.2777, "mean": 1.4764}
    assert board.loc["mean", ["skill", "skill_low", "p_against_best"]].notna().all()


@pytest.mark.parametrize("marker", [False, True])
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda content: content[: len(content) // 2], "cut short"),
        (lambda content: b"", "cut short"),
        (lambda content: pickle.dumps({"format": "polycast-results"}), "never loads pickles"),
        (lambda content: b'{"format": "other", "version": 1}', "not a file of a Polycast result store"),
        (lambda content: b"[1, 2]", "not a file of a Polycast result store"),
        (lambda content: content.replace(b'"version":1', b'"version":2'), "newer format 2"),
        (lambda content: content.replace(b'"checksum":', b'"checksum":1'), "checksum"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_reason(polycast, job_file, marker, spoil, reason):
    path = Path("store/store.json") if marker else job_file
    path.write_bytes(spoil(path.read_bytes()))
    outcome = polycast("leaderboard", "store")
    assert outcome.status == 2 and reason in outcome.err and path.name in outcome.err


def test_what_is_not_a_store_is_refused_and_left_alone(polycast, grid):
    Path("results.pkl").write_bytes(pickle.dumps([]))
    assert "never loads pickles" in polycast("leaderboard", "results.pkl").err
    assert "Run `polycast bench` first" in polycast("leaderboard", "absent").err
    assert "not a result store" in polycast("bench", grid('models = "naive"'), "--store", "library").err
    assert {path.name for path in Path("library").iterdir()} == {"layers", "models"}
    assert "Cannot write" in polycast("bench", "grid.toml", "--store", "waves.csv/store").err


def test_a_full_disk_spoils_nothing(job_file, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[:50])
        raise OSError(errno.ENOSPC, "No space left on device")

    store, before = Store(Path("store")), sorted(Path("store").rglob("*"))
    result = store.get(job_file.stem)
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(FileError, match="No space left"):
        store.put(result)
    assert sorted(Path("store").rglob("*")) == before and store.get(job_file.stem) == result


def test_a_failure_never_replaces_a_finished_job(job_file):
    store = Store(Path("store"))
    result = store.get(job_file.stem)
    store.put(finished := replace(result, job=replace(result.job, seed=7)))
    store.put(replace(finished, failure=Failure("timeout", "Late.")))
    assert store.get(finished.job.key).failure is None


def test_a_grids_name_stays_inside_the_store(polycast, job_file):
    store = Store(Path("store"))
    store.put_sheet(replace(store.sheet(), name="../../up"))
    assert len(list(Path("store/grids").iterdir())) == 2
    assert "Pick one with --grid" in polycast("leaderboard", "store").err
    assert polycast("leaderboard", "store", "--grid", "../../up").status == 0
