"""Grades a class's submissions, each in a process of its own."""
