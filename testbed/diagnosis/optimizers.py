"""Observes the steps of torch's optimizers, which is the only way to see a script's weights."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def optimizers_that_step() -> Iterator[list[Any]]:
    """Yield a list, to which each optimizer is added when it steps, unless it is there already."""
    stepped: list[Any] = []
    if "torch" not in sys.modules:  # A run imports torch beforehand if the learner uses it.
        yield stepped
        return
    from torch.optim.optimizer import register_optimizer_step_post_hook

    def note(optimizer: Any, *_: Any) -> None:
        if optimizer not in stepped:
            stepped.append(optimizer)

    with register_optimizer_step_post_hook(note):
        yield stepped


def weights_of(optimizers: list[Any]) -> list[Any]:
    """Return the parameters of these optimizers, as NumPy arrays."""
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    tensors = [tensor for group in groups for tensor in group["params"]]
    return [tensor.detach().cpu().double().numpy() for tensor in tensors]
