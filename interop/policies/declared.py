"""`as_policy`: says how to call a network, a table or a function, and how to read its answer."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...agents.sb3.network import evaluating
from ...core.checks import flag, one_of
from ..envs.layers import is_from_sb3
from .tables import as_plain, by_state, entry_for, is_table

_RETURNS = "action", "probabilities", "logits", "values"


def is_torch_module(thing: object) -> bool:
    return "torch" in sys.modules and isinstance(thing, sys.modules["torch"].nn.Module)


def is_sb3_model(thing: object) -> bool:
    return is_from_sb3(thing, "BaseAlgorithm")


class DeclaredPolicy:
    """A policy without memory, and how to ask it. `as_policy` makes one."""

    memoryless = True
    takes = "observations"  # Pickles from earlier versions have no such attribute of their own.

    def __init__(self, source: Any, returns: str, batched: bool, takes_mask: bool) -> None:
        self.source, self.returns = source, returns
        self.batched, self.takes_mask = batched, takes_mask
        self.__name__ = getattr(source, "__name__", type(source).__name__)

    def __call__(self, *arguments: Any) -> Any:
        """Returns the source's own answer for an observation or a batch, and perhaps a mask."""
        source = self.source
        if not callable(source):
            return entry_for(source, arguments[0])
        module = getattr(source, "__self__", source)  # A module's own method is treated like it.
        if not is_torch_module(module):
            return as_plain(source(*arguments))
        with evaluating(module):
            return as_plain(source(*(_as_tensor(argument, module) for argument in arguments)))


def as_policy(
    source: Callable[..., Any] | Mapping[Any, Any] | Any,
    *,
    returns: str = "action",
    batched: bool = False,
    takes_mask: bool = False,
    takes: str = "observations",
) -> DeclaredPolicy:
    """Makes a policy of a torch module, a table or a function, and vouches that it has no memory.

    Args:
        source: A torch module, which is given tensors and run in evaluation mode; a function;
            or an array or dict that is indexed by the observation. For a Stable-Baselines3 model,
            this vouches that it was trained on the observations of the env that it is graded on.
        returns: "action", "probabilities", "logits" or "values". The best of the values is played.
            So is the best of the logits, unless you grade with `deterministic=False`. Ties are
            split evenly. Chances and values are in the order of the actions, from the lowest.
        batched: Whether it takes a batch of observations, and answers with a row for each.
        takes_mask: Whether it takes the action mask as a second argument. No mask is applied to
            its answer.
        takes: "observations", or "states" for a function or table that goes by what a problem's
            `observe` returns, or by the names of a table's states.

    Returns:
        A policy for `evaluate`, `explain` and `true_values`.

    Example:
        >>> def any_other_door(obs, mask):
        ...     return [int(door != 1 and allowed) for door, allowed in zip(obs, mask)]
        >>> policy = as_policy(any_other_door, returns="values", takes_mask=True)
        >>> round(evaluate(policy, "MontyHall-v0").value, 4)
        0.6667
    """
    returns = one_of("returns", returns, _RETURNS)
    takes = one_of("takes", takes, ("observations", "states"))
    batched, takes_mask = flag("batched", batched), flag("takes_mask", takes_mask)
    if hasattr(source, "detach"):
        source = as_plain(source)
    elif not callable(source) and callable(getattr(source, "act", None)):
        source = getattr(source, "act", None)
    if not (callable(source) or is_sb3_model(source)):
        if not is_table(source):
            raise TypeError(
                f"as_policy takes a torch module, a function, an array or a dict, not {source!r}"
            )
        if takes_mask:
            raise ValueError(
                "a table takes no mask; pass a function that looks it up and applies one"
            )
        batched = False
        if not isinstance(source, Mapping):
            source = np.asarray(source)
        elif returns != "action":
            source = by_state(source)
    declared = DeclaredPolicy(source, returns, batched, takes_mask)
    declared.takes = takes
    return declared


def _as_tensor(value: Any, module: Any) -> Any:
    """Moves an input to the module's device and dtype. Masks and embedded indices keep theirs."""
    import torch

    if isinstance(value, dict):
        return {name: _as_tensor(part, module) for name, part in value.items()}
    tensor = torch.tensor(np.asarray(value))
    weights = next(module.parameters(), torch.zeros(0))
    embeds = any(isinstance(part, torch.nn.Embedding) for part in module.modules())
    keeps_type = tensor.dtype == torch.bool or (embeds and not tensor.is_floating_point())
    return (tensor if keeps_type else tensor.to(weights.dtype)).to(weights.device)
