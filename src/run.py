"""`python -m run`: the same program as the `lagwise` command."""

from lagwise.cli import program

if __name__ == "__main__":
    raise SystemExit(program())
