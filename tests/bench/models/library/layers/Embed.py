from torch import nn


class Steps(nn.Module):
    def __init__(self, configs):
        super().__init__()
        self.values = nn.Linear(configs.enc_in, configs.d_model)
        self.marks = nn.Linear({"h": 4, "t": 5, "s": 6, "m": 1, "w": 2, "d": 3}[configs.freq], configs.d_model)
        self.gain = getattr(configs, "gain", 1.0)

    def forward(self, x, marks):
        return self.gain * self.values(x) + self.marks(marks)
