"""Checks of learners that must know what they know: the audit, the record solver and its reader."""
