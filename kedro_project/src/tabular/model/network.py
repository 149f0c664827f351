"""Several small networks held in one set of tensors, so that one step trains them all.

Each number enters twice: standardised, which extrapolates, and cut into pieces at its quantiles,
which lets a network learn steps as trees do.
"""

import torch
from torch import Tensor, nn

from tabular.model.options import TrainingOptions
from tabular.model.preprocessing import Preprocessing

_MOST_PIECES = 2048  # a wide table gets fewer for each column
_HIDDEN_REACH = 6  # standard deviations; far outliers would swamp the hidden layers
_MOST_RIDGE_INPUTS = 500


class MemberLinear(nn.Module):
    """A linear layer for each member: (members, rows, inputs) -> (members, rows, outputs)."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain * inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


class Ensemble(nn.Module):
    def __init__(self, columns: Preprocessing, outputs: int, options: TrainingOptions) -> None:
        super().__init__()
        self.members = members = options.members
        self.code_count = columns.code_count
        self.bins = min(options.bins, _MOST_PIECES // max(len(columns.scales), 1))
        plain = columns.value_count + columns.code_count
        self.direct = MemberLinear(members, plain, outputs, gain=0.0)
        self.hidden = nn.Sequential(
            MemberLinear(members, plain + len(columns.scales) * self.bins, options.width),
            nn.ReLU(),
            nn.Dropout(options.dropout),
            MemberLinear(members, options.width, options.width),
            nn.ReLU(),
            MemberLinear(members, options.width, outputs),
        )

    def forward(self, values: Tensor, ranks: Tensor, codes: Tensor) -> Tensor:
        plain = self._plain(values, codes)
        pieces = (ranks[..., None] * self.bins - torch.arange(self.bins)).clamp_(0, 1).sub_(0.5)
        tamed = plain.clamp(-_HIDDEN_REACH, _HIDDEN_REACH)
        outputs: Tensor = self.direct(plain) + self.hidden(torch.cat([tamed, pieces.flatten(2)], 2))
        return outputs

    def _plain(self, values: Tensor, codes: Tensor) -> Tensor:
        one_hot = values.new_zeros(*codes.shape[:2], self.code_count).scatter_(2, codes.long(), 1)
        return torch.cat([values, one_hot], dim=2)

    @torch.no_grad()
    def start_from_ridge(self, values: Tensor, codes: Tensor, targets: Tensor) -> None:
        """Put a ridge regression in the direct path, so that trends carry on past the data."""
        if self.direct.weight.shape[1] > min(_MOST_RIDGE_INPUTS, targets.shape[1] / 2):
            return
        plain = self._plain(values, codes).double()
        penalised = plain.mT @ plain + torch.eye(plain.shape[2])
        self.direct.weight.copy_(
            torch.linalg.solve(penalised, plain.mT @ targets[..., None].double())
        )
