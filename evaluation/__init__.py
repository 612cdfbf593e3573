"""Simulation, exact grading, statistics, plots and the scorecard."""
