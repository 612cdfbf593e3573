"""Games in words, for language models: prompts, replies, and a Gymnasium env of the two."""
