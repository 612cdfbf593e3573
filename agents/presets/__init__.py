"""The learners' settings: the defaults, and a file for each game that changes them."""
