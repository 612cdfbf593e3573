"""Finds out which bug a learner has, from tiny games whose true values are known."""
