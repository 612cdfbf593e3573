"""Tables, pages, plots and exports. Nothing here knows a game or a result."""
