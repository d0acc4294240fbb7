"""A page's stylesheet stays loaded after a visit, so it must not restyle another page."""

import re
from collections import defaultdict

from support.browsers import WEB


def test_no_two_stylesheets_define_one_class():
    sheets = defaultdict(set)
    for sheet in (WEB / "src").rglob("*.css"):
        for name in re.findall(r"^\s*\.([\w-]+) \{", sheet.read_text(), re.MULTILINE):
            sheets[name].add(sheet.name)
    assert sheets["card"] == {"elements.css"}
    assert {name: found for name, found in sheets.items() if len(found) > 1} == {}
