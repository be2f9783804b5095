"""The short way through a large file gives what the general way does."""

import numpy as np
import pandas as pd
import pytest

import echolet as el
from echolet.data.reading import clean
from echolet.data.reading.options import Options

ROWS = 3000
TABLE = pd.DataFrame(
    np.random.default_rng(0).normal(50, 10, (ROWS, 2)).round(2),
    pd.date_range("2020-01-01", periods=ROWS, freq="h", name="time"),
    ["a", "b"],
)
PLAIN = TABLE.to_csv(lineterminator="\n")


def with_line(line, text=PLAIN):
    """In the place of one that no excerpt shows."""
    lines = text.split("\n")
    lines[1507] = line
    return "\n".join(lines)


SHORT_WAY = {
    "plain": PLAIN,
    "no last line break": PLAIN.rstrip(),
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "titles": '# Logger 7\nTempérature\n\n"time","a","b"' + PLAIN.removeprefix("time,a,b"),
    "no header": TABLE.to_csv(header=False),
    "German": TABLE.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
    "padded": PLAIN.replace(",", " , "),
    "one column": TABLE.a.to_csv(index=False),
    "words": TABLE.assign(site="north").to_csv(sep="\t"),
    "gaps": with_line("2020-03-03 18:00:00,NA,inf"),
    "a code": with_line("2020-03-03 18:00:00,-9999,1"),
    "a slip": with_line("2020-03-03 18:00:00,4o.5,1"),
    "a repeated time": with_line("2020-01-01 00:00:00,1,1"),
}
GENERAL_WAY = {
    "a blank line": with_line(""),
    "a blank line in one column": with_line("", SHORT_WAY["one column"]),
    "a blank row": with_line(",,"),
    "the header again": with_line("time,a,b"),
    "a ruler": with_line("---,---,---"),
    "a comment": with_line("#2020-03-03 18:00:00,1,1"),
    "slashes": with_line("//2020-03-03 18:00:00,1,1"),
    "quotes": with_line('2020-03-03 18:00:00,"1",1'),
    "a short row": with_line("2020-03-03 18:00:00,1"),
    "a long row": with_line("2020-03-03 18:00:00,1,1,1"),
    "a unit": with_line("2020-03-03 18:00:00,1 °C,1"),
    "a total": PLAIN + "Total,1,1\n",
    "old line breaks": PLAIN.replace("\n", "\r"),
}


def outcome(file):
    try:
        frame = el.read_series(file)
    except ValueError as error:
        return str(error)
    return frame.to_csv(), frame.attrs


@pytest.mark.parametrize("name", SHORT_WAY | GENERAL_WAY)
def test_both_ways_agree(name, tmp_path, monkeypatch):
    content = (SHORT_WAY | GENERAL_WAY)[name].encode()
    (file := tmp_path / "table.csv").write_bytes(content)
    general = outcome(file)
    monkeypatch.setattr(clean, "_LEAST_BYTES", 0)
    monkeypatch.setattr(clean, "_END_BYTES", 500)
    assert (clean.clean_columns(content, Options(), []) is not None) == (name in SHORT_WAY)
    assert outcome(file) == general


@pytest.mark.parametrize("separator", ",;\t")
def test_a_lone_row_is_read_under_a_name_with_a_digit(separator, tmp_path):
    (file := tmp_path / "day.csv").write_text("date,co2\n2002-01-05,371.6\n".replace(",", separator))
    assert el.read_series(file).co2.to_dict() == {pd.Timestamp("2002-01-05"): 371.6}
