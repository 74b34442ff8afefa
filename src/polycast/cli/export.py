"""`polycast export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from polycast.cli.terminal import tell
from polycast.core.files import check_outputs


def export(
    model_file: Annotated[Path, Argument(metavar="MODEL_FILE", help="From `polycast forecast --save`.")],
    out: Annotated[Path, Argument(metavar="OUT.onnx", help="The file to write.")],
    model: Annotated[
        list[str] | None, Option(metavar="FILE.py:CLASS", help="Your own class, if it was made from one.")
    ] = None,
) -> None:
    """Write a saved model as one ONNX file, with its scaling and bounds."""
    check_outputs([out], [model_file])
    from polycast.api.export import export as write
    from polycast.api.forecaster import load

    gap = write(load(model_file, device="cpu", classes=model or ()), out)
    tell([f"On the latest rows, onnxruntime is within {gap:.1g} of predict, in each series' scale.", f"Wrote {out}"])
