"""Runs users' code in isolated processes, locally or on Ray, and resumes interrupted work."""
