import html
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

import echolet as el

QUICK = ("--trials", 3, "--units", 8, "--instances", 1)


def long_table(name, count, seed):
    rng, labels = np.random.default_rng(seed), ["=fast", "<slow>"] * (count // 2)
    parts = [
        pd.DataFrame(
            {"who": f"s{n}", "kind": label, "x": np.sin(np.arange(30 + n) / (1 + 2 * (n % 2)) + rng.uniform(0, 6))}
        )
        for n, label in enumerate(labels)
    ]
    table = pd.concat(parts).assign(y=lambda rows: rng.normal(size=len(rows)))
    table.to_csv(name, index=False)
    return table


def test_tune_predict_diagnose_and_rebuild(command):
    long_table("train.csv", 20, 0)
    new = long_table("test.csv", 6, 1)
    words = "tune", "train.csv", "--task", "classify", "--id", "who", "--target", "kind", "--test", "test.csv", *QUICK
    ran = command(*words, "--balanced")
    assert ran.status == 0, ran.err
    assert all(text in ran.out for text in ("6 test sequences", "majority class", "ridge on the raw values", "100.0%"))

    new[["y", "who", "x"]].to_csv("new.csv", index=False)
    predicted = pd.read_csv(
        io.StringIO(command("predict", "train-classify", "new.csv", "--id", "who").out), index_col=0
    )
    assert predicted.kind.to_dict() == {f"s{n}": ["'=fast", "<slow>"][n % 2] for n in range(6)}
    np.testing.assert_allclose(predicted[["p_<slow>", "p_=fast"]].sum(axis=1), 1)
    assert (
        "8 tanh units driven by the given"
        in command("diagnose", "train-classify", "--data", "new.csv", "--id", "who").out
    )

    page, scope = Path("train-classify/report.html").read_text("utf-8"), {}
    assert "Confusion matrix" in page
    assert "<slow>" not in page
    exec(html.unescape(re.search(r"from echolet import [^<]*", page)[0]), scope)
    saved = el.load("train-classify")
    np.testing.assert_allclose(scope["model"].predict_proba(scope["X"]), saved.predict_proba(scope["X"]))


def test_a_number_for_each_sequence_of_a_ts_file(command):
    periods = np.linspace(1, 4, 20)
    cases = (",".join(map(str, np.sin(np.arange(40) / period))) + f":{period}" for period in periods)
    Path("waves.ts").write_text("\n".join(["@targetLabel true", "@data", *cases]))
    assert command("tune", "waves.ts", "--task", "regress-sequences", "--out", "run", *QUICK).status == 0
    predicted = pd.read_csv(io.StringIO(command("predict", "run", "waves.ts").out), index_col=0)
    np.testing.assert_allclose(predicted.iloc[:, 0], periods, atol=0.1)
    assert "continuous" in command("tune", "waves.ts", "--task", "classify").err
