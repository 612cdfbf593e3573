"""Games as Gymnasium's single envs, vector envs and toy-text tables."""
