from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import polycast as api
from polycast.bench.store import Store

EXAMPLES = Path(__file__).parents[2] / "examples"


def results(folder="grid.results"):
    return [Store(Path(folder)).get(path.name[:24]) for path in Path(folder).glob("jobs/*.json")]


def test_a_grid_scores_as_backtest_does_and_reruns_only_what_changed(polycast, grid, scores):
    text = 'models = ["ridge", "plain.py:Mean"]\nseeds = [1, 2]\nprotocol = "tfb"'
    listed = polycast("bench", grid(text), "--dry-run")
    assert "6 to run" in listed.err and listed.out.count("waves") == 6 and not Path("grid.results").exists()

    assert "[5 left]" in polycast("bench", "grid.toml").err
    direct = [api.backtest("waves.csv", "plain.py:Mean", 6, protocol="tfb", seed=seed) for seed in (1, 2)]
    expected = [each["mean"].metrics["mse_norm"] for each in direct]
    row = scores().loc["mean"]
    assert [row["mean"], row["deviation"]] == pytest.approx([np.mean(expected), np.std(expected, ddof=1)])
    assert all({"python", "numpy", "polycast"} <= result.machine["versions"].keys() for result in results())

    def to_run():
        return polycast("bench", "grid.toml", "--dry-run").err.splitlines()[-1]

    assert to_run() == "Jobs: 6 finished, 0 to run."
    grid(text.replace("[1, 2]", "[1, 2, 3]"))
    assert to_run() == "Jobs: 6 finished, 3 to run."
    grid(text + "\n[settings]\nshrink = 0.5")
    assert to_run() == "Jobs: 4 finished, 2 to run."
    grid(text)
    Path("nudge.py").write_text("def nudge(seed):\n    return 0\n")
    assert to_run() == "Jobs: 4 finished, 2 to run."
    pd.read_csv("waves.csv").eval("a = a + 1").to_csv("waves.csv", index=False)
    assert to_run() == "Jobs: 0 finished, 6 to run."


def test_failures_are_recorded_and_the_others_go_on(polycast, grid, scores):
    grid('models = ["plain.py:Raises", "naive"]\nseeds = [1, 2]')
    assert polycast("bench", "grid.toml").status == 1
    board = scores()
    assert board.status.to_dict() == {"seasonal_naive": "finished", "naive": "finished", "raises": "failed"}
    assert board.loc["raises", ["mean", "rank", "skill"]].isna().all()
    assert "Seed 2" in board.reason["raises"] and "plain.py, line" in board.reason["raises"]
    assert "5 finished, 1 failed, 0 to run" in polycast("bench", "grid.toml", "--dry-run").err
    assert "5 finished, 1 to run" in polycast("bench", "grid.toml", "--dry-run", "--retry").err


def test_a_timeout_or_a_dead_process_costs_one_job(polycast, grid, scores):
    assert polycast("bench", grid('models = ["plain.py:Hangs", "plain.py:Dies"]\ntimeout = 2')).status == 1
    board = scores()
    assert "Timed out after 2 s" in board.reason["hangs"] and "status 9" in board.reason["dies"]
    assert board.status["seasonal_naive"] == "finished"
    assert "1 finished, 1 failed, 1 to run" in polycast("bench", "grid.toml", "--dry-run").err


def spoil_test_rows():
    table = pd.read_csv("waves.csv")
    table.loc[480:, ["a", "b"]] += 30
    table.to_csv("waves.csv", index=False)


def test_settings_are_chosen_on_validation_rows(polycast, grid, scores):
    spoil_test_rows()
    polycast("bench", grid('models = ["plain.py:Mean"]\nseeds = 0\n[settings]\nshrink = [0.3, 1.0]'))
    every = scores("grid.toml", "--all-settings")["mean"]
    assert every["mean shrink=1.0"] < every["mean shrink=0.3"]
    assert scores().loc["mean", ["settings", "mean"]].tolist() == ["shrink=0.3", every["mean shrink=0.3"]]


def test_tuning_ignores_test_rows_and_resumes(polycast, grid, scores):
    pytest.importorskip("optuna")
    text = 'models = ["plain.py:Tunable", "plain.py:Mean"]\nseeds = [0, 1]\n[tune]\ntrials = 8'
    text = text.replace('"plain.py:Mean"', '{ name = "plain.py:Mean", space = { shrink = { low = 0.1, high = 2.0 } } }')
    assert "22 to run" in polycast("bench", grid(text), "--dry-run").err
    assert polycast("bench", "grid.toml").status == 0
    whole, trials = scores(), [result for result in results() if result.job.scored_on == "validation"]
    assert sorted(trial.job.model for trial in trials) == ["mean"] * 8 + ["tunable"] * 8
    assert not any(trial.metrics for trial in trials)
    best = min((t for t in trials if t.job.model == "tunable"), key=lambda t: t.validation["mse_norm"])
    assert whole.settings["tunable"] == f"lookback={best.job.task.lookback} shrink={best.job.settings['shrink']}"

    for trial in trials[:3]:
        Path(f"grid.results/jobs/{trial.job.key}.json").unlink()
    assert polycast("bench", "grid.toml").err.count(" left] ") == 3
    pd.testing.assert_frame_equal(scores(), whole)

    spoil_test_rows()
    polycast("bench", "grid.toml")
    assert scores().settings.dropna().to_dict() == whole.settings.dropna().to_dict()


def test_a_trial_whose_settings_clash_is_spent_and_the_search_goes_on(polycast, grid, scores):
    pytest.importorskip("optuna")
    model = '{ name = "dlinear", settings = { max_steps = 2, moving_avg = [3, 4, 6] } }'
    assert polycast("bench", grid(f"models = [{model}]\ntune = {{ trials = 6 }}")).status == 0
    assert "moving_avg=3" in scores().settings["dlinear"]


def test_coverage_is_ranked_by_its_distance_from_the_level(polycast, grid, scores):
    polycast("bench", grid('models = ["naive", "ridge", "plain.py:Mean"]\nlevels = 80'))
    assert (scores("grid.toml", "--metric", "coverage_80")["mean"] - 80).abs().is_monotonic_increasing


def test_every_model_has_a_search_space_that_it_accepts(polycast, grid):
    pytest.importorskip("optuna")
    from polycast.bench.entries import expand
    from polycast.bench.grid import read_grid
    from polycast.bench.spaces import SPACES

    *entries, _ = expand(read_grid(Path(grid(f"models = {list(SPACES)}\n[tune]\ntrials = 5"))), Path())
    assert len({tuple(entry.search.space["lookback"]) for entry in entries}) == 1
    for entry in entries:
        for key, values in SPACES[entry.entrant.label].items():
            jobs = [entry.entrant.job(entry.cell, {key: value}, 0, "validation") for value in values]
            assert [job.settings[key] for job in jobs] == values


def test_the_fixed_protocol_fits_each_series_of_a_group_by_itself(polycast, grid, scores):
    random = np.random.default_rng(0)
    table = pd.concat(
        pd.DataFrame({"id": f"s{n}", "kind": "xy"[n % 2], "step": range(40 + n), "y": random.normal(9, 1, 40 + n)})
        for n in range(6)
    )
    table.to_csv("many.csv", index=False)
    data = 'data = [{ path = "many.csv", where = { kind = "y" }, horizons = 4, season = 2 }]'
    polycast("bench", grid(f'{data}\nmodels = ["ridge"]\nprotocol = "tfb"\nstrategy = "fixed"\nmetric = "mase"'))
    alone = [
        api.backtest(series[["step", "y"]], "ridge", 4, protocol="tfb", strategy="fixed", season=2)[0]
        for _, series in table[table.kind == "y"].groupby("id")
    ]
    row = scores().loc["ridge"]
    assert row["data"] == "many y"
    assert row["mean"] == pytest.approx(np.mean([score.metrics["mase"] for score in alone]))


def test_the_examples_expand(polycast, public_data):
    Path("data").symlink_to(public_data / "benchmark")
    for example in EXAMPLES.glob("*.*"):
        Path(example.name).write_bytes(example.read_bytes())
    assert "60 to run" in polycast("bench", "grid.toml", "--dry-run").err
    pytest.importorskip("statsforecast")
    assert "12 to run" in polycast("bench", "m3.toml", "--dry-run").err


def test_the_worked_example_runs_in_small(polycast, grid, scores):
    text = (EXAMPLES / "grid.toml").read_text()
    small = 'data = "waves.csv"\nhorizons = 6\nseeds = 1\n' + text[text.index("models = ") :]
    small = small.replace("tiny.py", str(EXAMPLES / "tiny.py")).replace("max_steps = 300", "max_steps = 2")
    assert polycast("bench", grid(small)).status == 0
    assert sorted(scores()["rank"]) == list(range(1, 11))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models = [", "not a TOML file"),
        ("models = " + "[" * 5000, "not a TOML file"),
        ("#" * 2**20, "larger than a grid file may be"),
        ("", "models"),
        ('model = ["naive"]', "Did you mean 'models'"),
        ('models = ["dlinaer"]', "Did you mean 'dlinear'"),
        ('models = [{ name = "ridge", setting = {} }]', "Did you mean 'settings'"),
        ('models = [{ name = "ridge", settings = { lr = 1 } }]', "'lr' is not a setting of ridge"),
        ('models = ["ridge"]\n[settings]\nlr = 1', "not a setting of any model"),
        ('models = ["ridge"]\n[settings]\nprofile = []', "is empty"),
        ('models = ["ridge"]\n[settings]\nprofile = [1, "x"]', "Bad setting for ridge"),
        ('models = ["ridge", "ridge"]', "Give one of them a label"),
        ('models = [{ name = "ridge", label = "seasonal_naive" }]', "Give one of them a label"),
        ('models = [{ name = "ridge", space = { profile = [1] } }]', "no [tune]"),
        ('models = [{ name = "ridge", space = { profile = [0] } }]\ntune = { trials = 2 }', "search space of ridge"),
        ('models = "naive"\nhorizons = [0]', "horizons[0]"),
        ('models = "naive"\nhorizons = []', "has no horizon"),
        ('models = "naive"\nseeds = [-1]', "seeds[0]"),
        ('models = "naive"\nmetric = "mse_nrom"', "Did you mean 'mse_norm'"),
        ('models = "naive"\ndata = ["waves.csv", "./waves.csv"]', "Two data sets are called 'waves'"),
        ('models = "naive"\ndata = "absent.csv"', "absent.csv: No such file"),
        ('models = "naive"\ndata = { path = "waves.csv", seasn = 7 }', "Did you mean 'season'"),
        ('models = "naive"\ndata = { path = "waves.csv", where = { c = 1 } }', "no column 'c'"),
        (f'models = "ridge"\nseeds = {list(range(999))}\n[settings]\npenalty = {list(range(1, 999))}', "limit is"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_in_a_grid_gets_one_line_before_any_work(polycast, grid, text, message):
    outcome = polycast("bench", grid(text))
    assert outcome.status == 2 and message in outcome.err and outcome.err.count("\n") == 1
    assert not Path("grid.results").exists()
