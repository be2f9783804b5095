"""Baselines, the held-out test and backtests."""
