"""The manual holds together: its links lead somewhere, and it names only what exists."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from acal.cli.app import app

ROOT = Path(__file__).parents[1]
README, MANUAL = ROOT / "README.md", sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL]
MOST_WORDS = 28_000
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def inlines(page):
    return [token for block in blocks(page) for token in block.children or ()]


def relative_links(page):
    """Each as the file that it leads to, and its anchor."""
    addresses = (token.attrs.get("href") or token.attrs.get("src") for token in inlines(page))
    return [
        ((page.parent / link.path).resolve() if link.path else page, link.fragment)
        for link in map(urlsplit, filter(None, addresses))
        if not link.scheme
    ]


def anchors(page):
    """As GitHub makes them from the headings."""
    return {
        re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-")
        for opening, title in zip(blocks(page), blocks(page)[1:], strict=False)
        if opening.type == "heading_open"
    }


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    listed = {target for target, _ in relative_links(README)}
    assert [page for page in PAGES[1:] if page not in listed] == []


def test_the_manual_stays_short():
    """Words are counted as `wc -w` does, so a table's pipes count too."""
    words = sum(len(page.read_text(encoding="utf-8").split()) for page in MANUAL)
    assert words <= MOST_WORDS


def test_no_benchmark_table_is_empty():
    texts = (page.read_text(encoding="utf-8") for page in PAGES)
    assert re.findall(r"<!-- (\S+) -->\s*<!-- /\1 -->", "".join(texts)) == []


@each_page
def test_every_command_and_flag_that_is_shown_exists(page):
    shown = [token.content for token in inlines(page) if token.type == "code_inline"]
    for block in blocks(page):
        if block.type in ("fence", "code_block"):
            shown += block.content.splitlines()
    lines = [line.removeprefix("$ ").partition("#")[0] for line in shown]
    assert [line for line in lines if line.startswith("acal ") and not is_accepted(line)] == []


def is_accepted(line):
    """`pause|resume` stands for either, and both must exist."""
    commands = [get_command(app)]
    for word in line.split()[1:]:
        if word.startswith("-") or not hasattr(commands[0], "commands"):
            break
        commands = [group.commands.get(name) for group in commands for name in word.split("|")]
        if None in commands:
            return False
    flags = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", line)) - {"--help"}
    return all(
        flags <= {flag for option in one.params for flag in option.opts + option.secondary_opts}
        for one in commands
    )
