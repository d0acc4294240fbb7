import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend_worker.imports.device_list import MAX_ROWS, read_devices
from smarthome_core.errors import Invalid
from smarthome_core.spreadsheets import SpreadsheetError, csv_cells, csv_text, decode, read_text


@pytest.mark.parametrize(
    "text",
    [
        'name,type,room\n"Lamp, tall",light,Küche\nDoor,contact,\n',
        "\ufeffName;TYPE;Room\r\nLamp, tall;light;Küche\r\nDoor;contact;\r\n",
        "Flat 7;;\n;;\nRoom ; Device name ; Device type\n\nKüche; Lamp, tall ;light\n;Door;contact",
        "sep=;\nname;type;room;;\nLamp, tall;light;Küche;;\nname;type;room;;\nDoor;contact\n;;;;\n",
        "name\ttype\troom\rLamp, tall\tlight\tKüche\rDoor\tcontact\t\r",
    ],
)
def test_a_spreadsheets_file_reads_like_a_clean_one(text):
    entries = [entry[1:4] for entry in read_devices(text).entries]
    assert entries == [("Lamp, tall", "light", "Küche"), ("Door", "contact", "")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Lamp,light\n", "no header"),
        ("name,kind\nLamp,light\n", "no column named type, only name, kind"),
        ("name,type\n", "no devices"),
        ('name,type\n"Lamp,light\n', "Line 2 is not valid CSV"),
        ("name,type\nLamp, tall,light\n", "Line 2: 'light' is in a column without a title"),
        pytest.param("name,type\n" + "a,b\n" * (MAX_ROWS + 1), "Split it", id="too long"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read_devices(text)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"name\n\xdcber", "Line 2 is not UTF-8"),
        (b"\xef\xbb\xbfname\n\xdcber", "Line 2 is not UTF-8"),
        (b"name\nLamp\nDoor\0", "Line 3 has a NUL"),
        ("name".encode("utf-16-le"), "Line 1 has a NUL"),
    ],
)
def test_bytes_that_are_no_text_are_refused_by_their_line(data, cause):
    with pytest.raises(SpreadsheetError, match=cause):
        decode(data)


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.text("=+-@\uff1d;,\t\r\n \xa0\"'a1", max_size=8))
def test_text_is_no_formula_whichever_separator_a_spreadsheet_expects(text):
    written = csv_text([["id", text]])
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter):
            assert not any(re.match(r"\s*[=+\-@\uff1d]", cell) for cell in row)
    [[_, cell]] = csv.reader(io.StringIO(written, newline=""))
    assert read_text(cell) == text


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.lists(st.none() | st.integers(-(2**63), 2**63) | st.floats(-1e300, 1e300), max_size=3))
def test_a_column_of_numbers_is_written_as_python_writes_each(numbers):
    expected = ["" if each is None else str(each) for each in numbers]
    assert csv_cells(numbers) == expected
    assert csv_cells(numbers, "comma") == [each.replace(".", ",") for each in expected]


def test_numbers_stay_numbers():
    assert csv_text([[-3.5, "-3.5", True, None]]) == "-3.5,'-3.5,true,\r\n"
