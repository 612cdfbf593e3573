"""A file per command. Each imports its work only when it runs, which keeps `--help` quick."""
