"""The registered ids. Entry points are strings, so registering imports no game."""

import gymnasium as gym

FOLDERS = {
    "MontyHall-v0": "monty_hall",
    "HighCard-v0": "high_card",
    "BarBrawl-v0": "bar_brawl",
}


def register_games() -> None:
    for env_id, folder in FOLDERS.items():
        prefix = f"{__package__}.{folder}.env:{env_id.partition('-')[0]}"
        if env_id not in gym.registry:
            # No wrappers: the envs enforce their own order of calls, and the tests run the checker.
            gym.register(
                env_id,
                f"{prefix}Env",
                vector_entry_point=f"{prefix}VectorEnv",
                order_enforce=False,
                disable_env_checker=True,
            )


def known_id(text: str) -> str:
    env_id = text.removeprefix("knowwhen:")
    if env_id not in FOLDERS:
        raise ValueError(f"unknown game {text!r}; choose from {', '.join(FOLDERS)}")
    return env_id
