"""From a module to the bytes of an ONNX file, and running those."""

import contextlib
import io
import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import nn

from polycast.core.errors import require
from polycast.neural.device import borrowed

OPSET = 18


def require_tools() -> ModuleType:
    """Returns onnxruntime."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    require("onnx", "onnx")
    require("onnxscript", "onnx")
    return require("onnxruntime", "onnx")


def convert(
    graph: nn.Module, example: Mapping[str, np.ndarray], outputs: Sequence[str], metadata: Mapping[str, str]
) -> bytes:
    """The first axis of every input and output may have any size."""
    # torch would take an axis of size 1 to be fixed.
    inputs = {name: torch.from_numpy(array[[0, -1]]) for name, array in example.items()}
    with _quiet(), borrowed(torch.device("cpu")):
        program = torch.onnx.export(
            graph.eval(),
            kwargs=inputs,
            dynamic_shapes={name: {0: torch.export.Dim.DYNAMIC} for name in inputs},
            output_names=outputs,
            opset_version=OPSET,
            custom_translation_table={torch.ops.aten._fft_r2c.default: _fourier_product},
            optimize=False,  # its rules take the 1e-10 that guards a division for a zero
            dynamo=True,
            verbose=False,
        )
        assert program is not None
        return _tidied(program.model, metadata)


def run(content: bytes, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    runtime = require_tools()
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # errors are raised as well as logged
    return runtime.InferenceSession(content, options, ["CPUExecutionProvider"]).run(None, dict(inputs))


def _tidied(model: Any, metadata: Mapping[str, str]) -> bytes:
    """Without unused parts, or the stack traces that would give away this machine's paths."""
    from onnxscript import ir, optimizer

    optimizer.remove_unused_nodes(model)
    graph = model.graph
    values = [*graph.inputs, *graph.initializers.values(), *(out for node in graph for out in node.outputs)]
    for part in (graph, *graph, *values):
        part.metadata_props.clear()
    for value in (*graph.inputs, *graph.outputs):
        value.shape = ir.Shape(["batch", *value.shape[1:]])
    model.producer_name = "polycast"
    model.metadata_props.update(metadata)
    return ir.to_proto(model).SerializeToString()


def _fourier_product(x: Any, dim: Sequence[int], normalization: int, onesided: bool) -> Any:
    """rfft over the last axis. onnxruntime's own is off by 6e-4 at length 720; this is accurate."""
    from onnxscript import ir
    from onnxscript import opset18 as op

    if list(dim) != [len(x.shape) - 1] or normalization or not onesided:
        raise NotImplementedError("only a plain rfft over the last axis can be exported")
    length = x.shape[-1]
    angles = -2 * np.pi / length * np.outer(np.arange(length), np.arange(length // 2 + 1))
    parts = (op.Constant(value=ir.tensor(wave(angles).astype(x.dtype.numpy()))) for wave in (np.cos, np.sin))
    return op.Concat(*(op.Unsqueeze(op.MatMul(x, part), [-1]) for part in parts), axis=-1)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    silenced = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(silenced)
