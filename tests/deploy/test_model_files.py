import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import polycast
from polycast import store
from polycast.core import limits

PREDICT = "predict m.polycast data.csv"


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


@pytest.fixture(autouse=True)
def saved(in_own_folder, make_table):
    make_table().to_csv("data.csv", index=False)
    polycast.Forecaster("ridge", 6).fit("data.csv").save("m.polycast")
    return Path("m.polycast")


@pytest.mark.parametrize("kept", [0.001, 0.1, 0.5, 0.9999])
def test_a_file_cut_short(cli, saved, kept):
    content = saved.read_bytes()
    saved.write_bytes(content[: max(9, int(kept * len(content)))])
    assert cli(PREDICT).refused("m.polycast is cut short")


def test_a_flipped_bit_anywhere_is_refused_or_harmless(cli, saved):
    content, expected, random = saved.read_bytes(), cli(PREDICT).out, np.random.default_rng(0)
    header = 8 + int.from_bytes(content[:8], "little")
    for place in [*random.integers(header, size=150), *random.integers(header, len(content), 10)]:
        spoiled = bytearray(content)
        spoiled[place] ^= 1 << random.integers(8)
        saved.write_bytes(spoiled)
        done = cli(PREDICT)
        assert done.out == expected or done.refused("m.polycast")


def test_a_shape_that_was_altered(cli, saved):
    content = saved.read_bytes()
    saved.write_bytes(content.replace(b'"shape":[2,4,1]', b'"shape":[4,2,1]'))
    assert saved.read_bytes() != content and cli(PREDICT).refused("damaged")


def test_a_pickle_is_never_loaded(cli, saved):
    saved.write_bytes(pickle.dumps(Trap()))
    assert cli(PREDICT).refused("pickle")
    with zipfile.ZipFile(saved, "w") as archive:  # as torch.save writes
        archive.writestr("model/data.pkl", pickle.dumps(Trap()))
    assert cli("export m.polycast m.onnx").refused("pickle")
    assert not Path("sprung").exists()


def test_foreign_files(cli, saved):
    assert cli("predict data.csv m.polycast").refused("data.csv is not a Polycast model")
    assert cli("predict absent data.csv").refused("Cannot read absent")
    assert cli("predict . data.csv").refused("Cannot read .")
    save_file({"weight": np.ones(3)}, saved)
    assert cli(PREDICT).refused("not a Polycast model")
    saved.write_bytes(b"")
    assert cli(PREDICT).refused("empty")


def test_a_newer_format(cli, saved, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(store, "VERSION", store.VERSION + 1)
        polycast.load(saved).save(saved)
    assert cli(PREDICT).refused("newer format", "Upgrade")


def test_a_file_past_the_limit(cli, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_FILE_BYTES", 100)
    assert cli(PREDICT).refused("larger than")


def test_a_file_cannot_name_code_to_run(cli, saved):
    Path("own.py").write_text("open('sprung', 'w')\nclass Own: ...")
    state = store.read_model(saved)
    for name in ("own.py:Own", "own:Own"):
        state["model"]["inner"]["name"] = name
        store.write_model(state, saved)
        assert cli(PREDICT).refused()
    assert not Path("sprung").exists()


@pytest.mark.parametrize("part", ["task", "model", "memory", "verdict"])
def test_a_missing_part(cli, saved, part):
    state = store.read_model(saved)
    del state[part]
    store.write_model(state, saved)
    assert cli(PREDICT).refused("m.polycast")
