"""Tools for KWIK ("knows what it knows") learners: an audit, a record solver and exercises."""
