"""Random weights and the compiled state update."""
