import re
from pathlib import Path

from smarthome.settings_page import render
from smarthome_core.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_of_settings_is_current():
    advice = "Run: python -m smarthome.settings_page > docs/operator/configuration.md"
    assert (DOCS / "operator" / "configuration.md").read_text() == render(), advice


def test_every_setting_is_explained():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []


def test_the_manual_names_no_variable_that_nothing_reads():
    root = DOCS.parent
    readers = [root / "compose.yaml", *root.glob("smarthome*/**/*.py"), *root.glob("loadtest/*.py")]
    known = set(re.findall(r"SMARTHOME_\w+", render() + "".join(map(Path.read_text, readers))))
    for page in (root / "README.md", *DOCS.rglob("*.md")):
        assert set(re.findall(r"SMARTHOME_\w+", page.read_text())) <= known, page.name
