"""A policy as a function of the game's own observations, on evidence that it is one.

An exact value comes from asking a policy about every observation, away from any episode. That is
sound only if the answers are the ones that it gives in play.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import Any

import numpy as np

from ..agents.agent import Agent
from ..agents.global_generators import borrowed_generators, generator_states
from ..agents.sb3.network import NetworkAgent
from ..core.arrays import Array, Bools, as_keys
from ..core.exact.model import NotExactError
from ..interop.envs.preserving import changed
from ..interop.envs.resolved import ResolvedEnv, each_of
from ..interop.envs.state import fingerprint, is_generator, parts_of
from ..interop.envs.trial_play import away_from_play
from ..interop.policies.user_agent import UserAgent
from .playing import moves

_TRIAL_STEPS, _TRIAL_SEED = 300, 2**41
_PROBES, _PROBES_IF_IT_DRAWS = 1000, 50_000
_ROUNDING, _BATCH_ROUNDING = 1e-9, 1e-4  # A float32 network's sums depend on the size of the batch.


class CheckedPolicy:
    """One of our agents, or a network made of library code alone."""

    def __init__(self, agent: Agent, resolved: ResolvedEnv, deterministic: bool) -> None:
        self.agent, self.resolved, self.deterministic = agent, resolved, deterministic

    def __call__(self, observations: Array) -> Array:
        return self.resolved.played(self.answers(observations))

    def answers(self, observations: Array) -> Array:
        """Over the policy's own actions, which a wrapper may map."""
        shown, masks = self.resolved.shown(observations), self.resolved.masks(observations)
        return self.agent.action_probs(shown, self.deterministic, masks)

    def check_reached(self, observations: Array) -> None:
        """Raise if the policy had no answer for one of these, which it does meet."""

    @property
    def has_gaps(self) -> bool:
        return False


class CustomNetwork(CheckedPolicy):
    """A network with a user's code in it, which may add noise or keep state."""

    def answers(self, observations: Array) -> Array:
        assert isinstance(self.agent, NetworkAgent)
        network, ask = self.agent.model.policy, super().answers

        def state() -> Any:
            parts = [
                (vars(one), *(buffer.tolist() for buffer in one.buffers(False)))
                for one in network.modules()
            ]
            skipped = [getattr(network, "optimizer", None), getattr(network, "action_dist", None)]
            return generator_states(), fingerprint(parts_of(parts, skipped))

        with borrowed_generators(), away_from_play(self.resolved):
            try:
                before, rows = state(), ask(observations)
                again = [
                    ask(observations[at : at + 1])[0]
                    for at in range(0, len(rows), len(rows) // 16 + 1)
                ]
            except AttributeError as error:
                raise _reads_the_env(self.agent, error) from None
            if state() != before or not np.allclose(
                again, rows[:: len(rows) // 16 + 1], 0, _BATCH_ROUNDING
            ):
                raise NotExactError(f"{self.agent.name} keeps state or draws random numbers")
        return rows


class UserPolicy(CheckedPolicy):
    """A user's function or object. It is played a while, and then asked once per observation."""

    agent: UserAgent

    def __init__(self, agent: UserAgent, resolved: ResolvedEnv, deterministic: bool) -> None:
        super().__init__(agent, resolved, deterministic)
        self._known: dict[bytes, Array] = {}
        self._errors: dict[
            bytes, Exception
        ] = {}  # A policy need not answer where it never gets to.
        self._mask: Bools | None = None
        self._tolerance = _BATCH_ROUNDING if agent.batched else _ROUNDING
        observations, in_play = self._play()
        self._compare(observations, in_play, self.answers(observations))

    def _play(self) -> tuple[Array, Array]:
        rows = []

        def choose(obs: Any, mask: Bools | None, deterministic: bool) -> int:
            rows.append(
                self.agent.action_probs([obs], deterministic, None if mask is None else mask[None])[
                    0
                ]
            )
            return self.agent.draw(rows[-1])

        played = moves(
            self.agent, self.resolved, _TRIAL_STEPS, _TRIAL_SEED, self.deterministic, choose
        )
        with closing(played):
            seen = np.array([move.inner_obs for move in islice(played, _TRIAL_STEPS)])
        view, own_type = self.resolved.view, self.resolved.game.observation_space.dtype
        return view.decode(seen) if view else seen.astype(own_type), np.array(rows)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """The env gives only its mask, which follows from the observation that is asked about."""
        with ExitStack() as stack:
            stack.enter_context(away_from_play(self.resolved))
            core = self.resolved.env and self.resolved.env.unwrapped
            if hasattr(core, "game") and not self.agent.batched:
                stack.enter_context(changed(core, {"action_masks": lambda: np.array(self._mask)}))
            yield

    def _ask(self, observations: Array) -> Array:
        resolved, agent = self.resolved, self.agent
        shown, masks = resolved.shown(observations), resolved.masks(observations)
        if agent.batched:
            try:
                return agent.action_probs(shown, self.deterministic, masks)
            except AttributeError as error:
                raise _reads_the_env(agent, error) from None
        rows = np.full(masks.shape, 1 / masks.shape[1])
        for at, (obs, self._mask) in enumerate(
            zip(each_of(shown), resolved.game.masks(observations), strict=True)
        ):
            try:
                rows[at] = agent.action_probs([obs], self.deterministic, masks[at : at + 1])[0]
            except Exception as error:
                reads = isinstance(error, AttributeError) and resolved.live_state
                self._errors[observations[at].tobytes()] = (
                    _reads_the_env(agent, error) if reads else error
                )
        return rows

    def answers(self, observations: Array) -> Array:
        keys = [key.tobytes() for key in as_keys(observations)]
        new = {key: at for at, key in enumerate(keys) if key not in self._known}
        if new:
            asked = observations[[*new.values()]]
            with borrowed_generators(_TRIAL_SEED + len(self._known)), self._asking():
                before, rows = self._draws(), self._ask(asked)
                # Drawing is no proof of randomness, as with an epsilon of 0, but it calls for care.
                probes = _PROBES if self._draws() == before else _PROBES_IF_IT_DRAWS
                order = np.resize(
                    np.random.default_rng(len(self._known)).permutation(len(asked)), probes
                )
                self._compare(asked[order], rows[order], self._ask(asked[order]))
            self._known.update(zip(new, rows, strict=True))
        return np.array([self._known[key] for key in keys])

    def _draws(self) -> Any:
        """The state of every random generator that the policy is seen to hold or can reach."""
        parts = islice(parts_of(self.agent.answer, into_code=True), 10_000)
        return generator_states(), fingerprint(filter(is_generator, parts))

    def _compare(self, observations: Array, rows: Array, others: Array) -> None:
        if len(differing := np.flatnonzero(abs(rows - others).max(axis=1) > self._tolerance)):
            self.check_reached(observations[differing])
            raise NotExactError(
                f"{self.agent.name} gave different answers for the observation "
                f"{observations[differing[0]]}, so it keeps state, draws random numbers or reads "
                "the env; return probabilities instead of drawing"
            )

    @property
    def has_gaps(self) -> bool:
        return bool(self._errors)

    def check_reached(self, observations: Array) -> None:
        for obs in observations:
            if error := self._errors.get(obs.tobytes()):
                raise error


def _reads_the_env(agent: Agent, error: Exception) -> NotExactError:
    return NotExactError(
        f"{agent.name} seems to read the env, and not only its observation ({error})"
    )


def checked_policy(agent: Agent, resolved: ResolvedEnv, deterministic: bool) -> CheckedPolicy:
    """Raises `NotExactError`, now or when it is asked, if the agent proves to be no function."""
    if isinstance(agent, UserAgent):
        return UserPolicy(agent, resolved, deterministic)
    is_custom = isinstance(agent, NetworkAgent) and not agent.is_stock
    return (CustomNetwork if is_custom else CheckedPolicy)(agent, resolved, deterministic)
