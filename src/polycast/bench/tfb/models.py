"""TFB's model names and hyper-parameters as ours."""

from dataclasses import dataclass
from typing import Any

from polycast.bench.code import Code
from polycast.core import catalog, plugins
from polycast.core.errors import SettingError
from polycast.evaluate import tfb

PACKAGES = ("duet", "time_series_library")
TRAINING = {"batch_size": 32, "lr": 1e-4, "lradj": "type1", "loss": "MSE", "num_epochs": 10, "patience": 3}
NETWORK = {
    "d_model": 512, "d_ff": 2048, "n_heads": 8, "e_layers": 2, "d_layers": 1, "factor": 1, "dropout": 0.1,
    "moving_avg": 25, "patch_len": 16, "stride": 8, "quiet_head": False, "task_name": "short_term_forecast",
}  # fmt: skip
DUET = {
    "dropout": 0.2, "fc_dropout": 0.2, "num_experts": 4, "k": 1, "hidden_size": 256, "CI": True,
    "batch_size": 256, "lr": 0.02, "lradj": "type3", "loss": "Huber", "num_epochs": 100, "patience": 10,
}  # fmt: skip
LOSSES = {"mse": "MSE", "mae": "MAE", "huber": "Huber"}
LOOKBACK = 96


@dataclass(frozen=True)
class Translated:
    name: str  # as TFB's result files have it
    params: dict[str, Any]  # as given
    reference: str
    code: Code
    settings: dict[str, Any]
    horizon: Any  # that the hyper-parameters name, if any
    notes: list[str]


def translate(tfb_name: str, params: dict[str, Any], recommended: dict[str, Any]) -> Translated:
    reference = _reference(tfb_name)
    name, kind = catalog.lookup(reference)
    fields = kind.Config.__struct_fields__
    in_file = plugins.split(tfb_name)
    shown = name if in_file else tfb_name.rpartition(".")[2]
    given, notes = dict(params), []

    horizons = [given.pop(key) for key in ("horizon", "pred_len", "output_chunk_length") if key in given]
    lookbacks = [given.pop(key) for key in ("seq_len", "input_chunk_length", "lookback") if key in given]
    if not given.pop("norm", recommended.get("norm", True)):
        notes.append(f"{shown}: norm is ignored, as Polycast always standardises.")
    if name == "informer" and "task_name" in given:
        given["normalize"] = _is_short_term(given.pop("task_name"))
    if "loss" in given:
        given["loss"] = LOSSES.get(str(given["loss"]).lower(), given["loss"])
    if unread := [key for key in given if key not in fields]:
        notes.append(f"{shown} never reads {', '.join(unread)}: ignored.")

    # TFB's defaults are for the networks that TFB can run. Any other model keeps its own.
    from_tfb = name in tfb.NETWORKS or getattr(kind, "from_library", False)
    defaults = TRAINING | NETWORK | (DUET if name == "duet" else {}) if from_tfb else {}
    settings = {key: value for key, value in (defaults | given).items() if key in fields}
    if lookbacks or "lr" in fields:
        settings["lookback"] = [*lookbacks, recommended.get("input_chunk_length", LOOKBACK)][0]
    return Translated(shown, params, reference, Code.of(reference), settings, [*horizons, None][0], notes)


def _reference(tfb_name: str) -> str:
    package, _, last = tfb_name.rpartition(".")
    if plugins.split(tfb_name):
        return tfb_name
    name = plugins.normal(last)
    ours = name in tfb.NETWORKS if package else name in catalog.CATALOG
    if (ours and (not package or set(PACKAGES) & set(package.split(".")))) or name in plugins.installed():
        return name
    raise SettingError(
        f"Polycast has no {tfb_name}. A network for Time-Series-Library runs unchanged from its own file: "
        f"--model-name path/to/{last}.py:{last} (or :Model, as its class is named). "
        "`polycast models` lists the others, and docs/adding-a-model.md shows how to add one."
    )


def _is_short_term(task: Any) -> bool:
    if task not in ("short_term_forecast", "long_term_forecast"):
        raise SettingError(f"task_name is short_term_forecast or long_term_forecast, not {task!r}.")
    return task == "short_term_forecast"
