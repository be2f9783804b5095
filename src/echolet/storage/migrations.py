"""The chain that brings each part of an older file up to the present format.

A step takes a part's type name and its fields, whose own parts are up to date already, and returns the fields of the
next format. A released step never changes. It spells out its values, since today's defaults may have been tuned.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from echolet.data.calendars.timeline import calendar_of
from echolet.storage import format2_rules
from echolet.storage.simulator_migrations import simulator_to_format_3

Fields = dict[str, Any]
Classes = Mapping[str, Any]


def _to_format_2(name: str, fields: Fields, classes: Classes) -> Fields:
    """Format 1 left these constants to the code, and used "memory" for two things."""
    if name == "anchor":
        fields["seasons"] = classes["season rules"](
            cycles=48, window=3000, refresh=40, shortest_stretch=3, longest_stretch=256, band=4, refills=3
        )
        fields["shifts"] = classes["shift rules"](
            surprise=3.5,
            streak=3,
            outlier=8.0,
            warm_up=20,
            span=100,
            steepest=math.inf,
            slope_warm_up=3,
            steady=0.0,
            steady_rows=100,
        )
    if name == "forecast":
        fields["preparation"] = classes["preparation"](
            screens=(), codes=(), inputs=None, holidays=None, unusual=2.5, echo=4
        )
    if name == "recipe":
        fields["inputs"] = classes["scaling"](centre=np.zeros(0), size=np.ones(0))
    if name == "dataset":
        fields["coding"] = classes["coding"](levels={}, events=(), columns=0)
    constants: dict[str, Fields] = {
        "anchor": {"mean": False, "local": False},
        "calibration": {"pooled": 60, "overlap": 0.25, "marks": 48, "least_level": 0.8},
        "comparison": {"curves": []},
        "dataset": {"weights": None, "calendar": None},
        "design": {"events": 0, "input_lags": 4, "future_steps": 48, "trend_span": 32},
        "direct forecast": {"largest": ()},
        "forecast settings": {"longest_history": 50_000, "bounds": (), "holidays": None, "robust": False}
        | {"neighbours": None, "periodic": True, "physics": None, "noise": 0.0, "denoise": False},
        "memory": {"noise_block": 128},
        "pooled": {"class_weights": None},
        "position": {"shadow": None},
        "recipe": {"space": None, "physics": None, "guess_size": None},
        "recursive forecast": {"denoiser": None},
        "regression": {"seen": None, "startup": None},
        "rule": {"fade": 100.0, "normalised_rate": 0.5},
        "scales": {"phases": 4, "tie": 1e-9},
        "scikit-learn readout": {"least_probability": 1e-3},
        "setup": {"sharing": 1},
        "transform": {"clipped": True},
    }
    renamed = {
        "anchor": {"memory": "discount"},
        "design": {"anchors": "bases"},
        "direct forecast": {"design": "feature_map"},
        "forecast": {"reservoir": "requested"},
        "recursive forecast": {"recipe": "embedding"},
        "regression": {"memory": "statistics"},
    }.get(name, {})
    fields.pop("encoder", None)  # a cache, which only pickles hold
    return constants.get(name, {}) | {renamed.get(key, key): value for key, value in fields.items()}


def _to_format_3(name: str, fields: Fields, classes: Classes) -> Fields:
    """Format 2 left a panel's rules and a few constants to the code, and knew one kind of base forecast."""
    fields = simulator_to_format_3(name, fields)
    if name == "anchor":
        fields["methods"] = (format2_rules.smoothers(classes, fields.pop("smoothers")),)
        fields["estimand"] = int(fields.pop("mean"))
    if name == "series rules":
        fields |= {"profile": format2_rules.profile(classes), "features": format2_rules.features(classes)}
    if name == "forecast" and fields["data"].calendar is None:  # format 1 found it again at each use
        calendar = calendar_of(fields["data"].targets[0].index)
        if calendar and calendar.regular:
            fields["data"] = dataclasses.replace(fields["data"], calendar=calendar)
    constants: dict[str, Fields] = {
        "comparison": {"noise": None, "loss_without": None, "reservoir_noise": None, "season": None},
        "dataset": {"padding": 0, "absent": "missing"},
        "trajectories": {"padding": 0, "absent": "missing"},
        "direct forecast": {"driven": ()},
        "quantile calibration": {"judged": None},
        "forecast": {"history": None},
        "panel columns": {"id_parts": ()},
        "panel forecast": {"fitted_until": None},
        "holidays": {"covered": (1, 9999)},
        "panel model": {"linear": None},
        "position": {"trail": None},
        "regression": {"inlet": None, "outset": None, "ensemble": None, "uncertainty": None, "probe": None},
        "panel schema": {"absent": "missing"},
        "preparation": {"days": (), "support": None},
        "series rules": {"days": (), "support": None, "events": {}, "peers": 30, "peer_paths": 50},
        "error model": {"overshoot": 2.0},
        "forecast settings": {"bridge_rows": 400, "remembered": None},
        "recipe": {"delays": ()},
        "recursive forecast": {"gap_steps": 256, "noise": 0.0},
        "screen": {"first_gross": 20.0, "onset": 0.0},
        "layout": {"polars": None},
        "weights": {"drawn": {}},
        "setup": {"aims": None, "even": False},
        "panel": {"polars": "" if fields.get("library") == "polars" else None, "padding": 0, "absent": "missing"}
        | {"waiting": None},
    }
    return constants.get(name, {}) | fields


_STEPS = [_to_format_2, _to_format_3]
FORMAT = 1 + len(_STEPS)


def migrated(name: str, fields: Fields, format: int, classes: Classes) -> Fields:
    for step in _STEPS[format - 1 :]:
        fields = step(name, fields, classes)
    return fields
