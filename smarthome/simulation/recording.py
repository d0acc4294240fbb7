"""Turns a table of recorded readings into reports, checking all of it before any is sent."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter, ValidationError

from smarthome.client import State, Value
from smarthome.simulation.properties import Properties
from smarthome_core import fields, spreadsheets
from smarthome_core.device_types import Property
from smarthome_core.spreadsheets import (
    Cell,
    DateOrder,
    DecimalMark,
    Row,
    SpreadsheetError,
    Table,
    column_key,
    read_text,
)

TIME = "time"
TIME_COLUMNS = (TIME, "timestamp", "datetime", "date_time", "ts", "date")
# An export says in these columns whose readings a row holds.
DEVICE_COLUMNS = ("device_id", "device")

_STORABLE: TypeAdapter[Value] = TypeAdapter(fields.Value)


@dataclass(frozen=True)
class Hints:
    """What the user said about the file."""

    mapping: Mapping[str, str] = field(default_factory=dict)
    only_device: str | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None


@dataclass(frozen=True)
class ReplayPlan:
    reports: list[tuple[float, State]]
    """The time as recorded and the values, oldest first."""
    used: dict[str, str]
    """The property of each column, by title."""
    left_out: list[str]


class Recording:
    """A file's rows and times. What its columns mean depends on the device that plays it."""

    def __init__(self, data: bytes, hints: Hints, likely_columns: Iterable[str] = ()) -> None:
        self._hints = hints
        table = spreadsheets.read_table(data, [*TIME_COLUMNS, *hints.mapping, *likely_columns])
        for title in hints.mapping:
            if column_key(title) not in table.titles:
                columns = ", ".join(table.titles.values())
                raise SpreadsheetError(f"There is no column {title!r} to map, only {columns}.")
        self._mapping = {column_key(title): key for title, key in hints.mapping.items()}
        self._table = replace(table, rows=_rows_of_one_device(table, hints.only_device))
        if not self._table.rows:
            raise SpreadsheetError("There are no readings below the header.")
        self._time_keys = self._find_time_columns()
        self._value_keys = [
            key
            for key in table.titles
            if key not in self._time_keys
            and (key in self._mapping or key not in DEVICE_COLUMNS)
            and (key in self._mapping or any(row.values[key] for row in self._table.rows))
        ]
        self._empty = [
            key for key in table.titles if key not in (*self._time_keys, *self._value_keys)
        ]

    def _find_time_columns(self) -> list[str]:
        if mapped := [key for key, target in self._mapping.items() if target == TIME]:
            return mapped
        keys = [key for key in TIME_COLUMNS if key in self._table.titles]
        keys = [key for key in keys if key not in self._mapping]
        if not keys:
            raise SpreadsheetError("No column holds the time. Name it with --map COLUMN=time.")
        first = self._table.rows[0].values[keys[0]]
        if "date" in keys[1:] and re.match(r"\d{1,2}:\d\d", first):
            return ["date", keys[0]]
        return keys[:1]

    def match_score(self, properties: Properties) -> tuple[int, int]:
        """Higher is better: the most columns used, then the fewest properties left unused."""
        keys = {column_key(key) for key in properties}
        used = sum(column_key(self._mapping.get(key, key)) in keys for key in self._value_keys)
        return used, -len(properties)

    def replay_plan(self, properties: Properties) -> ReplayPlan:
        table, columns = self._table, self._match(properties)
        numbers = [key for key, described in columns.items() if described.kind == "number"]
        mark = self._hints.decimal_mark or table.decimal_mark(numbers)
        times = [self._time_cell(row) for row in table.rows]
        order = self._hints.date_order or spreadsheets.date_order(times)
        reports = []
        for row, time_cell in zip(table.rows, times, strict=True):
            ts = spreadsheets.read_time(time_cell, order)
            state = {
                described.key: _value(table.cell(row, key), described, mark)
                for key, described in columns.items()
                if row.values[key]
            }
            if state:
                reports.append((ts, state))
        if not reports:
            raise SpreadsheetError("The columns that match the device are all empty.")
        reports.sort(key=lambda report: report[0])
        unused = [key for key in self._value_keys if key not in columns]
        return ReplayPlan(
            reports,
            used={table.titles[key]: described.key for key, described in columns.items()},
            left_out=[
                title
                for key, title in table.titles.items()
                if key in unused or (key in self._empty and key not in DEVICE_COLUMNS)
            ],
        )

    def _time_cell(self, row: Row) -> Cell:
        text = " ".join(row.values[key] for key in self._time_keys)
        return Cell(row.line, self._table.titles[self._time_keys[0]], text)

    def _match(self, properties: Properties) -> dict[str, Property]:
        by_key = {column_key(key): described for key, described in properties.items()}
        offered = ", ".join(properties) or "none"
        columns: dict[str, Property] = {}
        for key, target in self._mapping.items():
            if target == TIME:
                continue
            if (described := by_key.get(column_key(target))) is None:
                raise SpreadsheetError(f"The device has no property {target!r}, only {offered}.")
            if described in columns.values():
                raise SpreadsheetError(f"Two columns are mapped to {described.key}.")
            columns[key] = described
        for key in self._value_keys:
            # A mapped column takes the place of one that has the property's name.
            if key in by_key and key not in columns and by_key[key] not in columns.values():
                columns[key] = by_key[key]
        if not columns:
            titles = ", ".join(self._table.titles[key] for key in self._value_keys)
            raise SpreadsheetError(
                f"No column ({titles}) matches a property of the device ({offered}). "
                "Pair them with --map COLUMN=PROPERTY."
            )
        return columns


def _rows_of_one_device(table: Table, wanted: str | None) -> list[Row]:
    keys = [key for key in DEVICE_COLUMNS if key in table.titles]
    rows = table.rows
    if wanted is not None:
        rows = [row for row in rows if wanted in (read_text(row.values[key]) for key in keys)]
        if not rows:
            raise SpreadsheetError(f"No row has {wanted!r} in a device or device_id column.")
    devices = {row.values[keys[0]]: row.values[keys[-1]] for row in rows} if keys else {}
    if len(devices) > 1:
        some = [name if name == key else f"{name} ({key})" for key, name in devices.items()][:5]
        raise SpreadsheetError(
            f"The rows come from {len(devices)} devices, such as {', '.join(some)}. "
            "Choose one with --only NAME_OR_ID."
        )
    return rows


def _value(cell: Cell, described: Property, mark: DecimalMark | None) -> Value:
    value: Value
    if described.kind == "boolean":
        value = spreadsheets.read_boolean(cell)
    elif described.kind == "number":
        value = spreadsheets.read_number(cell, mark)
    else:
        value = _text(cell, described.options or [])
    try:
        reason = described.reason_to_reject(_STORABLE.validate_python(value))
    except ValidationError as error:
        reason = str(error.errors()[0]["ctx"]["error"])
    if reason:
        raise cell.error(f"does not fit {described.key}, which {reason}.")
    return value


def _text(cell: Cell, options: list[str]) -> str:
    text = read_text(cell.text)
    if text in options:
        return text
    return next((option for option in options if option.casefold() == text.casefold()), text)
