"""Checks of learners that must know what they know: the audit, the record solver and its reader."""

from .solver import KwikSolution  # Pickles from version 0.1 look for it here.

__all__ = ["KwikSolution"]
