"""Other kinds of file than text, dates over several columns, codes, and the options that override a guess."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from echolet._support import limits as _limits
from echolet.data import read_series
from echolet.data.reading import sources

DAYS = pd.DatetimeIndex(["2024-01-30", "2024-01-31", "2024-02-01"], name="date").as_unit("us")
TABLE = pd.DataFrame({"load": [1.234, 980.125, 1100], "temp": [-1.1, np.nan, 3]}, DAYS)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook(**sheets):
    def write(file):
        with pd.ExcelWriter(file, engine="openpyxl") as book:
            for name, table in sheets.items():
                table.to_excel(book, sheet_name=name, startrow=2, startcol=1)

    return written(write)


KINDS = {
    "gzip": lambda: gzip.compress(TABLE.to_csv().encode("utf-16")),
    "excel": lambda: workbook(Empty=pd.DataFrame(), Notes=pd.DataFrame({"Made": ["today"]}), Data=TABLE),
    "parquet": lambda: written(TABLE.to_parquet),
    "single precision": lambda: written(TABLE.astype("float32").reset_index().to_parquet),
    "records": lambda: written(lambda file: np.save(file, TABLE.to_records())),
    "aligned with a blank": lambda: TABLE.reset_index().to_string(index=False, na_rep=""),
    "year, month, day": lambda: (
        "Day,Month,Year,load,temp\n30,Jan,2024,1.234,-1.1\n31,Jan,2024,980.125,\n1,Feb,2024,1100,3"
    ),
    "day of the year": lambda: "YEAR,DOY,load,temp\n2024,30,1.234,-1.1\n2024,31,980.125,-999\n2024,32,1100,3",
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_file_gives_the_same_table(read, kind):
    assert_frame_equal(read(KINDS[kind]()), TABLE, check_exact=True)


def test_a_plain_array_and_standard_input(read, monkeypatch):
    assert read(written(lambda file: np.save(file, TABLE.to_numpy()))).fillna(0).values.tolist()[1] == [980.125, 0]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TABLE.to_csv().encode())))
    assert_frame_equal(read_series("-"), TABLE)


def test_a_sheet_is_chosen_openly(read):
    content = workbook(Short=TABLE[:2], Long=TABLE)
    assert "Read sheet 'Long', the longest of 2" in read(content).attrs["notes"][0]
    assert len(read(content, sheet="short")) == len(read(content, sheet=1)) == 2
    with pytest.raises(ValueError, match="Did you mean 'Long'"):
        read(content, sheet="Lon")


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("Date;Time;y\n31/12/2023;23.00.00;1\n01/01/2024;00.00.00;2", ["2023-12-31 23:00", "2024-01-01"]),
        ("date,hour,y\n20231231,23,1\n20231231,24,2", ["2023-12-31 23:00", "2024-01-01"]),
        ("time value\n2023-12-31 23:00 1\n2024-01-01 00:00 2", ["2023-12-31 23:00", "2024-01-01"]),
        ("Date Time y\n2023-12-31 23:00 1\n2024-01-01 00:00 2", ["2023-12-31 23:00", "2024-01-01"]),
        ("#YY MM DD hh mm y\n2024 01 02 03 10 1\n2024 01 02 03 20 2", ["2024-01-02 03:10", "2024-01-02 03:20"]),
        ("year,quarter,y\n2020,Q1,1\n2020,Q2,2", ["2020-01-01", "2020-04-01"]),
        ("Year,Period,y\n2020,M01,1\n2020,M02,2", ["2020-01-01", "2020-02-01"]),
        ("year,week,y\n2021,1,1\n2021,2,2", ["2021-01-04", "2021-01-11"]),
        ("1958 3 1\n1958 4 2", ["1958-03-01", "1958-04-01"]),
    ],
)
def test_dates_over_several_columns(read, text, times):
    frame = read(text)
    assert (frame.index.tolist(), frame.values.tolist()) == (list(map(pd.Timestamp, times)), [[1], [2]])


def test_a_row_for_each_year_with_a_short_last_row_and_a_note(read):
    names = "Year   Jan  Feb  Mar  Apr  May  Jun  Jul  Aug  Sep  Oct  Nov  Dec\n"
    rows = [f"{year} " + "".join(f"{year - 2000 + month / 10:5}" for month in range(12)) for year in (2001, 2002)]
    frame = read(
        f"  MEANS\n{names}-----\n" + "\n".join(rows) + "\n2003   7.5  8.5\n\nNo reading in May 2001. It was filled."
    )
    assert (len(frame), frame.value["2002-03-01"], frame.value.iloc[-1]) == (26, 2.2, 8.5)


def test_aligned_names_of_several_words_or_in_comments(read):
    assert list(read("Year   Mean temp   Rain\n2001        10.5    800\n2002         9.5    750")) == [
        "Mean temp",
        "Rain",
    ]
    text = "#           mean   #days\n#          (ppm)\n1958   3   315.7      -1\n1958   4   317.5      12"
    assert read(text).to_dict("list") == {"mean": [315.7, 317.5], "days": [-1, 12]}


@pytest.mark.parametrize(
    ("others", "code", "is_missing"),
    [
        ([310, 315, 320], -99.99, True),
        ([0, 5000, 90000], -999, True),
        ([-30, 0, 40], -99, True),
        ([1, 2, 3, 4, 5], 9999, True),
        ([-5000, 20, 5000], -999, False),
        ([-80, -60, -95], -99, False),
        ([100, 400, 700, 800, 950], 999, False),
        ([1, 2, 3, 4, 5], 99.99, False),
        ([-6, 0, 6], -9.99, False),
    ],
)
def test_only_evident_codes_are_missing(read, others, code, is_missing):
    text = "\n".join(map(str, ["y", *others, code]))
    frame = read(text)
    assert (np.isnan(frame.y.iloc[-1]), "--keep-codes" in "".join(frame.attrs["notes"])) == (is_missing, is_missing)
    assert read(text, keep_codes=True).y.iloc[-1] == code


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a:b\n1:2\n3:4", {"separator": ":"}, {"a": [1, 3], "b": [2, 4]}),
        ("průtok\n1\n2".encode("cp1250"), {"encoding": "cp1250"}, {"průtok": [1, 2]}),
        ("x,1\n10,20\n1,2\n3,4", {"header": 2}, {"10": [1, 3], "20": [2, 4]}),
        ("Title\n5\n7", {"header": 0}, {"column_1": [5, 7]}),
        ("y\n1\nn.d.\n-1.0\n2", {"missing": ["n.d.", -1]}, {"y": [1, np.nan, np.nan, 2]}),
        ("t,y\n3,1\n2,2\n1,3", {"time": "none"}, {"t": [3, 2, 1], "y": [1, 2, 3]}),
        ("b,a,y\n2,2020,1\n1,2020,2", {"time": "a,b"}, {"y": [2, 1]}),
        ("date,y\n2024-01-01,1\n2024-01-01,2\n2024-01-02,5", {"repeats": "sum"}, {"y": [3, 5]}),
        ("open,y\nTrue,1\nfalse,2", {}, {"open": [1, 0], "y": [1, 2]}),
        ('"u" "y"\n"1" 4 5.5\n"2" 2 7.5\n"3" 9 1.5', {}, {"u": [4, 2, 9], "y": [5.5, 7.5, 1.5]}),
    ],
)
def test_each_guess_has_an_option(read, content, options, expected):
    assert_frame_equal(read(content, **options).reset_index(drop=True), pd.DataFrame(expected, dtype=float))


def far_corner():
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("xl/worksheets/sheet1.xml", '<c r="XFD1048576"><v>1</v></c>')

    return written(write)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((lambda kind=kind: KINDS[kind]()[:-9], "damaged") for kind in ("gzip", "excel", "parquet", "records")),
        (lambda: written(lambda file: np.save(file, np.array([{}]))), "allow_pickle"),
        (lambda: written(lambda file: np.save(file, np.zeros((2, 2, 2)))), r"shape \(2, 2, 2\)"),
        (lambda: "1," * 20_001, "20,002 cells, and the limit is 20,000"),
        (far_corner, "GiB of memory, and this machine has"),
    ],
)
def test_damaged_and_oversized_files_are_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_after_unpacking(read, monkeypatch, pack):
    for module in (_limits, sources):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(ValueError, match="more than the limit of 1 MiB"):
        read(pack(b"1\n" * 2**20))


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(
    values=st.lists(st.integers(-900_000, 900_000).map(lambda n: n / 100 + 0.005), min_size=4, max_size=30),
    marks=st.sampled_from([",.", ";,", ";.", "\t,", "\t.", "|."]),
    form=st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%Y%m%d", "%d-%b-%Y"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.sampled_from(["", "Plant 7 (°C)\n\n", "# exported\n"]),
    order=st.randoms(use_true_random=False),
)
def test_any_way_of_saving_reads_back(tmp_path_factory, values, marks, form, encoding, above, order):
    table = pd.DataFrame(
        {"y": np.round(values, 3) + 0.0001}, pd.date_range("2023-12-29", periods=len(values), name="date")
    )
    mixed = table.iloc[order.sample(range(len(table)), len(table))]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(above + mixed.to_csv(sep=marks[0], decimal=marks[1], date_format=form), encoding)
    assert_frame_equal(read_series(path), table, check_index_type=False, check_freq=False)


@pytest.mark.parametrize(
    "form", ["%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M", "%Y%m%d:%H%M", "%Y-%m-%dT%H", "%Y-%m-%d %H"]
)
@pytest.mark.parametrize("header", ["time,load", "TIMESTAMP_START,load", "station,MESS_DATUM,load"])
def test_times_of_day_without_colons(read, form, header):
    times = pd.date_range("2024-01-31 22:00", periods=4, freq="h")
    rows = [f"{'44,' * ('station' in header)}{time:{form}},{load}" for load, time in enumerate(times)]
    assert read("\n".join([header, *rows])).load.to_dict() == dict(zip(times, range(4), strict=True))


def test_counts_since_1970_with_as_many_digits_stay_counts(read):
    frame = read("time,load\n2024013122,1\n2024016722,2\n2024020322,3")
    assert frame.index[0] == pd.Timestamp(2024013122, unit="s")
