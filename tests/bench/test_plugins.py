import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from torch import nn

import polycast as api
from polycast.bench.code import Code
from polycast.core import catalog, plugins
from polycast.store import read_model, write_model

TINY = Path(__file__).parents[2] / "examples" / "tiny.py"
MIXER = "library/models/Mixer.py:Model"


def test_a_plain_module_learns_from_its_file_or_as_a_class():
    options = {"horizon": 6, "lookback": 30, "max_steps": 200, "hidden": 32, "levels": ()}
    by_file = api.backtest("waves.csv", f"{TINY}:Tiny", **options)
    by_class = api.backtest("waves.csv", runpy.run_path(TINY)["Tiny"], **options)
    assert by_file["tiny"].metrics == by_class["tiny"].metrics
    assert by_file["tiny"].metrics["mse_norm"] < by_file["seasonal_naive"].metrics["mse_norm"] / 2


def test_a_library_network_runs_unchanged_with_the_settings_that_it_reads():
    def score(**settings):
        return api.backtest("waves.csv", MIXER, 6, lookback=14, max_steps=100, lr=0.01, settings=settings)["mixer"]

    usual = score()
    assert usual.metrics["mse_norm"] < 0.6
    assert score(gain="0.5").metrics != usual.metrics
    with pytest.raises(api.SettingError, match="'n_heads' is not a setting of mixer"):
        score(n_heads=2)


def test_a_library_network_runs_on_data_with_no_calendar():
    table = pd.read_csv("waves.csv").drop(columns="date")
    assert len(api.Forecaster(MIXER, 6, max_steps=2).fit(table).predict()) == 12


def test_two_forks_each_get_their_own_layers():
    shutil.copytree("library", "fork")
    embed = Path("fork/layers/Embed.py")
    embed.write_text(embed.read_text().replace('"gain"', '"boost"'))
    fields = [catalog.lookup(name)[1].Config.__struct_fields__ for name in (MIXER, "fork/models/Mixer.py:Model")]
    assert [("gain" in each, "boost" in each) for each in fields] == [(True, False), (False, True)]


def test_a_network_that_draws_from_numpy_as_it_is_built_loads_the_same():
    class Picky(nn.Module):
        def __init__(self, seq_len, pred_len, stride=None):
            super().__init__()
            self.steps, self.map = np.random.permutation(seq_len)[:5].tolist(), nn.Linear(5, pred_len)

        def forward(self, history):
            return self.map(history[..., self.steps])

    model = api.Forecaster(Picky, 3, max_steps=2).fit("waves.csv")
    model.save("m.polycast")
    pd.testing.assert_frame_equal(api.load("m.polycast", classes=[Picky]).predict(), model.predict())


def test_a_saved_model_needs_its_class_given(polycast):
    made = polycast("forecast", "waves.csv", "--horizon", 3, "--model", "plain.py:Mean", "--save", "m.polycast")
    refused = polycast("predict", "m.polycast", "waves.csv")
    assert refused.status == 2 and "'mean'" in refused.err and "--model FILE.py:CLASS" in refused.err
    assert polycast("predict", "m.polycast", "waves.csv", "--model", "plain.py:Mean").out == made.out


@pytest.mark.parametrize("name", ["trap.py:Trap", "trap:Trap", "trap"])
def test_a_model_file_cannot_name_code(name, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    Path("trap.py").write_text("open('sprung', 'w').close()")
    api.Forecaster("naive", 3).fit("waves.csv").save("m.polycast")
    state = read_model("m.polycast")
    state["model"]["inner"]["name"] = name
    write_model(state, "m.polycast")
    with pytest.raises(api.FileError, match="holds no code"):
        api.load("m.polycast")
    assert not Path("sprung").exists()


@pytest.fixture
def installed(folder, monkeypatch):
    (info := folder / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[polycast.models]\nTheir-Mean = plain:Mean\n")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    plugins.installed.cache_clear()
    yield
    plugins.installed.cache_clear()


def test_an_entry_point_is_a_name_like_any_other(installed, polycast, grid, scores):
    model = api.Forecaster("their-mean", 3).fit("waves.csv")
    model.save("m.polycast")
    pd.testing.assert_frame_equal(api.load("m.polycast").predict(), model.predict())
    assert polycast("bench", grid('models = ["their_mean"]')).status == 0
    assert scores().status["their_mean"] == "finished"


def test_a_class_does_not_take_a_catalog_name():
    class DLinear(nn.Linear):
        def __init__(self, lookback, horizon):
            super().__init__(lookback, horizon)

    assert catalog.lookup(DLinear)[0] == "own_dlinear"
    assert catalog.lookup(catalog.lookup("dlinear")[1])[0] == "dlinear"


NETWORK = """from torch import nn
class Net(nn.Module):
    def __init__(self, lookback, horizon{}):
        super().__init__()
        self.map = nn.Linear(lookback, horizon)
    def forward(self, x):
        return {}
"""


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("", "absent.py:Net", "Cannot read absent.py"),
        ("", "net.py", "Name the class too"),
        ("class Net: ...", "net.py:Nett", "Did you mean 'Net'"),
        ("class Net: ...", "net.py:Net", "subclass of torch.nn.Module"),
        ("class Net(:", "net.py:Net", "SyntaxError"),
        ("\nimport absent_library", "net.py:Net", "net.py, line 2: ModuleNotFoundError"),
        (NETWORK.format(", width", "x"), "net.py:Net", "'width', which has no default"),
        (NETWORK.format("", "self.map(x.mT)"), "net.py:Net", "net.py, line 7: RuntimeError"),
        (NETWORK.format("", "self.map(x).mT"), "net.py:Net", "must return (batch, variables, horizon)"),
    ],
)
def test_a_mistake_in_a_model_gets_one_line(polycast, source, name, message):
    Path("net.py").write_text(source)
    outcome = polycast("backtest", "waves.csv", "--horizon", 6, "--model", name)
    assert outcome.status == 2 and message in outcome.err and outcome.err.count("\n") == 1


def test_the_fingerprint_follows_code_and_its_imports_but_not_comments():
    before = Code.of("plain.py:Mean")
    assert set(before.files) == {"plain.py", "nudge.py"}
    assert before.digest != Code.of("plain.py:Gated").digest
    Path("nudge.py").write_text("# A comment.\ndef nudge(seed):\n\n    return seed/100\n")
    assert Code.of("plain.py:Mean").digest == before.digest
    Path("nudge.py").write_text("def nudge(seed):\n    return seed / 50\n")
    assert Code.of("plain.py:Mean").digest != before.digest


def test_code_travels_with_its_imports(folder):
    code = Code.of(MIXER)
    shutil.rmtree("library")
    copy = Code.of(code.reach(folder / "elsewhere"))
    assert (copy.name, copy.digest) == ("mixer", code.digest) and "elsewhere" in copy.root
