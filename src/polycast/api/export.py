"""A fitted forecaster as one ONNX file that runs without Polycast."""

import json
from typing import TYPE_CHECKING

import numpy as np

from polycast.compose.bounded import Bounded
from polycast.core.errors import FileError, SettingError, listing
from polycast.core.files import PathLike, atomic, check_outputs
from polycast.core.panel import Panel
from polycast.core.windows import Windows, thin
from polycast.neural.onnx.convert import convert, require_tools, run
from polycast.neural.onnx.graph import Graph
from polycast.neural.onnx.twins import leaves, traceable

if TYPE_CHECKING:
    from polycast.api.forecaster import Forecaster

TOLERANCE = 1e-4  # of a series' scale
IDS_CHECKED = 16


def export(forecaster: "Forecaster", path: PathLike) -> float:
    """Write the file, once onnxruntime has been seen to agree with `predict` on the latest rows.

    Returns their largest difference, as a share of the series' scale.
    """
    model, memory = forecaster.model, forecaster.memory
    check_outputs([path])
    _refuse_untraceable(model)
    require_tools()
    sample = memory.latest.select(thin(np.arange(len(memory.latest.starts)), IDS_CHECKED))
    ahead = _continued(sample, model.task.horizon)
    inputs = graph_inputs(ahead, memory.numbers(sample), model)
    outputs = ["forecast", *model.task.bound_names]
    try:
        graph = Graph(model, memory.scaling, memory.latest)
        content = convert(graph, inputs, outputs, _metadata(model, memory.latest, outputs))
        found = np.stack(run(content, inputs)).swapaxes(2, 3)
    except Exception as error:  # torch, protobuf and onnxruntime share no narrower class
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise SettingError(f"{model.summary()} cannot be exported to ONNX: {cause:.300}") from error

    windows = Windows(ahead, memory.scaling.extended(memory.latest, sample))
    batch = windows.batch(ahead.ends - model.task.horizon, model.lookback, model.task.horizon)
    gaps = (np.abs(found - batch.own_units(model.predict(batch))) / batch.scale).max(axis=(0, 2, 3))
    # The median, since rounding may break a tie in a network's top-k the other way for the odd id.
    if not np.median(gaps) <= TOLERANCE:
        raise FileError(
            f"{path} was not written: in onnxruntime, {model.summary()} differs from predict by "
            f"{gaps.max():.1g} of a series' scale, and {TOLERANCE:g} is allowed."
        )
    with atomic(path) as scratch:
        scratch.write_bytes(content)
    return float(gaps.max())


def graph_inputs(ahead: Panel, numbers: np.ndarray, model: Bounded) -> dict[str, np.ndarray]:
    """What the file takes, from a panel that ends in the horizon's rows. `numbers` are those of its ids."""
    schema, horizon = ahead.schema, model.task.horizon
    rows = ahead.ends[:, None] - np.arange(model.lookback + horizon, 0, -1)
    absent, rows = rows < ahead.starts[:, None], rows.clip(ahead.starts[:, None])
    values = np.where(absent[..., None], np.nan, ahead.values.T[rows])
    observed = len(schema.targets + schema.past)
    inputs = {"history": values[:, :-horizon, :observed], "time": schema.step.wall(ahead.times[rows]).view(np.int64)}
    if schema.known:
        inputs["known"] = values[..., observed:]
    if ahead.ids is not None:
        inputs["id"] = numbers
    return {name: np.ascontiguousarray(array) for name, array in inputs.items()}


def _refuse_untraceable(model: Bounded) -> None:
    if names := listing(dict.fromkeys(leaf.name for leaf in leaves(model) if not traceable(leaf))):
        whose = f", in this {model.name} model," * (names != model.name)
        raise SettingError(
            f"{names}{whose} cannot be exported to ONNX. The networks, ridge and the naive models can: "
            "fit one of them, or auto with --effort fast."
        )


def _continued(latest: Panel, horizon: int) -> Panel:
    """The known inputs keep their last values, which will do for a check."""
    known = latest.values[len(latest.values) - len(latest.schema.known) :, latest.ends - 1]
    return latest.continued(known.T[..., None].repeat(horizon, axis=2))


def _metadata(model: Bounded, latest: Panel, outputs: list[str]) -> dict[str, str]:
    schema = latest.schema
    facts = {
        "model": model.summary(),
        "lookback": model.lookback,
        "horizon": model.task.horizon,
        "history": schema.targets + schema.past,
        "known": schema.known,
        "targets": schema.targets,
        "outputs": outputs,
        "ids": None if latest.ids is None else latest.ids.tolist(),
        "step": schema.step.freq,
        "zone": schema.step.zone,
    }
    return {"polycast": json.dumps(facts)}
