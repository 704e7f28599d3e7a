"""The manual's links lead somewhere, and its commands and options exist."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from edge.cli import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *(page for part in ("docs", "models") for page in (ROOT / part).rglob("*.md"))])
COMMANDS = get_command(app).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def tokens(page):
    return [token for block in blocks(page) for token in block.children or [block]]


def anchors(page):
    parsed = blocks(page)
    headings = [parsed[n + 1].content for n, block in enumerate(parsed) if block.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_and_anchors_lead_somewhere(page):
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in tokens(page))):
        if not (url := urlsplit(link)).scheme:
            target = page.parent / unquote(url.path) if url.path else page
            assert target.exists(), link
            assert not url.fragment or url.fragment in anchors(target), link


@each_page
def test_commands_and_their_options_exist(page):
    code = "\n".join(token.content for token in tokens(page) if token.type in ("fence", "code_inline"))
    for line in re.findall(r"(?m)^(?:sudo )?trusscan(?:ctl)? ([a-z].*)", code.replace("\\\n", " ")):
        name, *words = shlex.split(line, comments=True)
        known = {option for parameter in COMMANDS[name].params for option in parameter.opts + parameter.secondary_opts}
        assert set(re.findall(r"--[a-z][a-z-]*", " ".join(words))) <= known, line


def test_the_list_of_commands_cuts_no_summary_short(trusscan):
    summaries = trusscan("--help").out.partition("Commands:\n")[2].splitlines()
    assert len(summaries) == len(COMMANDS)
    assert not [summary for summary in summaries if summary.endswith("...")]
