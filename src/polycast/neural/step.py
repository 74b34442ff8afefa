"""One step of training."""

from functools import cached_property

import torch
from torch import Tensor
from torch.optim.adam import adam

from polycast.neural.config import TrainConfig
from polycast.neural.device import wants_bfloat16
from polycast.neural.feed import Feed
from polycast.neural.losses import LOSSES, masked_loss
from polycast.neural.shell import Shell

STEPS_BEFORE_CAPTURE = 3


class Step:
    """Adam on one batch. Nothing here waits for the device, so CUDA can replay it as a graph.

    It calls the function behind torch.optim.Adam, because constructing the class imports the compiler.
    """

    def __init__(self, shell: Shell, feed: Feed, config: TrainConfig, device: torch.device) -> None:
        self.shell, self.feed, self.config, self.device = shell, feed, config, device
        self.weights = [weight for weight in shell.parameters() if weight.requires_grad]
        self.moments = [[torch.zeros_like(w), torch.zeros_like(w), w.new_zeros(())] for w in self.weights]
        self.lr, self.total_loss = torch.zeros((), device=device), torch.zeros((), device=device)
        self.bfloat16 = wants_bfloat16(config, device)
        self._graph: torch.cuda.CUDAGraph | None = None
        self._captured_cutoffs = torch.zeros(config.batch_size, dtype=torch.int64, device=device)
        self._warm_ups = 0

    def __call__(self, cutoffs: Tensor, lr: float) -> None:
        self.lr.fill_(lr)
        if self.config.cuda_graph and self.device.type == "cuda" and len(cutoffs) == self.config.batch_size:
            self._replay(cutoffs)
        else:
            self._run(cutoffs)

    def _run(self, cutoffs: Tensor) -> None:
        inputs, actual = self.feed(cutoffs)
        with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16, cache_enabled=False):
            forecast = self.shell(*inputs).float()
        if self.feed.has_gaps:
            loss, _ = masked_loss(self.config.loss, forecast, actual)
        else:
            loss = LOSSES[self.config.loss](forecast, actual)
        loss = loss + getattr(self.shell.network, "extra_loss", 0.0)
        gradients = torch.autograd.grad(loss, self.weights, allow_unused=True)
        used = [
            (w, g.contiguous(), *m)
            for w, g, m in zip(self.weights, gradients, self.moments, strict=True)
            if g is not None
        ]
        weights, slopes, means, squares, counts = map(list, zip(*used, strict=True))
        with torch.no_grad():
            self.total_loss += loss
            adam(
                weights, slopes, means, squares, [], counts,
                fused=True, capturable=self.device.type == "cuda", decoupled_weight_decay=True,
                amsgrad=False, beta1=0.9, beta2=0.999, eps=1e-8, maximize=False,
                lr=self.lr, weight_decay=self.config.weight_decay,
            )  # fmt: skip

    @cached_property
    def _side(self) -> torch.cuda.Stream:
        return torch.cuda.Stream()

    def _replay(self, cutoffs: Tensor) -> None:
        self._captured_cutoffs.copy_(cutoffs)
        if self._warm_ups < STEPS_BEFORE_CAPTURE:  # libraries must allocate first, and on a side stream
            self._warm_ups += 1
            self._side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._side):
                self._run(self._captured_cutoffs)
            torch.cuda.current_stream().wait_stream(self._side)
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._side):
                self._run(self._captured_cutoffs)
        self._graph.replay()
