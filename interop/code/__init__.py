"""Users' files of code: how they are read and loaded, and where they went wrong."""
