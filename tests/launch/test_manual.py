"""The manual's links lead somewhere, and its index lists every page."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "docs" / "README.md"
PAGES = sorted(INDEX.parent.rglob("*.md"))

CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`]*`")
LINK_TARGET = re.compile(r"\]\(([^)\s]+)[^)]*\)")
HEADING = re.compile(r"^#+ +(.+?) *$", re.MULTILINE)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def relative_links(page):
    """Yield each link as it is written, with the file and the anchor that it names."""
    for link in LINK_TARGET.findall(CODE_SPAN.sub("", prose(page))):
        url = urlsplit(link)
        if not url.scheme:
            file = (page.parent / unquote(url.path)).resolve() if url.path else page
            yield link, file, unquote(url.fragment)


def anchors(page):
    """Yield the headings' anchors as GitHub makes them, which numbers a repeated one."""
    seen = Counter()
    for heading in HEADING.findall(prose(page)):
        slug = re.sub(r"[^\w -]", "", LINK_TARGET.sub("", heading).lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def resolves(file, anchor):
    if not (file.is_relative_to(ROOT) and file.exists()):
        return False
    return not anchor or (file.suffix == ".md" and anchor in anchors(file))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *PAGES], ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_every_relative_link_and_anchor_resolves(page):
    assert [link for link, file, anchor in relative_links(page) if not resolves(file, anchor)] == []


def test_the_index_lists_every_page():
    listed = {INDEX, *(file for _, file, _ in relative_links(INDEX))}
    assert [page for page in PAGES if page not in listed] == []
