"""A program that was written against a release still works."""

import json
from pathlib import Path

import pytest
from surface import narrowings, parameters, surface

RECORDS = sorted(Path(__file__).with_name("fixtures").glob("surface-*.json"))
# The changelog gives the upgrade step for each.
RETIRED = {
    "echolet.models.engine.MEMORY_BUDGET",
    "echolet.report.reproduce_search.reproduce_search",
    "echolet.search.Backtest",  # only its constructor. Its members are checked.
}


def test_no_released_name_parameter_or_flag_goes_or_narrows():
    now = surface()
    assert RECORDS
    for record in RECORDS:
        released = {name: own for name, own in json.loads(record.read_text()).items() if name not in RETIRED}
        assert [name for name in released if name not in now] == []
        assert [f"{name}: {fault}" for name, own in released.items() for fault in narrowings(own, now[name])] == []


@pytest.mark.parametrize(
    ("now", "fault"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, None),
        (lambda a=0, b=1, c=2: 0, None),
        (lambda a, b=1: 0, "c has gone"),
        (lambda a, *, b=1, c=2: 0, "b has moved"),
        (lambda a, z=0, b=1, *, c=2: 0, "b has moved"),
        (lambda a, b, *, c=2: 0, "the default of b has changed"),
        (lambda a, b=1, *, c=2, d: 0, "d is new and required"),
    ],
)
def test_the_check_tells_widening_from_narrowing(now, fault):
    released = parameters(lambda a, b=1, *, c=2: 0)
    assert list(narrowings(released, parameters(now))) == [fault] * bool(fault)
