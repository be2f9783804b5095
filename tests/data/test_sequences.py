import numpy as np
import pytest

import echolet as el


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8", **options):
        (tmp_path / "data").write_text(text, encoding)
        sequences, labels = el.read_sequences(tmp_path / "data", **options)
        plain = None if labels is None else [np.asarray(each).tolist() for each in labels]
        return [each.T.tolist() for each in sequences], plain

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ts_with_channels_and_unequal_lengths(read, encoding):
    text = "# note\n@problemName x\n@classLabel true Café b\n@DATA\n1,2,3:4,5,6:Café\n\n7,8:9,1e1:b\n"
    assert read(text, encoding) == ([[[1, 2, 3], [4, 5, 6]], [[7, 8], [9, 10]]], ["Café", "b"])


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("@targetLabel true\n@data\n1,2:0.5\n3:-1", [0.5, -1]),
        ("@classLabel false\n@data\n1,2\n3,?,NaN", None),
        (
            "@timeStamps true\n@classLabel true a\n@data\n(2007-01-01 00:00:00,1),(2007-01-01 00:01:00,2):a\n(0,3):a",
            ["a"] * 2,
        ),
        ("1\t1\t2\n-1\t3\tNaN\n", ["1", "-1"]),
        ("  1.0000000e+00  1.0 2.0\n  2.0000000e+00  3.0\n", ["1", "2"]),
        ("sit down\t1\t2\nrun\t3\n", ["sit down", "run"]),
        ("id,label,x\nb,01,1\na,NA,3\nb,01,2\n", ["01", "NA"]),
        ("Sequence;t;class;x\n1;10;u;2,0\n1;9;u;1,0\n2;9;v;3,0\n", ["u", "v"]),
        ("id,when,x\n1,2024-01-02,2\n1,2024-01-01,1\n2,2024-01-01,3\n", None),
        ("id,label,x\n1,a,1\n1,b,2\n2,a,3\n", [["a", "b"], ["a"]]),
    ],
)
def test_every_layout(read, text, labels):
    assert read(text) == ([[[1, 2]], [[3]]], labels)


def test_named_columns(read):
    text = "who,kind,x,y,z\np,a,1,2,3\nq,b,4,5,6\n"
    assert read(text, id="who", label="KIND", inputs=["z", "x"]) == ([[[3], [1]], [[6], [4]]], ["a", "b"])


def test_blanks_are_filled_with_a_warning(read):
    with pytest.warns(UserWarning, match="Filled 2 missing values"):
        assert read("@data\n?,1,?,3,?")[0] == [[[1, 1, 1, 3]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "empty"),
        ("@classLabel true a\n", "no sequences"),
        ("@classLabel true a\n@data\n1,2:a\n1,2", "Line 4 does not end"),
        ("@classLabel true a\n@data\n1,2:b", "Line 3 does not end"),
        ("@data\n1:2\n1", "Line 3 has 1 channel"),
        ("@data\n?,?", "Line 2 has no values"),
        ("1\t2\n1\tx", "Line 2 .* 'x'"),
        ("1\t2\n1\tinf", "Line 2 has an infinite"),
        ("id,label,x\n1,a,1\n1,,2\n", "Line 3 has nothing in column 'label'"),
        ("who,t,x\na,0,1\na,1,2\nb,0,3\n", "Line 4 .*--id"),
    ],
)
def test_damage_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
