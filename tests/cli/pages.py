"""The manual's pages, their fenced blocks, and the commands in those."""

import re
import shlex
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\s*)?^ *```(\w*)\n(.*?)^ *```", re.M | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def commands(code):
    lines = code.replace("\\\n", " ").replace("python -m run", "lagwise").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]
