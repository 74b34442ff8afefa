"""Choosing a device, and leaving the caller's torch as it was."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from polycast.core.errors import SettingError
from polycast.neural.config import TrainConfig
from polycast.neural.kernels import release_masks

NARROWEST_FOR_BFLOAT16 = 32


def pick_device(name: str) -> torch.device:
    present: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        return torch.device(next(kind for kind, found in present.items() if found()))
    if not present[name]():
        raise SettingError(f"PyTorch finds no {name} device here. Use --device cpu.")
    return torch.device(name)


def wants_bfloat16(config: TrainConfig, device: torch.device) -> bool:
    """By default only where the hardware multiplies in it, and the products are large enough to gain."""
    if config.precision != "auto":
        return config.precision == "bfloat16"
    if getattr(config, "d_model", 0) < NARROWEST_FOR_BFLOAT16:
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def seed(device: torch.device, value: int) -> None:
    """Unlike torch.manual_seed, touch only the generators that `borrowed` puts back."""
    torch.default_generator.manual_seed(value)
    if device.type != "cpu":
        getattr(torch, device.type).manual_seed(value)


@contextmanager
def borrowed(device: torch.device) -> Iterator[None]:
    """Known torch settings inside, whatever the caller's; theirs and their random state again after."""
    dtype = torch.get_default_dtype()
    others = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(others, device_type=device.type), torch.inference_mode(False), torch.enable_grad():
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            torch.set_default_dtype(dtype)
            release_masks()
