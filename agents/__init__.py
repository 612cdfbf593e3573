"""Hand-coded strategies, tabular learners and Stable-Baselines3's networks."""

# Numba caches compiled code by module name, so a second name would poison the cache.
if __name__ != "knowwhen.agents":
    raise ImportError(f"import this package as 'knowwhen.agents', not as {__name__!r}")
