"""Users' functions, tables and networks as agents."""
