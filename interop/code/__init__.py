"""Reads and loads users' code, sends it to other processes, and describes its errors."""
