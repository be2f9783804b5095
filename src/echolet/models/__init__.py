"""The regressor and the forecaster, the engine that fits and scores them, and their saved form."""
