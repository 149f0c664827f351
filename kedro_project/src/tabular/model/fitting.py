"""The training loop. An epoch is a fixed number of minibatches, however many rows there are."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn import functional

from tabular.model.network import Ensemble
from tabular.model.options import TrainingOptions

_FOLDS = 8
_MOST_VALIDATION_ROWS = 2000
_MOST_RIDGE_ROWS = 5000
_AVERAGING = 0.95  # of the weights over steps, which evens out the noise of minibatches
_LEAST_GAIN = 0.002  # of the first validation loss


@contextmanager
def repeatable(seed: int = 0) -> Iterator[None]:
    """Seeded and on one thread, since the order of a sum, and so its last bits, follows threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def fit(
    network: Ensemble, inputs: Sequence[Tensor], targets: Tensor, options: TrainingOptions
) -> list[float]:
    """Leave each member with its best weights, and return the validation loss of each epoch.

    Each member is validated on rows that the others learn from, so none is lost to validation.
    """
    rows, members = len(targets), network.members
    order = torch.randperm(rows)
    validation_size = min(rows // _FOLDS or 1, _MOST_VALIDATION_ROWS)
    starts = torch.arange(members)[:, None] * rows // members
    validation_rows = order[(starts + torch.arange(validation_size)) % rows]

    def losses(model: Ensemble, batch: Tensor) -> Tensor:
        return _member_losses(model(*(part[batch] for part in inputs)), targets[batch])

    if targets.is_floating_point():
        sample = order[(starts + torch.arange(validation_size, rows)[:_MOST_RIDGE_ROWS]) % rows]
        values, _ranks, codes = inputs
        network.start_from_ridge(values[sample], codes[sample], targets[sample])
    optimiser = torch.optim.AdamW(
        network.parameters(), options.learning_rate, weight_decay=options.weight_decay, fused=True
    )
    averaged, best = copy.deepcopy(network).eval(), copy.deepcopy(network)
    best_losses = torch.full((members,), torch.inf)
    history: list[float] = []
    best_history: list[float] = []
    batch_shape = (members, min(options.batch_size, rows))
    for _ in range(options.epochs):
        for _ in range(options.batches_per_epoch):
            batch = order[(starts + torch.randint(validation_size, rows, batch_shape)) % rows]
            optimiser.zero_grad()
            torch.autograd.backward(losses(network, batch).sum())
            optimiser.step()
            for mean, weights in zip(averaged.parameters(), network.parameters(), strict=True):
                mean.detach().lerp_(weights.detach(), 1 - _AVERAGING)

        with torch.no_grad():
            current = losses(averaged, validation_rows)
            improved = current < best_losses
            best_losses[improved] = current[improved]
            for kept, mean in zip(best.parameters(), averaged.parameters(), strict=True):
                kept[improved] = mean[improved]
        history.append(current.mean().item())
        best_history.append(best_losses.mean().item())
        if _has_levelled_off(best_history, options.patience):
            break
    network.load_state_dict(best.state_dict())
    return history


def _member_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    if targets.is_floating_point():
        return (outputs.squeeze(2) - targets).square().mean(dim=1)
    return functional.cross_entropy(outputs.transpose(1, 2), targets, reduction="none").mean(dim=1)


def _has_levelled_off(losses: list[float], patience: int) -> bool:
    return len(losses) > patience and losses[-1 - patience] - losses[-1] < _LEAST_GAIN * losses[0]
