"""Reads a file of devices. A fault of the whole file refuses it; one of a row fails that row."""

from typing import NamedTuple

from backend_worker.homes.names import folded
from smarthome_core.errors import Invalid
from smarthome_core.spreadsheets import SpreadsheetError, Table, column_key, read_table, read_text

MAX_ROWS = 5000
# Longer than any valid value, so that a cell that is cut here still fails.
MAX_CELL_LENGTH = 200
COLUMNS = {
    "name": ("name", "device_name", "device"),
    "type": ("type", "device_type"),
    "room": ("room", "room_name"),
}


class Entry(NamedTuple):
    line: int
    name: str
    type: str
    room: str
    same_as_line: int | None


class DeviceTable(NamedTuple):
    entries: list[Entry]
    ignored_columns: list[str]


def place_of(room: str, name: str) -> str:
    """What makes two rows, or a row and a device, the same."""
    return f"{folded(room)}\n{folded(name)}"


def read_devices(text: str) -> DeviceTable:
    try:
        table = read_table(text, [title for titles in COLUMNS.values() for title in titles])
        keys = _column_keys(table)
        rows = [
            row
            for row in table.rows
            if any(row.values[key] for key in keys.values())
            # Files that were pasted together repeat their header.
            and not all(column_key(row.values[key]) == key for key in keys.values())
        ]
        if not rows:
            raise SpreadsheetError("There are no devices below the header.")
        if len(rows) > MAX_ROWS:
            raise SpreadsheetError(f"It has {len(rows)} rows. Split it into files of {MAX_ROWS}.")
    except SpreadsheetError as error:
        raise Invalid(str(error), code="unreadable_file", field="csv") from None
    entries = []
    first_lines: dict[str, int] = {}
    for row in rows:
        cells = {
            column: read_text(row.values[key])[:MAX_CELL_LENGTH] for column, key in keys.items()
        }
        name, room = cells["name"], cells.get("room", "")
        first = first_lines.setdefault(place_of(room, name), row.line)
        repeats = first if name and first != row.line else None
        entries.append(Entry(row.line, name, cells["type"], room, repeats))
    ignored = [title for key, title in table.titles.items() if key not in keys.values()]
    return DeviceTable(entries, ignored)


def _column_keys(table: Table) -> dict[str, str]:
    keys = {}
    for column, titles in COLUMNS.items():
        if key := next((each for each in titles if each in table.titles), None):
            keys[column] = key
        elif column != "room":
            found = ", ".join(table.titles.values())[:200]
            raise SpreadsheetError(f"There is no column named {column}, only {found}.")
    return keys
