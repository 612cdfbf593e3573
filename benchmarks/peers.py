"""gymnax and EnvPool, in an environment of their own. Answers each case's name with its rate."""

import sys
from functools import cache
from importlib.metadata import version

import envpool
import gymnax
import jax
import numpy as np
from stepping import ENVS, STEPS_PER_CALL, Work, random_actions, random_player, rate, vector


def discounting_chain(style: str) -> Work:
    """gymnax resets within the step, so every step counts."""
    env, params = gymnax.make("DiscountingChain-bsuite")
    key, actions = jax.random.key(0), random_actions(env.num_actions, STEPS_PER_CALL, ENVS)
    _, state = jax.vmap(env.reset, (0, None))(jax.random.split(key, ENVS), params)
    on_device = jax.numpy.asarray(actions)
    rows = list(on_device)

    @jax.jit
    def step(carry, row):
        key, now = jax.random.split(carry[0])
        keys = jax.random.split(now, ENVS)
        obs, state, *rest = jax.vmap(env.step, (0, 0, 0, None))(keys, carry[1], row, params)
        return (key, state), (obs, *rest[:-1])

    scan, carry = jax.jit(lambda carry: jax.lax.scan(step, carry, on_device)), (key, state)

    def work() -> float:
        nonlocal carry
        if style == "lax.scan":
            carry, seen = scan(carry)
        elif style == "JAX arrays":
            for row in rows:
                carry, seen = step(carry, row)
        else:
            for row in actions:
                carry, seen = step(carry, row)
                seen = [np.asarray(array) for array in seen]
        jax.block_until_ready(seen)
        return actions.size

    return work


@cache
def case(name: str) -> Work:
    if name.startswith("gymnax"):
        work = discounting_chain(name.removeprefix("gymnax, "))
    else:
        envs = envpool.make_gymnasium(name.removeprefix("EnvPool "), num_envs=ENVS, seed=0)
        envs.reset()
        work = vector(envs, random_player(envs.action_space.n))
    work()
    return work


if __name__ == "__main__":
    print(", ".join(f"{name} {version(name)}" for name in ("gymnax", "jax", "envpool")), flush=True)
    for line in sys.stdin:
        print(rate(case(line.strip())), flush=True)
