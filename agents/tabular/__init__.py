"""Tables of action values, and the learners that fill them."""
