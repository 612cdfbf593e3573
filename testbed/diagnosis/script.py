"""Runs a user's script unchanged, with a stand-in for every env that it makes."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import gymnasium as gym
from gymnasium.envs import registration

from ...interop.runs.sent_code import FileCode
from .old_gym import gym_modules
from .own_classes import replacing_own_env_classes
from .probe_env import USUAL_TIME_LIMIT, StandIns

PROBE_ID = "KnowwhenProbe-v0"


class Script(FileCode):
    """A file that trains when it is run, and the arguments to run it with."""

    def __init__(self, path: Path, args: Sequence[str]) -> None:
        if not path.is_file():
            raise FileNotFoundError(f"there is no file {path}")
        super().__init__(path.resolve(), None)
        self.file.parsed()
        self.args, self.place = tuple(args), f"{self.place} {args}"

    def is_given(self, placeholder: str) -> bool:
        return any(f"{{{placeholder}}}" in arg for arg in self.args)

    def load(self) -> "Script":
        return self

    def run(self, stand_ins: StandIns, uses_old_gym: bool, **placeholders: object) -> None:
        """Run the script in a scratch folder, with these values filled into its arguments."""
        args = list(self.args)
        for name, value in {"env": PROBE_ID, **placeholders}.items():
            args = [arg.replace(f"{{{name}}}", str(value)) for arg in args]
        main = ModuleType("__main__")
        main.__file__ = str(self.file.path)
        with ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            stack.enter_context(chdir(scratch))
            stack.enter_context(patch.object(sys, "argv", [str(self.file.path), *args]))
            # Dozens of runs on probes are not experiments that the user wants tracked.
            stack.enter_context(patch.dict(os.environ, WANDB_MODE="disabled"))
            stack.enter_context(_making_stand_ins(stand_ins))
            stack.enter_context(replacing_own_env_classes(stand_ins))
            stack.enter_context(_as_modules({"__main__": main, **gym_modules(uses_old_gym)}))
            try:
                self.file.run_as_script(main)
            except SystemExit as ending:
                if ending.code:
                    raise


@contextmanager
def _as_modules(modules: dict[str, ModuleType]) -> Iterator[None]:
    """Make these modules importable. `patch.dict` would also forget all that the script imports."""
    usual = {name: sys.modules[name] for name in modules.keys() & sys.modules.keys()}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]
        sys.modules.update(usual)


@contextmanager
def _making_stand_ins(stand_ins: StandIns) -> Iterator[None]:
    """Make `make` and `make_vec` return stand-ins, all of them in this process."""
    usual_make, usual_make_vec = gym.make, gym.make_vec
    allows_time_limits, has_made_an_env = stand_ins.has_time_limits, False

    def turn_on_time_limits() -> None:
        stand_ins.has_time_limits = allows_time_limits

    def make(id: Any, *more: Any, render_mode: str | None = None, **options: Any) -> Any:
        nonlocal has_made_an_env
        if not has_made_an_env:
            stand_ins.has_time_limits, has_made_an_env = False, True
        name = getattr(id, "id", id)
        try:
            real = None if name == PROBE_ID else usual_make(_current_id(id), *more, **options)
        except (gym.error.Error, ImportError) as error:
            raise ValueError(
                f"{name} is needed for its spaces, and could not be made: {error} "
                "If the script has a flag for its env, give that {env}"
            ) from None
        # Its constants, such as CartPole's `x_threshold`. An env has no state until it is reset.
        constants = dict(vars(real.unwrapped)) if real else {}
        env: Any = stand_ins.in_place_of(real)
        env.spec = (real and real.spec) or gym.spec(PROBE_ID)
        env.render_mode = render_mode
        for constant, value in constants.items():
            if isinstance(value, int | float | str) and not hasattr(env, constant):
                setattr(env, constant, value)
        return _TimeLimit(env, turn_on_time_limits)

    def make_vec(id: Any, num_envs: int = 1, vectorization_mode: Any = None, **options: Any) -> Any:
        vector_options = options.get("vector_kwargs") or {}
        kept = vector_options.keys() & {"autoreset_mode"}
        options["vector_kwargs"] = {name: vector_options[name] for name in kept}
        return usual_make_vec(_current_id(id), num_envs, "sync", **options)

    with ExitStack() as stack:
        gym.register(
            PROBE_ID, lambda **_: stand_ins.in_place_of(None), max_episode_steps=USUAL_TIME_LIMIT
        )
        stack.callback(gym.registry.pop, PROBE_ID)
        for module in gym, gym.envs, registration:
            stack.enter_context(patch.multiple(module, create=True, make=make, make_vec=make_vec))
        if vector_envs := sys.modules.get("stable_baselines3.common.vec_env"):

            def in_this_process(env_fns: Any, start_method: Any = None) -> Any:
                return vector_envs.DummyVecEnv(env_fns)

            stack.enter_context(patch.object(vector_envs, "SubprocVecEnv", in_this_process))
        yield


def _current_id(id: Any) -> Any:
    """Return the newest version's id in place of one that Gymnasium has retired."""
    if not isinstance(id, str) or ":" in id or id in gym.registry:
        return id
    namespace, name, version = registration.parse_env_id(id)
    newest = registration.find_highest_version(namespace, name)
    is_retired = version is not None and newest is not None and version < newest
    return registration.get_env_id(namespace, name, newest) if is_retired else id


class _TimeLimit(gym.Wrapper[Any, Any, Any, Any]):
    """Turns on a stand-in's time limits. A script may take it off by `.env` or `.unwrapped`."""

    def __init__(self, env: Any, turn_on_time_limits: Callable[[], None]) -> None:
        super().__init__(env)
        self._turn_on_time_limits = turn_on_time_limits
        self._max_episode_steps = env.spec.max_episode_steps

    def __getattr__(self, name: str) -> Any:
        """Pass on public attributes, as Gym's wrappers did."""
        if name == "env" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.env, name)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._turn_on_time_limits()
        return self.env.reset(seed=seed, options=options)
