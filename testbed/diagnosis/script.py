"""Runs a user's script unchanged, with a probe in place of every env that it makes."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from gymnasium.envs import registration

from ...interop.runs.sent_code import FileCode
from .probe_env import ProbeEnv, ProbeEnvs
from .spaces import Spaces

PROBE_ID = "KnowwhenProbe-v0"
_USUAL_TIME_LIMIT = 200


class Script(FileCode):
    """A file that trains when it is run, and the arguments to run it with."""

    def __init__(self, path: Path, args: Sequence[str]) -> None:
        if not path.is_file():
            raise FileNotFoundError(f"there is no file {path}")
        super().__init__(path.resolve(), None)
        self.file.parsed()
        self.args, self.place = tuple(args), f"{self.place} {args}"

    def is_given(self, placeholder: str) -> bool:
        return any(f"{{{placeholder}}}" in one for one in self.args)

    def load(self) -> "Script":
        return self

    def run(self, envs: ProbeEnvs, **values: object) -> None:
        """Each of the `values` fills in the placeholder of its name."""
        args = list(self.args)
        for name, value in {"env": PROBE_ID, **values}.items():
            args = [one.replace(f"{{{name}}}", str(value)) for one in args]
        main = ModuleType("__main__")
        main.__file__ = str(self.file.path)
        with ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            stack.enter_context(chdir(scratch))
            stack.enter_context(patch.object(sys, "argv", [str(self.file.path), *args]))
            # Dozens of runs on probes are nothing to keep track of.
            stack.enter_context(patch.dict(os.environ, WANDB_MODE="disabled"))
            stack.enter_context(_as_modules({"__main__": main, **_gymnasium_as_gym()}))
            stack.enter_context(_seeding_new_generators(envs.seed))
            stack.enter_context(_making_probes(envs))
            try:
                self.file.run_as_script(main)
            except SystemExit as ending:
                if ending.code:
                    raise


def _gymnasium_as_gym() -> dict[str, ModuleType]:
    """Gymnasium carries on Gym 0.26, which no longer works with NumPy."""
    return {
        name.replace("gymnasium", "gym", 1): module
        for name, module in [*sys.modules.items()]
        if name.partition(".")[0] == "gymnasium"
    }


@contextmanager
def _as_modules(modules: dict[str, ModuleType]) -> Iterator[None]:
    """Not `patch.dict`, which would also forget all that the script imports."""
    usual = {name: sys.modules[name] for name in modules.keys() & sys.modules.keys()}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]
        sys.modules.update(usual)


@contextmanager
def _seeding_new_generators(seed: int) -> Iterator[None]:
    """So that a script with no seed of its own still gets the same diagnosis each time."""
    usual, seeds = np.random.default_rng, np.random.SeedSequence(seed)

    def default_rng(seed: Any = None) -> np.random.Generator:
        return usual(seeds.spawn(1)[0] if seed is None else seed)

    with patch.object(np.random, "default_rng", default_rng):
        yield


@contextmanager
def _making_probes(envs: ProbeEnvs) -> Iterator[None]:
    usual_make, usual_make_vec = gym.make, gym.make_vec

    def make(id: Any, *more: Any, render_mode: str | None = None, **options: Any) -> ProbeEnv:
        spec = gym.spec(PROBE_ID)
        if getattr(id, "id", id) != PROBE_ID:
            with _real_env(usual_make, id, *more, **options) as real:
                spec = real.spec or spec
                if not envs.made:
                    envs.spaces = Spaces.like(real, envs.probe, envs.seed)
        # Well within the real time limit, as the script's own loop may stop there.
        longest = (spec.max_episode_steps or _USUAL_TIME_LIMIT) // 2
        envs.least_length = min(envs.least_length, longest)
        env = ProbeEnv(envs)
        env.spec, env.render_mode = spec, render_mode
        return env

    def make_vec(id: Any, num_envs: int = 1, vectorization_mode: Any = None, **options: Any) -> Any:
        vector_options = options.get("vector_kwargs") or {}
        options["vector_kwargs"] = {
            name: one for name, one in vector_options.items() if name == "autoreset_mode"
        }
        return usual_make_vec(id, num_envs, "sync", **options)

    with ExitStack() as stack:
        gym.register(PROBE_ID, lambda **_: ProbeEnv(envs))
        stack.callback(gym.registry.pop, PROBE_ID)
        for module in gym, gym.envs, registration:
            stack.enter_context(patch.multiple(module, create=True, make=make, make_vec=make_vec))
        if vector_envs := sys.modules.get("stable_baselines3.common.vec_env"):

            def in_this_process(env_fns: Any, start_method: Any = None) -> Any:
                return vector_envs.DummyVecEnv(env_fns)

            stack.enter_context(patch.object(vector_envs, "SubprocVecEnv", in_this_process))
        yield


def _real_env(make: Any, id: Any, *more: Any, **options: Any) -> gym.Env[Any, Any]:
    try:
        env: gym.Env[Any, Any] = make(id, *more, **options)
    except (gym.error.Error, ImportError) as error:
        raise ValueError(
            f"{getattr(id, 'id', id)} is needed for its spaces, and could not be made: {error} "
            "If the script has a flag for its env, give that {env}"
        ) from None
    return env
