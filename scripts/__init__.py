"""A file for each command, whose function's docstring is its `--help` text.

Slow imports are made inside the commands, which keeps `--help` quick.
"""
