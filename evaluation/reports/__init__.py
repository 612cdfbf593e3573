"""Results as exports, plots and recordings."""
