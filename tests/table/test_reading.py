"""Each file gives the clean file's numbers, or a message with the row and the cause."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import estimation
from estimation import InputError, limits
from estimation.editing.templates import TEMPLATES
from estimation.table import read_table
from tests.support.tables import workbook

LEVEL = TEMPLATES["local-level"].model | {"measurements": {"y": "x"}}
CLEAN = "t,y\n0,1.5\n0.5,\n1,-2000.25\n"
T, Y = [0, 0.5, 1], [1.5, np.nan, -2000.25]


@pytest.fixture
def load(tmp_path):
    def load(content, model=None, **keys):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        data = {"file": str(path), **keys}
        return estimation.sample(estimation.create(model=LEVEL | (model or {}), data=data))

    return load


SAME = {
    "clean": CLEAN,
    "semicolons": "t;y\r\n0;1,5\r\n0,5;\r\n1;-2000,25\r\n",
    "quoted commas": 't,y\n0,"1,5"\n"0,5",\n1,"-2.000,25"',
    "thousands": 't,y\n0,1.5\n0.5,NaN\n1,"-2,000.25"',
    "typeset": "t;y\n0;1,5\n0,5;—\n1;−2\u202f000,25",
    "tabs": CLEAN.replace(",", "\t"),
    "padded": " t , y \n 0 ,\t1.5\n0.5 ,\tn/a\n1 ,\t-2000.25 \n",
    "spaces": "# run 7 of 9\n#  t   y\n  0   1.5D0\n  0.5 nan\n  1  -2.00025e3\n",
    "markdown": "```\n| t | y |\n|---|---|\n| 0 | 1.5 |\n| 0.5 | |\n| 1 | -2000.25 |\n```",
    "old line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": ("Mesuré à 20 °C\n" + CLEAN).encode("cp1252"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Logger 3000\nFirmware 2 1\nRate,100\nOperator,B\n\n2024-01-05\n" + CLEAN,
    "units": CLEAN.replace("y\n", "y\ns,m\n"),
    "bracketed units": CLEAN.replace("y\n", "y\n[s],[furlong]\n"),
    "empty rows": "\n,\n" + CLEAN.replace("\n", "\n\n,\n") + "NaN,NaN\n\0\0",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("0.5,", "0.5"),
    "text": 'note,t,y\n"a, ""b""\nc",0,1.5\n5" pipe,0.5,\n=1+1,1,-2000.25\n',
    "index": ",t,y\n0,0,1.5\n1,0.5,\n2,1,-2000.25\n",
    "unsorted": "t,y\n1,-2000.25\n0,1.5\n0.5,\n",
    "joined logs": CLEAN.replace("0.5,\n", "0.5,\n# restart\nt,y\n"),
    "workbook": workbook(
        About=[["Notes"]],
        Log=[["Trial"], [], [None, "t", "y"], [None, 0, 1.5], [None, 0.5], [None, 1, "-2000,25"]],
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_gives_the_clean_files_numbers(load, name):
    sample = load(SAME[name])
    assert_array_equal(sample.timeline.t, T)
    assert_array_equal(sample.y[0, :, 0], Y)


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("titles", "Above the table, not read: rows 1, 2, 3, 4 and 1 more."),
        ("units", "Units or labels, not data: row 2."),
        ("short row", "Too few cells, so the last columns count as empty: row 3."),
        ("unsorted", "Earlier than the row above, so the table is sorted: row 3."),
        ("joined logs", "Comments or repeats of the header, not read: rows 4, 5."),
        ("workbook", "Of 2 sheets, 'Log' is read."),
    ],
)
def test_says_what_it_left_out_or_changed(load, name, note):
    assert note in load(SAME[name]).notes
    assert load(CLEAN).notes == ()


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Δx", "utf-8"), ("高度", "utf-8-sig"), ("Höhe (µm)", "cp1252"), ("Δx", "utf-16")],
)
def test_names_keep_their_letters(name, encoding):
    assert read_table(f"t;{name}\n0;0,5\n1;1,5\n2;2,5\n".encode(encoding)).names == ["t", name]


def test_columns_without_a_header_or_with_one_name_are_told_apart(load):
    bare = load("A title\n" + CLEAN[4:], time="column 1", columns={"y": "column 2"})
    assert_array_equal(bare.y[0, :, 0], Y)
    twice = "t,y,y\n0,1,2\n"
    with pytest.raises(InputError, match=r"choose 'y \(column 2\)' or 'y \(column 3\)'"):
        load(twice)
    assert load(twice, columns={"y": "y (column 3)"}).y.item() == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t,y\n0,1\n1,2O\n2,3\n3,4", "row 3, column 'y': '2O' is not a number"),
        ("t,y\n0,oops\n1,2\n2,3\n3,4", "row 2, column 'y': 'oops'"),
        ("t,y\n0,1\n1,1_0\n2,3", "row 3, column 'y': '1_0'"),
        ("t,y\n0,1\n1,inf\n2,3", "row 3, column 'y': 'inf'"),
        ("t,y\n0,1\n1,1e999\n2,3", "'1e999' is too large"),
        ("t\ty\n0 s\t1 m\n1 s\t2 m", "row 2, column 't': '0 s' is not a number"),
        ("t;y\n0;1,5\n1;2.5", "row 3, column 'y': '2.5' is not written with ','"),
        ("t,y\n0,1\n,2\n2,3", "row 3, column 't': the cell gives no time"),
        ("t,y\n0,5,1,2\n1,5,3,4", "row 2 has 4 cells.*decimal commas"),
        ("t a y\n0 1 2\n1 3\n2 4 5", "row 3 has 2 cells"),
        ('t,y,note\n0,1,"open\n1,2,x\n2,3,"y"', "row 2 has a quotation mark"),
        ("t,y\n23:59:59,1\n00:00:01,2", "row 3.*past midnight"),
        ("t,y\n2024-01-01T10:00Z,1\n2024-01-01T11:00,2", "row 3.*first row has a date with a zone"),
        ("t,y\n2024-02-28,1\n2024-02-29,1\n2024-02-30,2", "row 4.*not a day of the calendar"),
        ("t,y\n20240131,1\n20240201,2", "row 2.*looks like a date"),
        ("t,y\n", "no rows"),
        ("", "empty"),
        (bytes(range(256)) * 9, "not text"),
        (b"PK\x03\x04 and no more", "damaged"),
        (workbook(a=[["t", "y"], [0, 1], [1, "#DIV/0!"], [2, 3]]), "row 3, column 'y': '#DIV/0!'"),
    ],
    ids=range(20),
)
def test_names_the_row_and_the_cause(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("content", "value", "keys", "t", "y"),
    [
        ("t;y\n0;1.234\n1;987", "1.234", {"decimal": ","}, 1, 1234),
        ("t\ty\n0\t1.234\n1\t987", "1.234", {"decimal": "."}, 1, 1.234),
        ('t,y\n0,"1,234"\n1,987', "1,234", {"decimal": "."}, 1, 1234),
        ("t;y\n0;1.234\n0,5;0,25", "1.234", {"decimal": ","}, 0.5, 1234),
        ("t,y\n01/02/2024,1\n02/02/2024,2", "01/02/2024", {"dates": "day-first"}, 86400, 1),
        ("t,y\n01/02/2024,1\n02/02/2024,2", "01/02/2024", {"dates": "month-first"}, 2678400, 1),
        ("t,y\n24-01-30,1\n24-01-31,2", "24-01-30", {"dates": "year-first"}, 86400, 1),
        ("t,y\n10:05,1\n10:06,2", "10:05", {"time_unit": "min"}, 60, 1),
        ("t,y\n10:05,1\n10:06,2", "10:05", {"time_unit": "s"}, 1, 1),
        ("t,y\n1700000000000,1\n1700000000040,2", "1700000000000", {"time_unit": "ms"}, 0.04, 1),
    ],
)
def test_what_is_ambiguous_stops_until_a_key_settles_it(load, content, value, keys, t, y):
    (key,) = keys
    with pytest.raises(InputError, match=f"row 2, column '.': '{value}'.*set {key} = ") as caught:
        load(content)
    assert caught.value.key == f"data.{key}"
    sample = load(content, **keys)
    assert (sample.timeline.gap[1], sample.y[0, 0, 0]) == (t, y)


def test_a_footer_a_sentinel_and_a_sheet_have_keys(load):
    footed = CLEAN.replace("0.5,", "0.5,-9999") + "Total,7\n"
    with pytest.raises(InputError, match=r"row 5.*set last_row = 4"):
        load(footed)
    assert_array_equal(load(footed, last_row=4, missing=[-9999]).y[0, :, 0], Y)
    book = workbook(a=[["t", "y"], [0, 1], [1, 1]], b=[["t", "y"], [0, 1.234]])
    assert load(book, sheet="b").y.item() == 1.234
    assert load("t,y\nt,z\n0,1", header=1).y.item() == 1


@pytest.mark.parametrize(
    "times",
    [
        ("2024-03-31T00:59:59.9Z", "2024-03-31T03:00:00.2+02:00"),
        ("2023-12-31 23:59:59,9", "2024-01-01 00:00:00,2"),
        ("13/01/2024 11:59:59.9 AM", "13/01/2024 12:00:00.2 PM"),
        ("1/31/2024 23:59:59.9", "2/1/2024 0:00:00.2"),
        ("01.02.2024 23:59:59.9", "02.02.2024 00:00:00.2"),
        ("29 Feb 2024 23:59:59.9", "March 1, 2024 00:00:00.2"),
        ("09:59:59.9", "10:00:00.2"),
        ("0:59.9", "1:00.2"),
        ("1700000000.9", "1700000001.2"),
    ],
)
def test_times_give_exact_gaps(load, times):
    assert load("t;y\n{};1\n{};2".format(*times)).timeline.gap.tolist() == [0, 0.3]


def test_a_workbooks_dates_durations_and_split_stamps(load):
    for first, second in (
        (datetime(2024, 1, 2), datetime(2024, 1, 2, 0, 1, 30)),
        (timedelta(hours=30), timedelta(hours=30, seconds=90)),
    ):
        assert load(workbook(a=[["t", "y"], [first, 1], [second, 2]])).timeline.t.tolist() == [
            0,
            90,
        ]
    rows = [["d", "c", "y"], [date(2024, 1, 2), time(23, 59), 1], [date(2024, 1, 3), time(0, 1), 2]]
    assert load(workbook(a=rows), time="d + c").timeline.t.tolist() == [0, 120]


def test_times_are_put_in_the_models_unit(load):
    daily = "t,y\n2024-01-01,1\n2024-01-03,2"
    assert load(daily, {"units": {"t": "days"}}).timeline.t.tolist() == [0, 2]
    with pytest.raises(InputError, match=r"schedule\.dt = 172800"):
        load(daily, {"time": "discrete"})
    millis = "t,y\nms,m\n0,1\n40,2"
    assert load(millis, {"units": {"t": "s"}}).timeline.t.tolist() == [0, 0.04]
    assert load(millis).timeline.t.tolist() == [0, 40]
    with pytest.raises(InputError, match="day number"):
        load("date,y\n45293.5,1\n45294,2", time="date")
    assert load("y\n4\n5\n6", time="").timeline.t.tolist() == [0, 1, 2]


def test_a_table_beyond_the_limits_is_refused(load, monkeypatch):
    with pytest.raises(InputError, match="more than 2,000 cells"):
        load("t,y\n" + "1," * 3000)
    monkeypatch.setattr(limits, "STEPS", 3)
    with pytest.raises(InputError, match="3 rows"):
        load(CLEAN)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(allow_infinity=False), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")]),
)
def test_every_float_comes_back_to_the_last_bit(values, dialect):
    separator, mark = dialect
    rows = [f"{i + 0.5}{separator}{value!r}".replace(".", mark) for i, value in enumerate(values)]
    table = read_table("\n".join([f"t{separator}y", *rows]).encode())
    assert_array_equal(table.numbers("y"), values)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*'ty\n\n\n,,;\t "#-.:/(', "1", "12", "2024", "t,y\n"]), max_size=30)
)
def test_any_text_is_read_or_refused(pieces):
    try:
        table = read_table("".join(pieces).encode())
        for name in table.names:
            dated = table.kind(name) == "dates"
            read = table.instants(name).ticks if dated else table.numbers(name)
            assert len(read) == len(table.lines)
    except InputError as error:
        assert error.problem
