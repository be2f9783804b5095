"""Every command reads a file as ``read_series`` does, and takes its options."""

import gzip
import io
from pathlib import Path

import pandas as pd
import pytest

QUICK = ("--horizon", 3, "--trials", 2, "--units", 10, "--instances", 1)


def untidy(sales):
    rows = [f"{when:%d.%m.%Y};{repr(value).replace('.', ',')};" for when, value in sales.items()]
    return "\r\n".join(["Verkäufe", "", " month ;sales;", *rows[::-1], "", "Quelle: eigene Zählung"]).encode("cp1252")


@pytest.fixture
def clean(command, sales):
    sales.to_csv("clean.csv")
    assert command("tune", "clean.csv", *QUICK, "--out", "clean").status == 0
    return Path("clean/forecast.csv").read_text()


def test_an_untidy_file_needs_only_the_order_of_its_dates(command, sales, clean):
    Path("export.csv.gz").write_bytes(gzip.compress(untidy(sales)))
    ran = command("tune", "export.csv.gz", *QUICK, "--day-first")
    assert "Read 240 rows" in ran.err
    assert Path("export-sales-3/forecast.csv").read_text() == clean
    for words in ["forecast"], ["backtest"], ["diagnose", "--degree", 1]:
        ours = command(*words, "clean", "--data", "export.csv.gz", "--day-first")
        assert (ours.status, ours.out) == (0, command(*words, "clean", "--data", "clean.csv").out)


def test_standard_input(command, clean, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("clean.csv").read_bytes())))
    assert command("tune", "-", *QUICK).status == 0
    assert Path("input-sales-3/forecast.csv").read_text() == clean


def test_a_code_is_reported_and_can_be_kept(command, sales):
    sales.mask(sales.index == sales.index[50], -999).to_csv("coded.csv")
    assert "--keep-codes" in command("tune", "coded.csv", *QUICK, "--out", "read").err
    assert "missing" not in command("tune", "coded.csv", *QUICK, "--out", "kept", "--keep-codes").err


def test_repeated_times_name_the_option_that_merges_them(command, sales, clean):
    pd.concat([sales, sales[:5] + 1]).to_csv("twice.csv")
    assert "--repeats" in command("tune", "twice.csv", *QUICK).err
    command("tune", "twice.csv", *QUICK, "--repeats", "first", "--out", "merged")
    assert Path("merged/forecast.csv").read_text() == clean


def test_a_misspelt_flag_gets_its_near_match(command):
    ran = command("tune", "co2", "--horizn", 3)
    assert ran.status == 2
    assert "--horizon" in ran.err
