"""`polycast audit`."""

from typing import Annotated

from typer import Argument, Exit, Option

from polycast.cli.flags import with_flag_groups
from polycast.cli.model_flags import Data, Device, parse_settings
from polycast.cli.read_flags import ReadFlags
from polycast.cli.terminal import plain, show_table
from polycast.core import catalog

TRAINING_STEPS = 40  # enough to move every weight from its start; a leak does not need a good model


@with_flag_groups
def audit(
    model: Annotated[str, Argument(metavar="MODEL", help="A model's name, or FILE.py:CLASS.")],
    reading: ReadFlags,
    data: Data = "demo",
    horizon: Annotated[int, Option(metavar="H", help="Steps to forecast.")] = 24,
    lookback: Annotated[int | None, Option(metavar="L", help="Steps of history that it reads.")] = None,
    set: Annotated[list[str] | None, Option(metavar="KEY=VALUE...", help="See `polycast models NAME`.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For every fit.")] = 2021,
    device: Device = "auto",
) -> None:
    """Check a model for leaks from the future, and for forecasts that do not repeat."""
    from polycast.api.request import Request
    from polycast.bench.audit import Audit
    from polycast.data.read import read

    name, kind = catalog.lookup(model)
    settings = parse_settings(set or [])
    brief = "max_steps" in kind.Config.__struct_fields__ and "num_epochs" not in settings
    settings = ({"max_steps": str(TRAINING_STEPS)} if brief else {}) | settings
    options = {"lookback": lookback, "seed": seed, "device": device, **reading.keywords()}
    request = Request.parse([model], horizon, levels=(), settings=settings, **options)
    dataset = read(data, request.reading)
    findings = list(Audit(lambda: request.build(model, dataset.name).inner, dataset.panel).findings())

    show_table(
        ["check", "result", "largest change"],
        ([each.check, each.verdict, "-" if each.change is None else f"{each.change:.1e}"] for each in findings),
        left=2,
    )
    faults = [f"{each.check.capitalize()}: {each.meaning}" for each in findings if each.verdict == "failed"]
    print("", *map(plain, faults or [f"{name} passed every check."]), sep="\n")
    if faults:
        raise Exit(1)
