"""The games, and the Gymnasium classes and solver that they share."""

# Numba caches compiled code by module name, so a second name would poison the cache.
if __name__ != "knowwhen.envs":
    raise ImportError(f"import this package as 'knowwhen.envs', not as {__name__!r}")
