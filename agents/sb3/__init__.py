"""Stable-Baselines3's networks as learners and agents, and a vector env for them."""
