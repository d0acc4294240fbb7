"""The units of a batch, from its CSV."""

from pathlib import Path

from smarthome.errors import CommandError
from smarthome_core.spreadsheets import SpreadsheetError, read_table, read_text

FACTORY_VERSION = "1.0.0"


def read_tokens(path: Path, count: int | None) -> list[str]:
    """The tokens of the first `count` units, or of all."""
    try:
        table = read_table(path.read_bytes(), ["serial", "token"])
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    except SpreadsheetError as error:
        raise CommandError(f"{path}: {error}") from None
    if "token" not in table.titles or not table.rows:
        raise CommandError(f"{path} has no units with a `token`. Give the CSV of a batch.")
    if count is not None and count > len(table.rows):
        raise CommandError(f"{path} has only {len(table.rows):,} of those {count:,} units.")
    lines: dict[str, int] = {}
    for row in table.rows[:count]:
        token = read_text(row.values["token"])
        if not (token and token.isascii() and token.isprintable()):
            raise CommandError(f"{path}, line {row.line}: this is not a token.")
        if lines.setdefault(token, row.line) != row.line:
            raise CommandError(f"{path}, line {row.line}: line {lines[token]} has the same token.")
    return list(lines)
