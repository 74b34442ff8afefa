"""A running mean of a network's weights, which forecasts better than those of any one step."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

SAMPLES = 25  # in the span of the mean; taking every step would cost more and add nothing


class RunningAverage:
    def __init__(self, live: list[Tensor], span: int) -> None:
        """Over about the last `span` steps. With 0, the live weights stand for themselves."""
        self.live = [tensor for tensor in live if span and tensor.is_floating_point()]
        self.means = [tensor.clone() for tensor in self.live]
        self.span, self.every = span, max(1, span // SAMPLES)

    def add(self, steps: int) -> None:
        """After this many steps."""
        if self.live and (steps - 1) % self.every == 0:
            torch._foreach_lerp_(self.means, self.live, min(1.0, self.every / min(steps, self.span)))

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Inside, the network has the averaged weights."""
        own = [tensor.clone() for tensor in self.live]
        copy(self.means, self.live)
        yield
        copy(own, self.live)


def copy(sources: list[Tensor], targets: list[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)
