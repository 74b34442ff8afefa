"""Each network against TFB's own outputs on random weights (TFB commit a0087ed)."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open

from polycast.core import catalog
from polycast.core.calendar import calendar_features
from polycast.core.step import Step
from polycast.neural.config import Shape

FILES = sorted((Path(__file__).parent / "vectors").glob("*.safetensors"))
STACK = [(r"encoder\.(\d)", r"encoder.layers.\1"), ("embed.values", "embed")]
RENAMES = {
    "dlinear": [("^", "maps.")],
    "itransformer": STACK,
    "patchtst": STACK,
    "duet": [*STACK, ("metric", "mask.metric"), ("router.hidden", "router.clean.0"), ("router.out", "router.clean.2")],
    "informer": [
        (r"encoder\.(\d)", lambda found: f"encoder.{2 * int(found[1])}"),
        (r"distil\.(\d)", lambda found: f"encoder.{2 * int(found[1]) + 1}"),
        ("decoder.norm", "norm"),
    ],
    "autoformer": [("decoder.norm", "norm")],
}
TRAINING_ONLY = ("router.mix", "router.noise", "num_batches_tracked")


def read(path):
    with safe_open(path, "pt") as file:
        return {key: file.get_tensor(key) for key in file.keys()}, file.metadata()  # noqa: SIM118


def our_weights(name, tensors, network):
    weights = {}
    for key in (key for key in tensors if key.startswith("w.")):
        ours = key[2:].replace("ffn_", "ffn.")
        for pattern, replacement in RENAMES[name]:
            ours = re.sub(pattern, replacement, ours)
        if name.endswith(("informer", "autoformer")):
            ours = ours.replace("encoder.norm", f"encoder.{len(network.encoder) - 1}")
        weights[ours] = tensors[key]
    if name == "patchtst":  # our head reads the patch as the slow index
        by_feature = weights["head.weight"].unflatten(1, (network.embed.out_features, -1))
        weights["head.weight"] = by_feature.mT.flatten(1)
    if name == "duet":
        weights["scale"], weights["shift"] = (weights.pop(f"revin.{part}")[:, None] for part in ("weight", "bias"))
        for part in ("seasonal.weight", "seasonal.bias", "trend.weight", "trend.bias"):
            experts = [weights.pop(f"experts.{number}.{part}") for number in range(network.router.experts)]
            weights[f"experts.{part}"] = torch.cat(experts)
    return weights


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_network_matches(path):
    tensors, metadata = read(path)
    settings = json.loads(metadata["config"])
    name, kind = catalog.lookup(path.stem.partition("-")[0])
    history = tensors["history"].mT
    calendar = tensors.get("calendar", torch.zeros(3, 0, 0)).mT
    shape = Shape(settings.pop("lookback"), settings.pop("horizon"), history.shape[1], calendar.shape[1])
    network = kind.Network(kind.Config.parse(settings, name), shape).eval()
    unfilled = network.load_state_dict(our_weights(name, tensors, network), strict=False).missing_keys
    assert [key for key in unfilled if not any(part in key for part in TRAINING_ONLY)] == []

    found = {}
    if getattr(network, "encoder", None) is not None:
        network.encoder.register_forward_hook(lambda _, given, out: found.update(tokens=given[0], encoded=out))
    if name == "informer":
        network.head.register_forward_hook(lambda _, given, out: found.update(decoded=out))
    with torch.no_grad():
        found["forecast"] = network(history, calendar).mT
        if "step.mask" in tensors:
            found.update(mask=network.mask(history), probability=network.mask.probability(history))

    tolerance = 1e-4 if path.stem == "autoformer-deep" else 2e-5
    for key in (key for key in tensors if key == "forecast" or key.startswith("step.")):
        ours, theirs = found[key.removeprefix("step.")], tensors[key]
        # We compute no outputs for calendar tokens, nor for the decoder's label steps.
        theirs = theirs[:, -ours.shape[1] :] if key == "step.decoded" else theirs[:, : ours.shape[1]]
        torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0, msg=lambda text, key=key: f"{key}: {text}")


def test_calendar_matches():
    tensors, metadata = read(Path(__file__).parent / "vectors" / "informer-deep.safetensors")
    for start, expected in zip(json.loads(metadata["starts"]), tensors["calendar"], strict=True):
        times = np.datetime64(start, "us") + np.arange(len(expected)) * np.timedelta64(1, "h")
        np.testing.assert_allclose(calendar_features(times, Step("h")).T, expected, atol=1e-6)
