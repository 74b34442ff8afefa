"""The two operations that cost the networks most, each by the quickest route that the device has."""

from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

SMALLEST_POOL = 2**20
WORTH_A_KERNEL = 2**22  # multiplications; below this, oneDNN's set-up costs more than it saves


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """For inference, prefer oneDNN: on AMD's processors MKL leaves half of AVX-512 idle."""
    if torch.is_grad_enabled() or not (x.is_cpu and _has_onednn()) or torch.compiler.is_compiling():
        return functional.linear(x, weight, bias)
    if torch.jit.is_tracing() or x.numel() * len(weight) < WORTH_A_KERNEL or not torch.backends.mkldnn.enabled:
        return functional.linear(x, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")


@cache
def _has_onednn() -> bool:
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")


class Dropout(nn.Module):
    """On the CPU, drawing a mask costs more than the layer before it, so masks are cut from a long one."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate and x.is_cpu):
            return functional.dropout(x, self.rate, self.training)
        size = x.numel()
        pool = _mask_pool(self.rate, x.dtype, max(SMALLEST_POOL, 1 << (size + size // 4).bit_length()))
        start = int(torch.randint(len(pool) - size, ()))
        return x * pool[start : start + size].view(x.shape)


@lru_cache(maxsize=16)
def _mask_pool(rate: float, dtype: torch.dtype, size: int) -> Tensor:
    kept = np.random.default_rng(size).integers(2**16, size=size, dtype=np.uint16) >= rate * 2**16
    return torch.from_numpy(kept).to(dtype).div_(1 - rate)


release_masks = _mask_pool.cache_clear
