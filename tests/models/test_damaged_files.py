"""A saved file that is not as Echolet wrote it is refused on loading, before any kernel sees it."""

import io
import json
import zipfile

import numpy as np
import pytest
import sensors
from parts import KINDS, PARTS, U, Y

import echolet as el


@pytest.fixture
def model():
    return el.ESNRegressor(el.Reservoir(20)).fit(U, Y)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "kept.echolet")
    return tmp_path / "kept.echolet"


def entries(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewrite(path, changes):
    content = entries(path) | changes
    with zipfile.ZipFile(path, "w") as file:
        for name, data in content.items():
            file.writestr(name, data)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def objects(value):
    """Every JSON object within the value."""
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects(inner)


def refused(path, cause=""):
    with pytest.raises(ValueError, match=rf"kept\.echolet is damaged.*{cause}"):
        el.load(path)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_any_array_of_the_wrong_shape_is_refused(kind, path):
    kind.build(**PARTS["deep"]).fit(*kind.data).save(path)
    original = entries(path)
    # Only a series shows how many features a panel has, so those widths are refused at the first forecast.
    parts = objects(json.loads(original["content.json"]))
    counted_by_use = [each["weights"]["file"] for each in parts if each["type"] == "panel spread"]
    for name in (name for name in original if name.endswith(".npy")):
        array = np.load(io.BytesIO(original[name]))
        wrong = np.zeros((*array.shape[:-1], array.shape[-1] + 1), array.dtype)
        for each in wrong, array[..., None]:
            rewrite(path, original | {name: npy(each)})
            if name in counted_by_use and each is wrong:
                with pytest.raises(ValueError, match=r"operands|mismatch"):
                    el.load(path).forecast_quantiles(
                        0.5, kind.data[0].assign(unique_id=lambda table: table.unique_id + 9)
                    )
            else:
                refused(path)


@pytest.mark.parametrize(("field", "value"), [("columns", 20), ("columns", -1), ("starts", 10**9), ("starts", -5)])
def test_sparse_indices_outside_the_matrix_are_refused(path, field, value):
    content = entries(path)
    name = next(each for each in objects(json.loads(content["content.json"])) if field in each)[field]["file"]
    array = np.load(io.BytesIO(content[name]))
    array[3] = value
    rewrite(path, {name: npy(array)})
    refused(path)


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("regression", "scaling", None),
        ("regression", "washout", "x"),
        ("weights", "fed", 7),
        ("architecture", "layers", 2),
        ("array", "file", "0.npy"),
        ("forecast settings", "horizon", 10**12),
        ("forecast settings", "strategy", "recursive"),
        ("transform", "name", "x"),
    ],
)
def test_a_field_that_does_not_fit_is_refused(path, kind, field, value):
    if kind in ("forecast settings", "transform"):
        KINDS["direct"].build(units=5).fit(*KINDS["direct"].data).save(path)
    content = json.loads(entries(path)["content.json"])
    for each in objects(content):
        if each["type"] == kind:
            each[field] = value
    rewrite(path, {"content.json": json.dumps(content)})
    refused(path)


def test_a_file_that_expands_is_refused_unread(path):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as file:
        file.writestr("large.npy", bytes(10**7))
    refused(path, r"would expand to 10,0")


def test_an_array_that_claims_more_than_it_holds_is_refused(path):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    )
    rewrite(path, {"0.npy": header.getvalue()})
    refused(path)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_cut_file_is_refused_by_name(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"kept\.echolet is damaged"):
        el.load(path)


def test_a_flipped_bit_in_the_readout_is_refused(model, path):
    data = bytearray(path.read_bytes())
    data[data.index(model.coef_.tobytes())] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"kept\.echolet is damaged"):
        el.load(path)


def test_a_newer_file_is_refused_by_name(path):
    rewrite(path, {"format.json": json.dumps({"format": 99, "echolet": "9.0"}), "content.json": "unknown"})
    with pytest.raises(ValueError, match=r"kept\.echolet has format 99, from Echolet 9\.0.*Upgrade"):
        el.load(path)


def test_an_absent_file_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match=r"no file .*model\.echolet"):
        el.load(tmp_path)


def test_the_file_holds_only_json_and_plain_arrays(path):
    content = entries(path)
    assert json.loads(content.pop("format.json")) == {"format": 3, "echolet": el.__version__}
    assert json.loads(content.pop("content.json"))["type"] == "ESNRegressor"
    assert {np.load(io.BytesIO(data), allow_pickle=False).dtype.kind for data in content.values()} == {"f", "i"}


def test_a_pickled_array_is_refused(path):
    rewrite(path, {"0.npy": npy(np.array([{}]))})
    with pytest.raises(ValueError, match=r"kept\.echolet is damaged.*allow_pickle"):
        el.load(path)


def test_any_array_of_the_wrong_shape_in_a_soft_sensor_is_refused(path):
    sensors.dated().save(path)
    original = entries(path)
    for name in (name for name in original if name.endswith(".npy")):
        array = np.load(io.BytesIO(original[name]))
        rewrite(path, original | {name: npy(np.zeros((*array.shape[:-1], array.shape[-1] + 1), array.dtype))})
        refused(path)


@pytest.mark.parametrize(("kind", "field"), [("member sums", "output"), ("regression ensemble", "lineages")])
def test_sums_that_are_not_those_of_the_members_are_refused(path, kind, field):
    sensors.dated().save(path)
    content = json.loads(entries(path)["content.json"])
    next(each for each in objects(content) if each.get("type") == kind)[field] = 7
    rewrite(path, {"content.json": json.dumps(content)})
    refused(path, "not those of the members")
