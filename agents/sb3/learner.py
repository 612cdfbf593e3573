"""Stable-Baselines3's algorithms, set up from a preset."""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper

from ...core.checks import flag, known_names, number, one_of, whole_number
from ...core.game import CompiledGame, Game
from ...core.outline import GameOutline
from ...core.spaces import ARRAY_SPACES
from ..features import BY_KIND, MAGNIFIED, PLAIN, checked_features
from ..seed_uses import SeedUse, seed_for
from .by_kind import ByKindPolicy, KindCounts
from .inputs import BoundedInputs, MagnifiedInputs, ScaledInputs
from .network import NetworkAgent, algorithm_class
from .vec_env import GameVecEnv

_MINIMUMS = {"learning_starts": 0, "verbose": 0, "gradient_steps": -1, "sde_sample_freq": -1}
_WIDEST_LAYER, _MOST_LAYERS, _LARGEST_COUNT = 10_000, 100, 10**9
_LARGEST_WEIGHT = 1e6  # Beyond this, training is taken to have diverged.
_MOST_BUFFERED_CELLS = 2**31  # Settings that need more numbers in memory are refused.
_FEWEST_ROLLOUTS = 16  # A short run plays fewer envs, so that its policy is updated this often.
_RESTART_AFTER = 1000  # Steps, where nothing else would end an episode that is stuck in a loop.
_MOST_STORED_CELLS = 2**26  # Presets shrink until their buffers hold no more numbers than this.


class NetworkLearner:
    """Trains a Stable-Baselines3 algorithm with a preset and the user's overrides of it."""

    def __init__(
        self,
        name: str,
        game: Game,
        env: gym.Env[Any, Any] | None,
        time_limit: int | None,
        seed: int,
        steps: int,
        preset: dict[str, Any],
        overrides: dict[str, Any],
    ) -> None:
        algorithm = algorithm_class(name)
        if isinstance(layers := overrides.get("net_arch"), tuple):  # As from net_arch=64,64.
            overrides = overrides | {"net_arch": list(layers)}
        _check_overrides(name, algorithm, preset, overrides)
        if not isinstance(game.observation_space, ARRAY_SPACES):
            raise ValueError(
                f"{name} takes observations that are arrays, not {game.observation_space}; "
                "wrap the env in FlattenObservation"
            )
        storable = _MOST_STORED_CELLS // game.observation_size
        if "train_freq" in preset:
            preset = preset | {"buffer_size": min(10**6, storable)}
        per_rollout = min(steps // _FEWEST_ROLLOUTS, storable)
        train_freq = overrides.get("train_freq")
        needs_one_env = env or (isinstance(train_freq, tuple) and "episode" in train_freq)
        most_envs = 1 if needs_one_env else per_rollout // preset.get("n_steps", 16)
        settings = {"device": "cpu", **_with_fewer_envs(preset, max(1, most_envs)), **overrides}
        features = checked_features(settings.pop("features", PLAIN), game)
        settings["policy_kwargs"] = _policy_kwargs(settings, features, game)
        if settings.pop("anneal") and not callable(settings["learning_rate"]):
            settings["learning_rate"] = LinearSchedule(settings["learning_rate"], 0.0, 1.0)
        n_envs = settings.pop("n_envs")
        _check_buffers(settings, n_envs, game.observation_size)
        if env and n_envs > 1:
            raise ValueError(
                "n_envs must be 1 for an env that runs in Python, which knowwhen cannot copy"
            )

        envs = _training_env(game, env, time_limit, n_envs, settings.pop("reward_scale"))
        stock_policy = "MlpLstmPolicy" if name == "recurrent-ppo" else "MlpPolicy"
        policy = ByKindPolicy if features == BY_KIND else stock_policy
        model_seed = seed_for(SeedUse.ENV, seed) % 2**32  # The model seeds its env with it.
        try:
            with _fast_torch():
                model = algorithm(policy, envs, seed=model_seed, **settings)
        except (AssertionError, TypeError) as error:  # Stable-Baselines3 refused a setting.
            raise ValueError(f"{name} refuses these settings: {error}") from None
        if not (model.verbose or model.tensorboard_log):
            model.set_logger(Logger(None, []))  # The default one leaves a folder behind.
        self.agent = NetworkAgent(model, game)
        self.agent.features = features

    def learn(self, steps: int, report: Callable[[int], None]) -> None:
        """Learns for as many whole rollouts as fit in `steps`, and for at least one."""
        model = self.agent.model
        length = model.train_freq.frequency if hasattr(model, "train_freq") else model.n_steps
        rollout = length * model.n_envs
        steps = max(1, steps // rollout) * rollout

        def check_and_report(done: int) -> None:
            largest = (weights.abs().max() for weights in model.policy.parameters())
            if not all(weight < _LARGEST_WEIGHT for weight in largest):  # NaN fails this too.
                raise self._diverged()
            report(done)

        try:
            with _fast_torch():
                model.learn(steps, callback=_Reporter(check_and_report))
        except RuntimeError as error:  # Torch refuses to draw from probabilities that are NaN.
            raise self._diverged() if "nan" in str(error).lower() else error from None
        check_and_report(model.num_timesteps)

    def _diverged(self) -> ValueError:
        return ValueError(
            f"{self.agent.name} diverged after {self.agent.model.num_timesteps:,} steps, as its "
            "weights grew without bound; lower learning_rate or reward_scale"
        )


def _check_overrides(
    name: str, algorithm: Any, preset: dict[str, Any], overrides: dict[str, Any]
) -> None:
    """Checks each setting's type and range. Stable-Baselines3 would fail later, and not name it."""
    types = {setting: type(value) for setting, value in preset.items()} | {
        parameter.name: parameter.annotation
        for parameter in inspect.signature(algorithm).parameters.values()
        if parameter.name[0] != "_" and parameter.name not in ("policy", "env", "seed")
    }
    known_names("setting", name, overrides, types)
    for setting, value in overrides.items():
        allowed = get_args(types[setting]) or (types[setting],)
        if setting == "net_arch":
            _check_layers(value)
        elif setting == "train_freq" and isinstance(value, tuple) and len(value) == 2:
            whole_number(setting, value[0], 1)
            one_of("the unit of train_freq", value[1], ["step", "episode"])
        elif callable(value) or (value is None and type(None) in allowed):
            continue
        elif bool in allowed:
            flag(setting, value)
        elif int in allowed:
            whole_number(setting, value, _MINIMUMS.get(setting, 1), _LARGEST_COUNT)
        elif float in allowed:
            number(setting, value, 0, 1 if setting in ("gamma", "gae_lambda") else math.inf)


def _check_buffers(settings: dict[str, Any], n_envs: int, width: int) -> None:
    """Refuses settings whose buffers would not fit in memory."""
    rows_held = {
        "n_envs * n_steps": n_envs * settings.get("n_steps", 1),
        "buffer_size": settings.get("buffer_size", 1),
        "batch_size": 64 * settings.get("batch_size", 1),  # Each row passes through hidden layers.
    }
    for name, rows in rows_held.items():
        if rows * (width + 8) > _MOST_BUFFERED_CELLS:
            raise ValueError(
                f"{name} is too large: it needs over {_MOST_BUFFERED_CELLS:,} numbers in memory"
            )


def _check_layers(net_arch: Any) -> None:
    for layers in net_arch.values() if isinstance(net_arch, dict) else [net_arch]:
        if not isinstance(layers, list):
            raise ValueError(
                f"net_arch must be a list of layer sizes, as [32, 32], not {net_arch!r}"
            )
        whole_number("the number of layers in net_arch", len(layers), 0, _MOST_LAYERS)
        for size in layers:
            whole_number("each layer size in net_arch", size, 1, _WIDEST_LAYER)


def _training_env(
    game: Game,
    env: gym.Env[Any, Any] | None,
    time_limit: int | None,
    n_envs: int,
    reward_scale: float,
) -> Any:
    """Returns the env to train in, with scaled rewards and with episodes that are sure to end."""
    restart = None if time_limit or game.longest_episode else _RESTART_AFTER
    if env is None:
        assert isinstance(game, CompiledGame)
        envs = GameVecEnv(game, n_envs, None, time_limit=time_limit or restart, with_infos=False)
        return envs if reward_scale == 1 else _ScaledRewards(envs, reward_scale)
    if isinstance(env.observation_space, gym.spaces.Tuple):
        env = gym.wrappers.TransformObservation(env, np.array, game.make_observation_space())
    if restart:
        env = gym.wrappers.TimeLimit(env, restart)
    return gym.wrappers.TransformReward(env, lambda reward: float(reward) * reward_scale)


class _ScaledRewards(VecEnvWrapper):
    def __init__(self, venv: GameVecEnv, scale: float) -> None:
        super().__init__(venv)
        self._scale = scale

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards * self._scale, dones, infos


def _with_fewer_envs(preset: dict[str, Any], most_envs: int) -> dict[str, Any]:
    """Returns the preset with fewer envs and smaller batches, for a short run or a wide game."""
    if most_envs >= preset["n_envs"]:
        return preset
    n_envs = 2 ** (most_envs.bit_length() - 1)  # Rounded down to a power of two.
    narrowed = preset | {"n_envs": n_envs}
    if "n_epochs" in preset:
        narrowed["batch_size"] = max(8, preset["batch_size"] * n_envs // preset["n_envs"])
    return narrowed


def _policy_kwargs(settings: dict[str, Any], features: str, game: Game) -> dict[str, Any]:
    """Returns the network's arguments, and takes `net_arch` and `input_scale` out of `settings`."""
    # The games with hand-written rules show numbers from 0 to 1. Others may show any.
    plain = BoundedInputs if isinstance(game, GameOutline) else ScaledInputs
    extractor = {BY_KIND: KindCounts, MAGNIFIED: MagnifiedInputs}.get(features, plain)
    arguments = {"scale": settings.pop("input_scale")}
    if features == MAGNIFIED:
        # The best of n draws is about 1/n from its bound, and the inputs must see finer than that.
        arguments["resolution"] = 0.25 / (game.longest_episode or _RESTART_AFTER)
    return {
        "net_arch": settings.pop("net_arch"),
        "features_extractor_class": extractor,
        "features_extractor_kwargs": arguments,
        "activation_fn": torch.nn.ReLU,
        **settings.get("policy_kwargs", {}),
    }


class _Reporter(BaseCallback):
    def __init__(self, report: Callable[[int], None]) -> None:
        super().__init__()
        self._report = report

    def _on_rollout_start(self) -> None:
        self._report(self.model.num_timesteps)

    def _on_step(self) -> bool:
        return True


@contextmanager
def _fast_torch() -> Iterator[None]:
    """Runs torch unchecked on one thread, which is fastest for small networks, and repeatable."""
    distribution = torch.distributions.Distribution
    threads, validates = torch.get_num_threads(), distribution._validate_args
    torch.set_num_threads(1)
    distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        distribution.set_default_validate_args(validates)
