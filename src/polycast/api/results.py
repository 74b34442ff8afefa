"""What `predict` and `backtest` return."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from polycast.core.errors import SettingError, suggest
from polycast.core.files import PathLike
from polycast.evaluate.evidence import Evaluation, Outlook
from polycast.evaluate.score import Score


class ForecastTable(pd.DataFrame):
    """A pandas table of `id` (for many ids), `time`, `series`, `forecast` and the bounds.

    A table made from it, by selecting rows for example, is a plain DataFrame.
    """

    _metadata = ["outlook"]  # noqa: RUF012
    outlook: Outlook

    @classmethod
    def of(cls, outlook: Outlook) -> "ForecastTable":
        panel = outlook.panel
        _, ids, targets, horizon = outlook.values.shape
        columns = {} if panel.ids is None else {"id": panel.ids.repeat(targets * horizon)}
        columns["time"] = panel.schema.step.show(outlook.times.repeat(targets, axis=0).ravel())
        columns["series"] = np.tile(np.array(panel.schema.targets, dtype=object).repeat(horizon), ids)
        names = ("forecast", *outlook.task.bound_names)
        table = cls(columns | dict(zip(names, outlook.values.reshape(len(names), -1), strict=True)))
        table.outlook = outlook
        return table

    def plot(self, series: Sequence[str] | str | None = None) -> Any:
        """A Plotly figure of the history, the forecast and its bounds."""
        from polycast.report.figures import plot_outlook

        return plot_outlook(self.outlook, series)

    def report(self, path: PathLike) -> None:
        """Write the forecast and its evidence as one HTML page."""
        from polycast.report.page import write_report

        write_report(self.outlook, path)


class Backtest(Sequence[Score]):
    """One `Score` for each model, found by position or by name."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation

    def __len__(self) -> int:
        return len(self.evaluation.scores)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self.evaluation.scores[key]
        by_name = {score.model.lower(): score for score in self}
        if key.lower() not in by_name:
            raise SettingError(f"'{key}' is not in this backtest. {suggest(key, by_name)}")
        return by_name[key.lower()]

    def table(self) -> pd.DataFrame:
        """Every metric, with a row for each model."""
        return pd.DataFrame(
            [score.metrics for score in self], pd.Index([s.model for s in self], name="model"), dtype=float
        )

    def by_series(self) -> pd.DataFrame:
        panel = self.evaluation.panel
        ids = {} if panel.ids is None else {"id": panel.ids}
        return self._long("by_series", {**ids, "series": panel.schema.targets})

    def by_step(self) -> pd.DataFrame:
        return self._long("by_step", {"step": range(1, self.evaluation.task.horizon + 1)})

    def plot(self) -> Any:
        """A Plotly figure of the error by model and by step ahead."""
        from polycast.report.figures import plot_evaluation

        return plot_evaluation(self.evaluation)

    def report(self, path: PathLike) -> None:
        """Write the backtest as one HTML page."""
        from polycast.report.page import write_report

        write_report(self.evaluation, path)

    def __repr__(self) -> str:
        return repr(self.table()[["mae", "mse", "smape", "mase", "mae_norm", "mse_norm"]])

    def _long(self, part: str, levels: dict[str, Any]) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([[s.model for s in self], *levels.values()], names=["model", *levels])
        parts = [getattr(score, part) for score in self]
        return pd.DataFrame({name: np.ravel([each[name] for each in parts]) for name in parts[0]}, index).reset_index()
