"""Chronos-2's weights as plain data.

Only sizes and safetensors arrays are read. The library's own loader would also follow adapters, pickles and
the names of classes and kernels, wherever a folder's files point.
"""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from polycast.core.errors import FileError
from polycast.core.settings import Depth, Positive, Size

DEFAULT_WEIGHTS = "amazon/chronos-2"
FILES = ("config.json", "model.safetensors")
HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


class Patching(msgspec.Struct, omit_defaults=True):
    context_length: Size
    input_patch_size: Size
    input_patch_stride: Size
    output_patch_size: Size
    quantiles: list[float]
    max_output_patches: Size = 1
    time_encoding_scale: Size | None = None
    use_reg_token: bool = False
    use_arcsinh: bool = False

    def __post_init__(self) -> None:
        if 0.5 not in self.quantiles or self.input_patch_size != self.output_patch_size:
            raise ValueError("it needs a median among its quantiles, and one size of patch")


class Architecture(msgspec.Struct):
    """All that is taken from a config.json."""

    chronos_config: Patching
    d_model: Size
    d_kv: Size
    d_ff: Size
    num_layers: Depth
    num_heads: Depth
    layer_norm_epsilon: Positive = 1e-6
    rope_theta: Positive = 10_000.0
    feed_forward_proj: Literal["relu", "gelu", "silu"] = "relu"


@dataclass(frozen=True, eq=False)
class Pretrained:
    architecture: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def fetch(cls, source: str) -> "Pretrained":
        """From a folder, or else from the hub. What was downloaded once is used without a network call."""
        local = source != DEFAULT_WEIGHTS and (Path(source).is_dir() or not HUB_NAME.fullmatch(source))
        config, weights = (Path(source, name) if local else _download(source, name) for name in FILES)
        try:
            architecture = _known_part(json.loads(config.read_bytes()))
            arrays = {name: tensor.float().numpy() for name, tensor in load_file(weights).items()}
        except (OSError, ValueError, msgspec.ValidationError, SafetensorError) as error:
            raise FileError(f"{source} does not hold a Chronos-2 model as {' and '.join(FILES)}: {error}.") from error
        return cls(architecture, arrays)

    def network(self) -> Any:
        from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model

        tensors = {name: torch.from_numpy(array) for name, array in self.arrays.items()}
        with _quiet():
            config = Chronos2CoreConfig(**_known_part(self.architecture))
            with torch.device("meta"):  # takes no memory, whatever sizes were claimed
                needed = Chronos2Model(config).state_dict()
            expected, found = _shapes(needed), _shapes(tensors)
            if odd := next((name for name in expected | found if expected.get(name) != found.get(name)), None):
                raise FileError(
                    "The Chronos-2 weights do not fit the sizes that their config gives: "
                    f"for {odd:.80}, expected {expected.get(odd)} and found {found.get(odd)}."
                )
            return Chronos2Model.from_pretrained(None, config=config, state_dict=tensors)


def _known_part(config: Any) -> dict[str, Any]:
    return msgspec.to_builtins(msgspec.convert(config, Architecture))


def _shapes(tensors: dict[str, torch.Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def _download(repository: str, name: str) -> Path:
    import huggingface_hub as hub

    try:
        with _quiet():
            cached = hub.try_to_load_from_cache(repository, name)
            return Path(cached if isinstance(cached, str) else hub.hf_hub_download(repository, name))
    except Exception as error:  # the hub passes on those of its HTTP client, which differs by version
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise FileError(
            f"Cannot download {name} of {repository} from Hugging Face: {cause:.160}. "
            "Check the name and the connection, or use --model chronos2 --set weights=FOLDER, "
            f"with {' and '.join(FILES)} in that folder."
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging as chatter

    had_bars, silenced = chatter.is_progress_bar_enabled(), logging.root.manager.disable
    chatter.disable_progress_bar()
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(silenced)
        if had_bars:
            chatter.enable_progress_bar()
