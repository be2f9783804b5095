"""Made-up long tables."""

import numpy as np
import pandas as pd

MONTHS = pd.date_range("2015-01-01", periods=66, freq="MS")


def shops(count=24, seed=0, common=0.0):
    """Monthly sales of very different sizes, with one season. ``mean`` is the truth without its noise."""
    rng = np.random.default_rng(seed)
    season, shock = 1 + 0.2 * np.sin(np.arange(66) * np.pi / 6), rng.normal(size=66)
    parts = []
    for number in range(count):
        mean = 10 ** rng.uniform(1, 5) * season
        y = mean * (1 + 0.04 * (common**0.5 * shock + (1 - common) ** 0.5 * rng.normal(size=66)))
        own = {
            "unique_id": f"shop {number:02}",
            "ds": MONTHS,
            "y": y,
            "mean": mean,
            "region": ["north", "south"][number % 2],
        }
        parts.append(pd.DataFrame(own)[rng.integers(0, 20) :])
    return pd.concat(parts, ignore_index=True)


def split(table, steps=6):
    later = table.ds > table.ds.drop_duplicates().nlargest(steps + 1).min()
    return table[~later], table[later].reset_index(drop=True)
