"""Monty Hall: know when to switch."""
