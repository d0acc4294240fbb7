import re
from pathlib import Path

TESTS = Path(__file__).parent.parent
PRODUCT_IMPORT = re.compile(
    r"^\s*(from|import) (smarthome\w*|frontend_api|netty_gateway|backend_worker|loadtest)\b",
    re.MULTILINE,
)


def test_it_imports_no_product_code():
    files = [TESTS / "conftest.py", *TESTS.glob("blackbox/**/*.py"), *TESTS.glob("support/*.py")]
    assert [file.name for file in files if PRODUCT_IMPORT.search(file.read_text())] == []
