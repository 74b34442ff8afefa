from torch import nn


class Tiny(nn.Module):
    def __init__(self, lookback, horizon, hidden=64):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(lookback, hidden), nn.GELU(), nn.Linear(hidden, horizon))

    def forward(self, history):  # (batch, variables, lookback) to (batch, variables, horizon)
        last = history[..., -1:]
        return self.layers(history - last) + last
