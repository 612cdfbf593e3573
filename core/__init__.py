"""The interfaces, solver and engine that all games share. It imports no particular game."""

# Numba caches compiled code by module name, so a second name would poison the cache.
if __name__ != "knowwhen.core":
    raise ImportError(f"import this package as 'knowwhen.core', not as {__name__!r}")
