"""For people who build learners: the diagnosis and the scorecard."""
