"""`as_policy`: says how to call a network, a table or a function, and how to read its answer."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...agents.sb3.network import evaluating
from ...core.checks import flag, one_of
from ..envs.layers import is_from_sb3

_RETURNS = "action", "probabilities", "logits", "values"


def is_torch_module(thing: object) -> bool:
    return "torch" in sys.modules and isinstance(thing, sys.modules["torch"].nn.Module)


def as_plain(answer: Any) -> Any:
    """A tensor as an array, and the `(action, None)` of a `predict` as the action."""
    if isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None:
        answer = answer[0]
    if not hasattr(answer, "detach"):
        return answer
    tensor = answer.detach().cpu()  # To the CPU first, as Apple's MPS has no doubles.
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()


class DeclaredPolicy:
    """A policy without memory, and how to ask it. `as_policy` makes one."""

    memoryless = True

    def __init__(self, source: Any, returns: str, batched: bool, takes_mask: bool) -> None:
        self.source, self.returns, self.batched, self.takes_mask = (
            source,
            returns,
            batched,
            takes_mask,
        )
        self.__name__ = getattr(source, "__name__", type(source).__name__)

    def __call__(self, *arguments: Any) -> Any:
        """The source's own answer for an observation, or a batch, and perhaps its mask."""
        source = self.source
        if not callable(source):
            return _looked_up(source, arguments[0])
        module = getattr(source, "__self__", source)  # A module's own method is treated like it.
        if not is_torch_module(module):
            return as_plain(source(*arguments))
        with evaluating(module):
            return as_plain(source(*(_as_tensor(one, module) for one in arguments)))


def as_policy(
    source: Callable[..., Any] | Mapping[Any, Any] | Any,
    *,
    returns: str = "action",
    batched: bool = False,
    takes_mask: bool = False,
) -> DeclaredPolicy:
    """Make a policy of a torch module, a table or a function, and vouch that it has no memory.

    Args:
        source: A torch module, which is given tensors and run in evaluation mode; a function;
            or an array or dict that is indexed by the observation. For a Stable-Baselines3 model,
            this vouches that it was trained on the observations of the env that it is graded on.
        returns: "action", "probabilities", "logits" or "values". The best of the values is played.
            So is the best of the logits, unless you grade with `deterministic=False`. Ties are
            split evenly.
        batched: Whether it takes a batch of observations, and answers with a row for each.
        takes_mask: Whether it takes the action mask as a second argument. No mask is applied to
            its answer.

    Returns:
        A policy for `evaluate`, `explain` and `true_values`.

    Example:
        >>> def any_other_door(obs, mask):
        ...     return [int(door != 1 and allowed) for door, allowed in zip(obs, mask)]
        >>> policy = as_policy(any_other_door, returns="values", takes_mask=True)
        >>> round(evaluate(policy, "MontyHall-v0").value, 4)
        0.6667
    """
    returns, batched, takes_mask = (
        one_of("returns", returns, _RETURNS),
        flag("batched", batched),
        flag("takes_mask", takes_mask),
    )
    if hasattr(source, "detach"):
        source = as_plain(source)
    elif not callable(source) and callable(getattr(source, "act", None)):
        source = getattr(source, "act", None)
    if not (callable(source) or is_from_sb3(source, "BaseAlgorithm")):
        if not isinstance(source, np.ndarray | Mapping | list | tuple):
            raise TypeError(
                f"as_policy takes a torch module, a function, an array or a dict, not {source!r}"
            )
        if takes_mask:
            raise ValueError(
                "a table takes no mask; pass a function that looks it up and applies one"
            )
        source, batched = source if isinstance(source, Mapping) else np.asarray(source), False
    return DeclaredPolicy(source, returns, batched, takes_mask)


def _as_tensor(value: Any, module: Any) -> Any:
    """On the module's device, and of its type of float unless it is a mask or is to be embedded."""
    import torch

    if isinstance(value, dict):
        return {name: _as_tensor(part, module) for name, part in value.items()}
    tensor = torch.tensor(np.asarray(value))
    weights = next(module.parameters(), torch.zeros(0))
    embeds = any(isinstance(part, torch.nn.Embedding) for part in module.modules())
    keeps_type = tensor.dtype == torch.bool or (embeds and not tensor.is_floating_point())
    return (tensor if keeps_type else tensor.to(weights.dtype)).to(weights.device)


def _looked_up(table: Any, obs: Any) -> Any:
    numbers = np.asarray(obs)
    key = tuple(numbers.ravel().tolist()) if numbers.ndim else numbers.item()
    if isinstance(table, np.ndarray):
        index = np.ravel(numbers).astype(np.int64)
        fits = (
            np.array_equal(index, np.ravel(numbers)) and len(index) <= table.ndim <= len(index) + 1
        )
        if not (fits and (index >= 0).all() and (index < table.shape[: len(index)]).all()):
            raise ValueError(
                f"a table of shape {table.shape} has no row for the observation {obs}; "
                'gym.make(..., observation="discrete") gives one whole number'
            )
        return table[tuple(index)]
    for form in key, numbers.tobytes():
        if form in table:
            row = table[form]
            return [row[action] for action in range(len(row))] if isinstance(row, Mapping) else row
    if default := getattr(table, "default_factory", None):  # Indexing would add the key.
        return default()
    raise ValueError(f"the table has no row for the observation {key}")
