"""Users' envs, taken apart into a game and what stands between it and a policy."""
