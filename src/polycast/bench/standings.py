"""How each model did in each cell of a grid."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from polycast.bench import statistics
from polycast.bench.job import BASELINE, Result, loss_behind
from polycast.bench.store import Row, Sheet, Store
from polycast.core.errors import SettingError, suggest
from polycast.evaluate import tfb

FINISHED, FAILED, UNFINISHED = "finished", "failed", "unfinished"


@dataclass(eq=False)
class Standing:
    """It has a score only if every seed finished: the mean of the luckier seeds would flatter it."""

    model: str
    settings: str
    status: str
    results: list[Result] = field(default_factory=list, repr=False)
    reason: str = ""
    mean: float | None = None
    deviation: float | None = None  # over seeds
    badness: float = math.inf  # what it is ranked by: the mean, or how far a coverage is from its level
    rank: int | None = None
    skill: float | None = None
    skill_low: float | None = None
    skill_high: float | None = None
    p_against_best: float | None = None
    published: float | None = None
    seconds: float | None = None  # to fit and forecast, for one seed
    megabytes: float | None = None

    def losses(self, name: str) -> np.ndarray:
        return np.stack([result.loss(name) for result in self.results])


@dataclass(frozen=True)
class Pair:
    better: str
    worse: str
    difference: float
    p: float | None  # corrected for all the pairs of the cell
    p_alone: float | None  # for a pair that was named before the results were seen


@dataclass(frozen=True)
class Contest:
    data: str
    horizon: int
    standings: list[Standing]  # best first
    pairs: list[Pair]
    loss: str  # what skill and the tests are taken on
    failures: list[tuple[str, str, str]]  # model, settings and reason, also of settings that were passed over

    @property
    def name(self) -> str:
        return f"{self.data}, horizon {self.horizon}"


def contests(store: Store, sheet: Sheet, metric: str, all_settings: bool = False) -> Iterator[Contest]:
    for (data, horizon), rows in itertools.groupby(sheet.rows, lambda row: (row.data, row.horizon)):
        standings, failures = [], []
        for row in rows:
            variants = _variants(store, row, metric, named_apart=all_settings)
            failures += [(row.model, each.settings, each.reason) for each in variants if each.status == FAILED]
            standings += variants if all_settings else [_chosen(variants, loss_behind(sheet.metric))]
        standings.sort(key=lambda standing: standing.badness)
        scored = [standing for standing in standings if standing.mean is not None]
        loss = metric if scored and metric in scored[0].results[0].losses else loss_behind(metric)
        yield Contest(data, horizon, standings, _compare(scored, loss), loss, failures)


def rank_among(value: float, values: list[float]) -> int:
    return 1 + sum(other < value for other in values)


def _variants(store: Store, row: Row, metric: str, named_apart: bool) -> list[Standing]:
    found = []
    for variant in row.variants:
        name = f"{row.model} {variant.settings}" if named_apart and len(row.variants) > 1 else row.model
        results = [result for key in variant.keys if (result := store.get(key))]
        if failed := [result for result in results if result.failure]:
            reason = f"Seed {failed[0].job.seed}: {failed[0].failure and failed[0].failure.reason}"
            found.append(Standing(name, variant.settings, FAILED, reason=reason))
        elif len(results) < len(variant.keys):
            found.append(Standing(name, variant.settings, UNFINISHED))
        else:
            found.append(_summed_up(Standing(name, variant.settings, FINISHED, results), row, metric))
    return found or [Standing(row.model, "", UNFINISHED)]


def _summed_up(standing: Standing, row: Row, metric: str) -> Standing:
    results = standing.results
    if metric not in results[0].metrics:
        raise SettingError(f"Unknown metric '{metric}'. {suggest(metric, results[0].metrics)}")
    scores = np.array([result.metrics[metric] for result in results], float)
    if np.isfinite(scores).all():
        standing.mean = float(scores.mean())
        aim = float(metric.removeprefix("coverage_")) if metric.startswith("coverage_") else 0.0
        standing.badness = abs(standing.mean - aim)
        standing.deviation = float((scores - scores[0]).std(ddof=1)) if len(scores) > 1 else None
    standing.seconds = float(np.mean([result.fit_seconds + result.predict_seconds for result in results]))
    standing.megabytes = max(result.memory_bytes for result in results) / 2**20
    if row.published_as:
        standing.published = tfb.published(row.published_as, row.horizon, results[0].job.model, metric)
    return standing


def _chosen(variants: list[Standing], loss: str) -> Standing:
    """The settings that did best on the validation rows. Test rows have no say."""
    if len(variants) > 1 and any(variant.status == UNFINISHED for variant in variants):
        return Standing(variants[0].model, "", UNFINISHED)

    def on_validation(variant: Standing) -> tuple[bool, float]:
        return variant.status != FINISHED, sum(result.validation.get(loss, math.inf) for result in variant.results)

    return min(variants, key=on_validation)


def _compare(scored: list[Standing], loss: str) -> list[Pair]:
    """Fill in ranks, skill and tests. `scored` is in order, best first."""
    if not scored:
        return []
    overlap, losses = scored[0].results[0].overlap, {standing: standing.losses(loss) for standing in scored}
    baseline = next((standing for standing in scored if standing.model == BASELINE), None)
    for standing in scored:
        standing.rank = rank_among(standing.badness, [other.badness for other in scored])
        if baseline and standing is not baseline:
            found = statistics.skill(losses[standing], losses[baseline], overlap)
            standing.skill, standing.skill_low, standing.skill_high = found
    couples = list(itertools.combinations(scored, 2))
    alone = [statistics.p_value(losses[a], losses[b], overlap) for a, b in couples]
    corrected = statistics.holm(alone)
    for standing, p in zip(scored[1:], corrected, strict=False):  # the first couples are the best's
        standing.p_against_best = p
    tested = zip(couples, corrected, alone, strict=True)
    return [Pair(a.model, b.model, b.badness - a.badness, p, p_alone) for (a, b), p, p_alone in tested]
