"""Written to Time-Series-Library's conventions, with its habits: view(), and scaling in place."""

from layers.Embed import Steps
from torch import nn


class Model(nn.Module):
    def __init__(self, configs):
        super().__init__()
        self.task_name, self.steps = configs.task_name, configs.label_len + configs.pred_len
        self.encode, self.decode = Steps(configs), Steps(configs)
        self.mix = nn.Linear(configs.seq_len, self.steps)
        self.head = nn.Sequential(nn.Dropout(configs.dropout), nn.Linear(configs.d_model, configs.c_out))

    def forward(self, x_enc, x_mark_enc, x_dec, x_mark_dec, mask=None):
        assert self.task_name.endswith("forecast") and x_dec.shape[1] == self.steps and not x_dec[:, -1].any()
        x_enc /= 2
        encoded = self.encode(x_enc.view(-1).view(x_enc.shape), x_mark_enc)
        return self.head(self.mix(encoded.mT).mT + self.decode(x_dec, x_mark_dec))
