"""Isolated runs that can be resumed, on this machine or on Ray."""
