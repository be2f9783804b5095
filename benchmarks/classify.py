"""Accuracy and time of classification with no settings, beside MiniRocket.

    python benchmarks/classify.py [--resamples N] [PATH_TRAIN.ts ...]

It needs aeon, whose bundled sets it uses along with two generated families of long outlines. A file that is named
needs its _TEST twin beside it, and takes their place. All run on one thread, and times cover fitting and predicting.
"""

import argparse
import time
from pathlib import Path

from common import print_machine, print_table

# isort: split
import aeon.datasets
import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from sklearn.model_selection import train_test_split

import echolet as el

BUNDLED = "ItalyPowerDemand JapaneseVowels GunPoint BasicMotions PickupGestureWiimoteZ ArrowHead OSULeaf ACSF1"


def outlines(turned, classes=6, points=512):
    """The radius along closed curves whose classes differ a little in shape. Each is warped, and maybe turned."""
    rng, waves = np.random.default_rng(0), np.arange(1, 25)

    def harmonics(*shape):
        return rng.normal(size=(*shape, len(waves), 2)) @ [1, 1j] / waves**1.5

    shapes, labels = harmonics() + 0.2 * harmonics(classes), np.arange(70 * classes) % classes
    curves = []
    for label in labels:
        angle = np.linspace(0, 2 * np.pi, points, endpoint=False)
        angle += 0.15 * rng.normal() * np.sin(angle + rng.uniform(0, 7)) + turned * rng.uniform(0, 2 * np.pi)
        radius = (np.exp(1j * np.outer(angle, waves)) @ (shapes[label] + 0.3 * harmonics())).real
        curves.append(((radius - radius.mean()) / radius.std())[:, None])
    return curves[: 20 * classes], curves[20 * classes :], labels[: 20 * classes], labels[20 * classes :]


def from_files(train):
    (X, y), (new, truth) = (el.read_sequences(path) for path in (train, str(train).replace("_TRAIN.", "_TEST.")))
    return X, new, y, truth


def minirocket(X, y, new, seed):
    """It needs equal lengths, so shorter sequences are padded with zeros."""
    length = max(map(len, X + new))
    train, test = (np.array([np.pad(x, ((0, length - len(x)), (0, 0))).T for x in own]) for own in (X, new))
    return MiniRocketClassifier(random_state=seed).fit(train, y).predict(test)


def fitted(X, y, new, seed):
    return el.ESNClassifier().set_params(reservoir__random_state=seed).fit(X, y).predict(new)


def tuned(X, y, new, seed):
    return el.tune(el.ESNClassifier(), X, y, workers=1, progress=False, random_state=seed).best_model.predict(new)


METHODS = {"fit": fitted, "tune": tuned, "MiniRocket": minirocket}


def measure(name, given, resamples):
    """The first split is the given one. Others are drawn at its sizes."""
    found = {method: [] for method in METHODS}
    for seed in range(resamples):
        X, new, y, truth = given
        if seed:
            labels = np.concatenate([y, truth])
            X, new, y, truth = train_test_split(X + new, labels, train_size=len(y), stratify=labels, random_state=seed)
        for method, predict in METHODS.items():
            start = time.perf_counter()
            accuracy = np.mean(predict(X, y, new, seed) == truth)
            found[method].append((100 * accuracy, time.perf_counter() - start))
    means = {method: np.mean(own, axis=0) for method, own in found.items()}
    times = {f"{method} time / MiniRocket's": means[method][1] / means["MiniRocket"][1] for method in ("fit", "tune")}
    return {"set": name, **{f"{method} %": own[0] for method, own in means.items()}, **times}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--resamples", type=int, default=1)
    options = parser.parse_args()
    folder = Path(aeon.datasets.__file__).parent / "data"
    files = options.files or [folder / name / f"{name}_TRAIN.ts" for name in BUNDLED.split()]
    sets = {file.stem.removesuffix("_TRAIN"): from_files(file) for file in files}
    if not options.files:
        sets |= {"aligned outlines": outlines(turned=False), "turned outlines": outlines(turned=True)}
    for channels in (1, 2):  # compile both libraries' kernels
        noise = list(np.random.default_rng(0).normal(size=(8, 30, channels)))
        for predict in (fitted, minirocket):
            predict(noise, np.arange(8) % 2, noise, 0)
    print_machine()
    rows = [measure(name, given, options.resamples) for name, given in sets.items()]
    print_table([*rows, {key: "mean" if key == "set" else np.mean([row[key] for row in rows]) for key in rows[0]}])


if __name__ == "__main__":
    main()
