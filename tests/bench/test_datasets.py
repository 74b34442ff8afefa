import hashlib
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from polycast import DataError, SettingError
from polycast.data import public


@pytest.fixture
def requests(folder, monkeypatch):
    """A server on loopback that has waves.csv as ETTh2.csv. Gives the paths that it was asked for."""
    pytest.importorskip("pooch")
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    content = Path("waves.csv").read_bytes()
    for name in ("ETTh1", "ETTh2"):
        Path(f"{name}.csv").write_bytes(content)
    monkeypatch.setitem(public.SHA256, "ETTh2", hashlib.sha256(content).hexdigest())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("POLYCAST_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("POLYCAST_DATA", str(folder / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield asked
        server.shutdown()


def test_a_name_is_downloaded_once_for_a_grid_and_for_tfb(requests, polycast, grid):
    assert "ETTh2  naive" in polycast("bench", grid('data = "etth2"\nmodels = "naive"'), "--dry-run").out
    words = "tfb --config-path fixed_forecast_config_daily.json --data-name-list ETTh2.csv --model-name naive"
    assert polycast(*words.split()).status == 0
    assert requests == ["/ETTh2.csv"]


@pytest.mark.parametrize(("name", "cause"), [("ETTh1", "by its hash"), ("ETTm1", "404")])
def test_a_wrong_or_absent_file_is_refused_and_not_kept(requests, name, cause):
    with pytest.raises(DataError, match=cause):
        public.locate(name)
    assert not list(Path("cache").iterdir())


def test_nothing_else_is_downloaded(requests):
    Path("ETTm2").touch()
    names = ["ETTm2", "ETTm1.csv", "demo", "-", "absent"]
    assert list(map(public.locate, names)) == names and not requests


def test_the_hashes_are_those_of_the_published_files(public_data):
    assert hashlib.sha256((public_data / "benchmark" / "ETTh1.csv").read_bytes()).hexdigest() == public.SHA256["ETTh1"]


def test_a_missing_extra_gives_its_install_line(polycast, grid, monkeypatch):
    for module in ("pooch", "optuna", "distributed"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SettingError, match=r"\[datasets\]"):
        public.locate("ETTh1")
    assert "[tune]" in polycast("bench", grid('models = "ridge"\ntune = { trials = 2 }')).err
    assert "[cluster]" in polycast("bench", grid('models = "naive"'), "--cluster", "127.0.0.1:1").err
