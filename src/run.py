"""`python -m run`: the same program as the `lagwise` command."""

from lagwise.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
