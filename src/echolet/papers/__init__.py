"""The two papers' experiments and figures."""
