"""The answers: a policy's value and mistakes, true values, comparisons and graded training."""
