import re

import pytest

INPUT, SEED, FUTURE = "same input again", "same seed again", "rows after the cutoff"
WINDOWS, SIZE = "other windows in the batch", "batch size"


def failed(out):
    return set(re.findall(r"^(.*?)  +failed", out, re.MULTILINE))


@pytest.mark.parametrize("model", ["ridge", "duet", "informer", "autoformer", "library/models/Mixer.py:Model"])
def test_an_honest_model_passes(polycast, model):
    brief = [] if model == "ridge" else ["--set", "max_steps=3", "d_model=16"]
    outcome = polycast("audit", model, "waves.csv", "--horizon", 6, "--lookback", 24, *brief)
    assert outcome.status == 0 and outcome.out.count("passed  ") == 5


@pytest.mark.parametrize(
    ("cheat", "caught_by"),
    [
        ("ReadsTheFuture", {FUTURE}),
        ("ReadsTheNextWindow", {FUTURE, WINDOWS, SIZE}),
        ("NormalisesOverTheBatch", {FUTURE, WINDOWS, SIZE}),
        ("CountsTheBatch", {SIZE}),
        ("DropsAShortBatch", {SIZE}),
        ("Jitters", {INPUT}),
        ("IgnoresTheSeed", {SEED}),
    ],
)
def test_each_cheat_is_caught_by_its_own_checks(polycast, cheat, caught_by):
    outcome = polycast("audit", f"cheats.py:{cheat}")
    assert (outcome.status, failed(outcome.out)) == (1, caught_by)
