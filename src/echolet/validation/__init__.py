"""Folds, losses and the forecasts that need no model."""
