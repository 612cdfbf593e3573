"""`python -m knowwhen` runs the `knowwhen` command."""

from knowwhen.scripts.cli import main

if __name__ == "__main__":
    main()
