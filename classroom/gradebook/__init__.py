"""Grades a class's submissions, each in a process of its own.

`assignment.py` is the public class and `grades.py` the main loop. `submissions.py` finds the
students, `marking.py` measures one run of their code, and `verdict.py` turns runs into points.
"""
