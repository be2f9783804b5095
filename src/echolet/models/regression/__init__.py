"""The parts of the regressor."""
