"""A grid's standings as tables for people, and as one table for programs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from polycast.bench.standings import FINISHED, Contest, Standing, contests, rank_among
from polycast.bench.store import Sheet, Store

SCALE_FREE = ("_norm", "mape", "wape", "mase")
CSV_COLUMNS = (
    *("model", "settings", "status", "rank", "mean", "deviation", "skill", "skill_low", "skill_high"),
    *("p_against_best", "published", "seconds", "megabytes", "reason"),
)


class Best(str):
    """A cell that is set in bold."""


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    left: int = 1  # the columns that are text, and not numbers


@dataclass(frozen=True)
class Leaderboard:
    name: str
    metric: str
    split: str
    contests: list[Contest] = field(repr=False)

    @classmethod
    def of(cls, store: Store, sheet: Sheet, metric: str | None = None, all_settings: bool = False) -> "Leaderboard":
        metric = metric or sheet.metric
        return cls(sheet.name, metric, sheet.split, list(contests(store, sheet, metric, all_settings)))

    @property
    def legend(self) -> list[str]:
        losses = " or ".join(dict.fromkeys(contest.loss for contest in self.contests))
        return [
            f"{self.metric} is on {self.split} rows: the mean ± the standard deviation over seeds.",
            f"Skill is the share of seasonal naive's {losses} that a model removes, with 95% bounds.",
            "p tests the gap to the best, allowing for overlapping windows, seeds and the number of pairs.",
        ]

    def tables(self, pairs: bool = False) -> Iterator[Table]:
        for contest in self.contests:
            yield self._details(contest)
            if pairs and contest.pairs:
                rows = [[p.better, p.worse, _figure(p.difference), _p(p.p), _p(p.p_alone)] for p in contest.pairs]
                yield Table(f"{contest.name}: every pair", ["better", "worse", "by", "p", "p alone"], rows, left=2)
        if len(self.contests) > 1:
            yield self._overall()
        if failures := [[contest.name, *failure] for contest in self.contests for failure in contest.failures]:
            yield _without_blanks(Table("Failed", ["data", "model", "settings", "reason"], failures, left=4))

    def paper_table(self) -> Table:
        """A row for each data set and horizon, and a column for each model."""
        models = self._by_model()
        rows = [
            [contest.data, str(contest.horizon), *(_score(standings[at]) for standings in models.values())]
            for at, contest in enumerate(self.contests)
        ]
        return Table(f"{self.name}: {self.metric}", ["data", "horizon", *models], rows)

    def frame(self, pairs: bool = False) -> pd.DataFrame:
        """Unrounded, with a row for each model in each cell, or else for each pair."""
        rows = [
            {"data": contest.data, "horizon": contest.horizon, "metric": self.metric}
            | (vars(each) if pairs else {name: getattr(each, name) for name in CSV_COLUMNS})
            for contest in self.contests
            for each in (contest.pairs if pairs else contest.standings)
        ]
        return pd.DataFrame(rows) if pairs else pd.DataFrame(rows).astype({"rank": "Int64"})

    def _details(self, contest: Contest) -> Table:
        header = ["model", "settings", "rank", self.metric, "published", "skill", "p", "seconds", "MB"]
        rows = [
            [
                *(each.model, each.settings, _figure(each.rank, "d"), _score(each), _figure(each.published, "g")),
                *(_skill(each), _p(each.p_against_best), _figure(each.seconds, ".2f")),
                _figure(each.megabytes, ".0f"),
            ]
            for each in contest.standings
        ]
        return _without_blanks(Table(contest.name, header, rows, left=2))

    def _overall(self) -> Table:
        """Only models with a score in every cell are ranked, and only against each other."""
        models = self._by_model()
        means = {name: [each.mean for each in row if each.mean is not None] for name, row in models.items()}
        whole = {name: row for name, row in means.items() if len(row) == len(self.contests)}
        badness = {name: [each.badness for each in models[name]] for name in whole}
        columns = [list(column) for column in zip(*badness.values(), strict=True)]
        ranks = {name: list(map(rank_among, row, columns)) for name, row in badness.items()}
        rows = []
        for name in sorted(ranks, key=lambda name: sum(ranks[name])):
            pooled = np.average(whole[name], weights=[each.results[0].values for each in models[name]])
            average = [float(np.mean(whole[name])), pooled] if self.metric.endswith(SCALE_FREE) else [None, None]
            rows.append([name, f"{np.mean(ranks[name]):.2f}", str(ranks[name].count(1)), *map(_figure, average)])
        rows += [
            [name, f"no score in {len(self.contests) - len(row)} of {len(self.contests)}", "", "", ""]
            for name, row in means.items()
            if name not in whole
        ]
        header = ["model", "mean rank", "wins", f"mean {self.metric}", "pooled over values"]
        return _without_blanks(Table("Overall", header, rows))

    def _by_model(self) -> dict[str, list[Standing]]:
        """Each model's standing in every cell."""
        named = [{standing.model: standing for standing in contest.standings} for contest in self.contests]
        names = sorted({name for standings in named for name in standings})
        return {name: [each.get(name) or Standing(name, "", "absent") for each in named] for name in names}


def _without_blanks(table: Table) -> Table:
    kept = [at for at in range(len(table.header)) if any(row[at] for row in table.rows)]
    rows = [[row[at] or "-" for at in kept] for row in table.rows]
    return Table(table.title, [table.header[at] for at in kept], rows, sum(at < table.left for at in kept))


def _figure(value: float | None, form: str | None = None) -> str:
    if value is None:
        return ""
    return format(value, form or (".3f" if 0.01 <= abs(value) < 1e4 else ".4g"))


def _score(standing: Standing) -> str:
    if standing.mean is None:
        return "undefined" if standing.status == FINISHED else standing.status
    form = ".3f" if 0.01 <= standing.mean < 1e4 else ".3g"
    text = _figure(standing.mean) + ("" if standing.deviation is None else f" ± {standing.deviation:{form}}")
    return Best(text) if standing.rank == 1 else text


def _skill(standing: Standing) -> str:
    bounds = "" if standing.skill_low is None else f" [{standing.skill_low:+.0%}, {standing.skill_high:+.0%}]"
    return _figure(standing.skill, "+.0%") + bounds


def _p(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else _figure(p, ".3f")
