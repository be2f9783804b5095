"""The parts of the models that answer for whole sequences, or with classes."""
