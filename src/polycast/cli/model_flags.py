"""The flags that say how to fit a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from polycast.core.errors import SettingError

Data = Annotated[str, Argument(metavar="DATA", help="A file, - for standard input, or demo.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where networks run.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="Write the forecast: .csv, .xlsx, .parquet and more.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page with charts and evidence.")]
Future = Annotated[Path | None, Option(metavar="FILE", help="The known inputs' values over the horizon.")]


@dataclass
class ModelFlags:
    horizon: Annotated[int, Option(metavar="H", help="Steps to forecast.")]
    effort: Annotated[
        str | None, Option(metavar="fast|balanced|best", help="How hard auto tries. [default: balanced]")
    ] = None
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="About how long auto may take.")] = None
    pretrained: Annotated[bool, Option("--pretrained", help="Let auto download and use Chronos-2.")] = False
    level: Annotated[list[float] | None, Option(metavar="PERCENT", help="Of the bounds. [default: 80 95]")] = None
    lookback: Annotated[int | None, Option(metavar="L", help="Steps of history that a model reads.")] = None
    preset: Annotated[str | None, Option(metavar="tfb", help="Use the settings of TFB's published run.")] = None
    set: Annotated[list[str] | None, Option(metavar="KEY=VALUE...", help="See `polycast models NAME`.")] = None
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same result.")] = 2021
    device: Device = "auto"
    checkpoint: Annotated[Path | None, Option(metavar="FOLDER", help="Keep progress here, and resume from it.")] = None

    def keywords(self) -> dict[str, Any]:
        keywords: dict[str, Any] = dict(vars(self), pretrained=self.pretrained or None)
        pairs, levels = keywords.pop("set") or [], keywords.pop("level")
        return keywords | {"settings": parse_settings(pairs)} | ({"levels": levels} if levels else {})


def parse_settings(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise SettingError(f"--set takes KEY=VALUE, such as lr=0.001, not '{pair}'.")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs)}
