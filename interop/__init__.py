"""All that touches users' things: their envs, policies and files, and runs of their code."""
