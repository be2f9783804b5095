"""Searching any objective: one that is called here, or one whose results are told."""
