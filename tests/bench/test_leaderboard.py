import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from polycast.bench import statistics
from polycast.bench.store import Store

HOSTILE = "=<script>|a_b & \\input{x} 5% [l](u)\x1b[2J\n"


def overlapping(random, windows, overlap):
    """Losses of windows that each average `overlap` rows."""
    return np.convolve(random.exponential(size=windows + overlap - 1), np.ones(overlap) / overlap, "valid")[None]


@pytest.mark.parametrize(("windows", "overlap"), [(171, 24), (2785, 96), (300, 1)])
def test_equal_models_are_rarely_told_apart_and_unequal_ones_mostly(windows, overlap):
    random = np.random.default_rng(0)
    pairs = [[overlapping(random, windows, overlap) for _ in range(2)] for _ in range(400)]
    assert 0.02 < np.mean([statistics.p_value(a, b, overlap) < 0.05 for a, b in pairs]) < 0.09
    assert np.mean([statistics.p_value(a, b + 0.6, overlap) < 0.05 for a, b in pairs]) > 0.9


def test_a_lucky_seed_is_no_evidence():
    losses = overlapping(np.random.default_rng(0), 500, 4)
    assert statistics.p_value(losses + np.array([[-0.3], [0.1], [0.05]]), losses, 4) > 0.5
    assert statistics.p_value(losses + np.array([[-0.05], [-0.051], [-0.049]]), losses, 4) < 0.001


def test_too_few_windows_give_no_test_and_no_bounds():
    own, baseline = np.full((1, 30), 1.0), np.full((1, 30), 4.0)
    assert statistics.p_value(own, baseline, 24) is None
    assert statistics.skill(own, baseline, 24) == (0.75, None, None)


def test_skill_bounds_mostly_hold_the_truth(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 100)
    random = np.random.default_rng(0)
    found = [statistics.skill(0.7 * overlapping(random, 400, 24), overlapping(random, 400, 24), 24) for _ in range(200)]
    assert 0.9 <= np.mean([low < 0.3 < high for _, low, high in found]) < 0.99


def test_holm():
    assert statistics.holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])


@pytest.fixture
def store():
    return Store(shutil.copytree(Path(__file__).parent / "stores" / "version-1", Path("store")))


def rewrite(store, change):
    sheet = store.sheet()
    store.put_sheet(replace(sheet, rows=tuple(change(sheet.rows))))


def test_users_text_stays_text_in_every_format(polycast, store):
    rewrite(store, lambda rows: [replace(row, data=HOSTILE, model=HOSTILE + row.model) for row in rows])
    text = {name: polycast("leaderboard", "store", "--format", name).out for name in ("html", "latex", "markdown")}
    text["terminal"] = polycast("leaderboard", "store").out
    assert not any("\x1b" in each for each in text.values())
    assert "<script>" not in text["html"] and "=&lt;script&gt;|a_b &amp;" in text["html"]
    assert r"\textless{}script\textgreater{}\textbar{}a\_b \& \textbackslash{}input\{x\} 5\%" in text["latex"]
    assert r"=\<script\>\|a_b \& \\input{x} 5% \[l\](u)" in text["markdown"]
    assert all("failed" in each for each in text.values())
    polycast("leaderboard", "store", "--out", "board.csv")
    assert set(pd.read_csv("board.csv")["data"]) == {"'" + HOSTILE}


def test_a_model_that_failed_anywhere_has_no_overall_rank(polycast, store):
    def with_second_cell(rows):
        finished = rows[0].variants
        return [*rows, *(replace(row, horizon=7, variants=finished) for row in rows)]

    rewrite(store, with_second_cell)
    overall = polycast("leaderboard", "store").out.split("Overall")[1].split("\n\n")[0].splitlines()
    assert overall[-1].split()[:7] == ["raises", "no", "score", "in", "1", "of", "2"]


def test_pairs_and_other_metrics(polycast, store, scores):
    assert "every pair" in polycast("leaderboard", "store", "--pairs").out
    assert polycast("leaderboard", "store", "--pairs", "--format", "csv").out.count("seasonal_naive,mean") == 1
    assert scores("store", "--metric", "mase")["mean"]["mean"] != scores("store")["mean"]["mean"]
    assert "Did you mean 'mase'" in polycast("leaderboard", "store", "--metric", "masee").err
    assert "End it with" in polycast("leaderboard", "store", "--out", "board.pdf").err


def test_a_published_score_stands_only_beside_the_same_windows(polycast, grid, scores, public_data):
    text = f'data = "{public_data / "benchmark" / "ILI.csv"}"\nhorizons = 24\n'
    text += 'models = ["dlinear", "naive"]\nprotocol = "tfb"\n'
    polycast("bench", grid(text + "[settings]\nmax_steps = 1"))
    board = scores()
    assert board.published.dropna().to_dict() == {"dlinear": 2.208}
    assert board["mean"]["naive"] == pytest.approx(6.1819871, rel=1e-5)

    from polycast.bench.cells import cells
    from polycast.bench.grid import read_grid

    for other in ("stride = 2", 'split = "validation"', 'strategy = "fixed"'):
        assert next(cells(read_grid(Path(grid(text + other))), Path())).published_as is None
