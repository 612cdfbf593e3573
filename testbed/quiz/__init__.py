"""A quiz for language models on when to switch, to stop and to say "I don't know"."""
