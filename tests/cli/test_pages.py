"""Checks of the manual's text, which run nothing."""

import re

import pytest
from cli.pages import PAGES, blocks


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_when_a_command_has_quotes_then_they_are_double_as_cmd_exe_needs(page):
    code = "\n".join(code for _, kind, code in blocks(page) if kind == "bash")
    assert not re.search(r"\s'", code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_when_a_page_says_how_to_install_then_it_names_no_package_on_an_index(page):
    assert not re.search(r"pip install .?lagwise(?![^\n]* @ )", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_when_a_page_links_to_a_file_or_a_heading_then_it_is_there(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        linked = page.parent / name if name else page
        assert linked.exists(), name
        assert not anchor or anchor in anchors(linked), f"{name}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_when_there_is_a_page_then_the_readme_lists_it():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
