"""What users hand in: envs, policies and files of code."""
